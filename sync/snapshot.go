package sync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/checkout"
)

var (
	errIndexMoved = errors.New("your index or HEAD keeps changing")
	errUnborn     = errors.New("your branch has no commit yet")
)

// Snapshot commits the user's files, or with staged their index, on top of HEAD as
// it is now. It works on a copy of the index. A new commit is pinned at pin.
func (s Source) Snapshot(ctx context.Context, staged bool, pin git.Ref) (Base, error) {
	if s.Repo.Root == "" {
		return Base{}, unknown(
			"a bare repository has no work to take a snapshot of; use --from upstream, or a revision")
	}
	// The user is still typing: a file may vanish between two calls.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		base, err := s.snapshot(ctx, staged, pin)
		if err == nil || ctx.Err() != nil || errors.Is(err, errNoRoom) {
			return base, err
		}
		if attempt == attempts {
			return base, fmt.Errorf("cannot take a snapshot of your work: %w. See what git status says", err)
		}
	}
}

func (s Source) snapshot(ctx context.Context, staged bool, pin git.Ref) (Base, error) {
	scratch, remove, err := s.Home.Scratch()
	if err != nil {
		return Base{}, err
	}
	defer remove()
	take := s.takeWork
	if staged {
		take = s.takeIndex
	}
	began := scan.Lstat(scratch).MTime
	base, tree, err := take(ctx, scratch)
	if base.Work != nil {
		base.Work.Began = began
	}
	if err != nil || !base.Snapshot {
		return base, err
	}

	head := base.Commit
	base.Commit, err = s.Repo.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree: tree.id, Parents: []git.Commit{head},
		Message: "devtask: snapshot of uncommitted work" + git.Trailer(pin),
	})
	if err != nil {
		return base, err
	}
	return base, s.Repo.PinChanges(ctx, pin, base.Commit, head, tree.id, tree.changes)
}

// newTree is the tree of a snapshot, and how it differs from HEAD, the directories too.
type newTree struct {
	id      git.Tree
	changes []git.Change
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

// takeIndex returns HEAD, and the tree of the index that belongs to it.
func (s Source) takeIndex(ctx context.Context, scratch string) (Base, newTree, error) {
	before := scan.Lstat(s.Repo.UserIndex())
	view, err := s.OnCopyOfIndex(scratch)
	if err != nil {
		return Base{}, newTree{}, err
	}
	head, found, err := s.Repo.Resolve(ctx, "HEAD")
	switch {
	case err != nil:
	case !found:
		err = errUnborn
	case scan.Lstat(s.Repo.UserIndex()) != before:
		err = errIndexMoved
	}
	if err != nil {
		return Base{}, newTree{}, err
	}
	changes, err := view.DiffIndex(ctx, head)
	files := make([]scan.Entry, len(changes))
	for i, change := range changes {
		if change.Unmerged {
			return Base{}, newTree{}, fmt.Errorf("%s has a conflict that is not resolved", text.Safe(change.Path))
		}
		// The file in the checkout is nearly always the one that was staged.
		files[i] = scan.Entry{Path: change.Path, Now: scan.Lstat(filepath.Join(view.Root, change.Path))}
	}
	base := Base{Name: "your staged changes", Commit: head, Snapshot: len(changes) > 0}
	base.Work = &checkout.Work{Root: view.Root, Head: head}
	base.recordSize(files)
	if err != nil || !base.Snapshot {
		return base, newTree{}, err
	}
	var tree newTree
	if tree.id, err = view.WriteTree(ctx); err == nil {
		tree.changes, err = s.Repo.DiffWithDirs(ctx, head.Tree(), tree.id)
	}
	base.Snapshot = len(tree.changes) > 0
	return base, tree, err
}

// recordSize sets NewData to the size of the files, and warns if that is large.
func (b *Base) recordSize(files []scan.Entry) {
	b.NewData = scan.TotalSize(files)
	if b.IsLarge() {
		b.Warnings = append(b.Warnings, fmt.Sprintf(
			"The snapshot holds %s that is in no commit, and .git keeps it for as long as the run. "+
				"The largest paths are %s. To leave them out, add them to .gitignore.",
			text.Bytes(b.NewData), largest(files)))
	}
}

// takeWork returns HEAD, and the tree of the files. Snapshot is set if that differs from HEAD.
func (s Source) takeWork(ctx context.Context, scratch string) (Base, newTree, error) {
	base := Base{Name: "your work"}
	status, err := s.status(ctx, scratch)
	if err != nil {
		return base, newTree{}, err
	}
	if base.Commit = status.Head; base.Commit == "" {
		return base, newTree{}, errUnborn
	}
	base.Work = &checkout.Work{Root: s.Repo.Root, Head: base.Commit, Files: status.Files}
	base.Work.TrustsJournal = s.Journal != nil && s.isLarge()
	dirty, entries := status.Unignored(), status.Special
	inSubmodules := map[string]Base{}
	if s.ForMirror {
		base.Name = "a mirror of your work"
		base.Work.Ignored, dirty = ignoredEntries(s.Repo.Root, status)
		if err = describeIndex(base.Work, filepath.Join(scratch, "index"), entries, dirty); err != nil {
			return base, newTree{}, err
		}
		listUntracked(base.Work, entries, dirty)
		if inSubmodules, err = s.mirrorSubmodules(ctx, base.Work, entries); err != nil {
			return base, newTree{}, err
		}
	}

	tree, err := s.writeWork(ctx, &base, scratch, dirty, entries, inSubmodules)
	// A file's time must not be older than the content that has just been read.
	for _, rel := range append(dirtyPaths(dirty), git.EntryPaths(entries)...) {
		if file := status.Files.Find(rel); file != nil && file.Storable() {
			if now := scan.Lstat(filepath.Join(s.Repo.Root, rel)); now.Storable() {
				file.Stat = now
			}
		}
	}
	return base, tree, err
}
