package sync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
)

// Snapshot commits the user's files, or with staged their index, on top of HEAD.
// It works on a copy of the index. A new commit is pinned at pin.
func (s Source) Snapshot(ctx context.Context, staged bool, pin git.Ref) (Base, error) {
	if s.Repo.Root == "" {
		return Base{}, unknown("a bare repository has no work to take a snapshot of; use --from upstream, or a revision")
	}
	// The user is still typing: a file may vanish between two calls.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		base, err := s.snapshot(ctx, staged, pin)
		if err == nil || ctx.Err() != nil {
			return base, err
		}
		if attempt == attempts {
			return base, fmt.Errorf("cannot take a snapshot of your work: %w. See what git status says", err)
		}
	}
}

func (s Source) snapshot(ctx context.Context, staged bool, pin git.Ref) (Base, error) {
	base := Base{Name: "your work", Commit: s.Head}
	scratch, remove, err := s.Home.Scratch()
	if err != nil {
		return base, err
	}
	defer remove()
	view, err := s.OnCopyOfIndex(scratch)
	if err != nil {
		return base, err
	}
	if staged {
		base.Name = "your staged changes"
	} else if clean, addErr := s.addWork(ctx, view, &base); clean || addErr != nil {
		return base, addErr
	}

	var tree, headTree git.Tree
	var group errgroup.Group
	group.Go(func() (err error) { tree, err = view.WriteTree(ctx); return err })
	group.Go(func() (err error) { headTree, err = s.Repo.TreeOf(ctx, s.Head); return err })
	if err = group.Wait(); err != nil || tree == headTree {
		return base, err
	}
	base.Snapshot = true
	base.Commit, err = s.Repo.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree: tree, Parents: []git.Commit{s.Head}, Message: "devtask: snapshot of uncommitted work" + git.Trailer(pin),
	})
	if err != nil {
		return base, err
	}
	return base, s.Repo.Pin(ctx, pin, base.Commit, s.Head, s.Head)
}

// OnCopyOfIndex is the user's checkout with a copy of their index in scratch.
// The copy keeps its time, from which git tells which entries to distrust.
func (s Source) OnCopyOfIndex(scratch string) (git.Repo, error) {
	index := filepath.Join(scratch, "index")
	if err := disk.CopyFile(s.Repo.UserIndex(), index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return git.Repo{}, err
	}
	return s.Repo.OnIndex(index), nil
}

// addWork brings the index of view up to date with the files.
func (s Source) addWork(ctx context.Context, view git.Repo, base *Base) (clean bool, err error) {
	var dirty []git.Dirty
	var entries []git.IndexEntry
	var group errgroup.Group
	group.Go(func() (err error) { dirty, err = view.Status(ctx); return err })
	group.Go(func() (err error) { entries, err = view.Entries(ctx); return err })
	if err = group.Wait(); err != nil {
		return false, err
	}

	var set []git.IndexEntry
	var add, left []string
	for _, entry := range entries {
		switch { // status is blind to hidden entries
		case !entry.Hidden || entry.Mode == git.ModeGitlink:
		case scan.Lstat(filepath.Join(view.Root, entry.Path)).Storable():
			set, add = append(set, entry), append(add, entry.Path)
		case !entry.Sparse:
			set = append(set, git.Removal(entry.Path, s.Head))
		}
	}
	for _, d := range dirty {
		path := filepath.Join(view.Root, d.Path)
		switch {
		case !d.Unstaged:
		case strings.HasSuffix(d.Path, "/"):
			left = append(left, d.Path)
		case d.Submodule && !d.Deleted && disk.IsDir(path):
			commit, subErr := s.snapshotSubmodule(ctx, path)
			if subErr != nil {
				return false, subErr
			}
			set = append(set, git.IndexEntry{Path: d.Path, Mode: git.ModeGitlink, Object: string(commit)})
		case d.Deleted || !scan.Lstat(path).Storable():
			set = append(set, git.Removal(d.Path, s.Head))
		default:
			add = append(add, d.Path)
		}
	}
	if len(left) > 0 {
		base.Warnings = append(base.Warnings, "The snapshot leaves out these nested repositories: "+text.List(left)+".")
	}
	if err = view.SetEntries(ctx, set); err != nil {
		return false, err
	}
	return len(dirty) == 0 && len(set) == 0, view.Add(ctx, add)
}

func (s Source) snapshotSubmodule(ctx context.Context, dir string) (git.Commit, error) {
	var err error
	if s.Repo, s.Head, err = s.Repo.Client().Open(ctx, dir); err != nil {
		return "", err
	}
	if s.Repo.Root != dir {
		return "", fmt.Errorf("the submodule %s is not checked out", dir)
	}
	base, err := s.snapshot(ctx, false, "refs/devtask/snapshot")
	return base.Commit, err
}
