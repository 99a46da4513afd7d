package sync

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// workEdits turn the tree of HEAD into that of the user's files, in this order.
type workEdits struct {
	staged, set []git.IndexEntry
	add         []scan.Entry
}

// writeWork stores the user's files as a tree, and sets Snapshot if they differ from HEAD, which is the base's
// commit. Of the index it needs the hidden entries alone. InSubmodules are the snapshots already taken.
func (s Source) writeWork(
	ctx context.Context, base *Base, scratch string,
	dirty []git.Dirty, index []git.IndexEntry, inSubmodules map[string]Base,
) (tree newTree, err error) {
	edits, err := s.findEdits(ctx, base, dirty, index, inSubmodules)
	unstaged := slices.Concat(git.EntryPaths(edits.set), scan.Paths(edits.add))
	paths := append(git.EntryPaths(edits.staged), unstaged...)
	if err != nil || len(paths) == 0 {
		return tree, err
	}
	splice, err := s.Repo.Splice(ctx, base.Commit.Tree(), paths)
	if err != nil {
		return tree, err
	}
	inHead := splice.Entries(paths)
	if err = splice.Set(edits.staged); err != nil {
		return tree, err
	}
	inIndex, staged := splice.Entries(unstaged), base.Commit.Tree()
	if s.ForMirror && len(splice.Since(inHead)) > 0 {
		staged = splice.Tree()
	}
	if err = splice.Set(edits.set); err != nil {
		return tree, err
	}
	if err = s.store(ctx, splice, edits.add, scratch); err != nil {
		return tree, err
	}
	if s.ForMirror {
		base.Work.Staged, base.Work.Unstaged = staged, git.ChangedPaths(splice.Since(inIndex))
	}
	changes := splice.Since(inHead)
	if base.Snapshot = len(changes) > 0; !base.Snapshot && staged == base.Commit.Tree() {
		return tree, nil
	}
	tree.id, err = splice.Store(ctx)
	tree.changes = slices.Concat(changes, splice.Dirs(git.ChangedPaths(changes)))
	return tree, err
}

// findEdits also takes a snapshot of each submodule that has changed, and gives the base its size and warnings.
func (s Source) findEdits(
	ctx context.Context, base *Base, dirty []git.Dirty, index []git.IndexEntry, inSubmodules map[string]Base,
) (e workEdits, err error) {
	e.set, e.add = hiddenEntries(s.Repo.Root, index, base.Commit)
	var left []string
	var staged []scan.Entry
	for _, d := range dirty {
		if !d.Untracked && d.Index.Mode != "" {
			e.staged = append(e.staged, d.Index)
		}
		path := filepath.Join(s.Repo.Root, d.Path)
		switch now := scan.Lstat(path); {
		case !d.Unstaged:
			staged = append(staged, scan.Entry{Path: d.Path, Now: now})
		case strings.HasSuffix(d.Path, "/"):
			left = append(left, d.Path)
		case d.Submodule && !d.Deleted && now.IsDir():
			if _, isTaken := inSubmodules[d.Path]; !isTaken {
				if inSubmodules[d.Path], err = s.snapshotSubmodule(ctx, path); err != nil {
					return e, err
				}
			}
		case d.Deleted || !now.Storable():
			e.set = append(e.set, git.Removal(d.Path, base.Commit))
		default:
			e.add = append(e.add, scan.Entry{Path: d.Path, Now: now})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(inSubmodules)) {
		inner := inSubmodules[path]
		e.set = append(e.set, git.IndexEntry{Path: path, Mode: git.ModeGitlink, Object: string(inner.Commit)})
		for _, warning := range inner.Warnings {
			base.Warnings = append(base.Warnings, "In the submodule "+path+": "+warning)
		}
	}
	if len(left) > 0 {
		base.Warnings = append(base.Warnings, "The snapshot leaves out these nested repositories: "+text.List(left)+".")
	}
	base.recordSize(append(staged, e.add...))
	return e, nil
}

// hiddenEntries handles the entries that git status skips (assume-unchanged and skip-worktree). It returns the
// entries to remove, and the files to add.
func hiddenEntries(root string, entries []git.IndexEntry, head git.Commit) (set []git.IndexEntry, add []scan.Entry) {
	for _, entry := range entries {
		if !entry.Hidden || entry.Mode == git.ModeGitlink {
			continue
		}
		switch now := scan.Lstat(filepath.Join(root, entry.Path)); {
		case now.Storable():
			add = append(add, scan.Entry{Path: entry.Path, Now: now})
		case !entry.Sparse:
			set = append(set, git.Removal(entry.Path, head))
		}
	}
	return set, add
}

func (s Source) snapshotSubmodule(ctx context.Context, dir string) (Base, error) {
	var err error
	s.Repo, s.Head, err = s.Repo.Client().Open(ctx, dir)
	if err != nil {
		return Base{}, err
	}
	if s.Repo.Root != dir {
		return Base{}, fmt.Errorf("the submodule %s is not checked out", dir)
	}
	return s.snapshot(ctx, false, "refs/devtask/snapshot")
}
