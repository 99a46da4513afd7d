package sync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	stdsync "sync"
	"time"

	"golang.org/x/sync/errgroup"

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
	base, view, err := take(ctx, scratch)
	if base.Work != nil {
		base.Work.Began = began
	}
	if err != nil || !base.Snapshot {
		return base, err
	}

	tree, err := view.WriteTree(ctx)
	if err != nil {
		return base, err
	}
	head := base.Commit
	var commit git.Commit
	var changes []git.Change
	var group errgroup.Group
	group.Go(func() (err error) { changes, err = s.Repo.DiffWithDirs(ctx, head.Tree(), tree); return err })
	group.Go(func() (err error) {
		commit, err = s.Repo.AsDevtask().CommitTree(ctx, git.NewCommit{
			Tree: tree, Parents: []git.Commit{head},
			Message: "devtask: snapshot of uncommitted work" + git.Trailer(pin),
		})
		return err
	})
	err = group.Wait()
	base.Snapshot = len(changes) > 0
	if err != nil || !base.Snapshot {
		return base, err
	}
	base.Commit = commit
	return base, s.Repo.PinChanges(ctx, pin, commit, head, tree, changes)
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

// takeIndex returns HEAD, and a copy of the index that belongs to it.
func (s Source) takeIndex(ctx context.Context, scratch string) (Base, git.Repo, error) {
	before := scan.Lstat(s.Repo.UserIndex())
	view, err := s.OnCopyOfIndex(scratch)
	if err != nil {
		return Base{}, view, err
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
		return Base{}, view, err
	}
	changes, err := view.DiffIndex(ctx, head)
	files := make([]scan.Entry, len(changes))
	for i, change := range changes {
		if change.Unmerged {
			return Base{}, view, fmt.Errorf("%s has a conflict that is not resolved", text.Safe(change.Path))
		}
		// The file in the checkout is nearly always the one that was staged.
		files[i] = scan.Entry{Path: change.Path, Now: scan.Lstat(filepath.Join(view.Root, change.Path))}
	}
	base := Base{Name: "your staged changes", Commit: head, Snapshot: len(changes) > 0}
	base.Work = &checkout.Work{Root: view.Root, Head: head}
	base.recordSize(files)
	return base, view, err
}

// recordSize sets NewData to the size of the files, and warns if that is large.
func (b *Base) recordSize(files []scan.Entry) {
	b.NewData = totalSize(files)
	if b.IsLarge() {
		b.Warnings = append(b.Warnings, fmt.Sprintf(
			"The snapshot holds %s that is in no commit, and .git keeps it for as long as the run. "+
				"The largest paths are %s. To leave them out, add them to .gitignore.",
			text.Bytes(b.NewData), largest(files)))
	}
}

// takeWork returns HEAD, and an index that is up to date with the files. Snapshot
// is set if that may differ from HEAD.
func (s Source) takeWork(ctx context.Context, scratch string) (Base, git.Repo, error) {
	base := Base{Name: "your work"}
	view, err := s.OnCopyOfIndex(scratch)
	if err != nil {
		return base, view, err
	}
	var dirty []git.Dirty
	var entries []git.IndexEntry
	var group errgroup.Group
	group.Go(func() (err error) { base.Commit, dirty, err = view.StatusAt(ctx, s.ForMirror); return err })
	var missed []git.IndexEntry
	group.Go(func() (err error) {
		entries, err = view.EntriesWithTimes(ctx)
		missed = changedWithinASecond(view.Root, entries)
		return err
	})
	if err = group.Wait(); err != nil {
		return base, view, err
	}
	missed, dirty = addMissed(missed, dirty)
	if base.Commit == "" {
		return base, view, errUnborn
	}
	base.Work = &checkout.Work{Root: view.Root, Head: base.Commit}
	inSubmodules := map[string]Base{}
	if s.ForMirror {
		base.Name = "a mirror of your work"
		base.Work.Ignored, dirty = ignoredEntries(view.Root, dirty, entries)
		if err = describeIndex(base.Work, filepath.Join(scratch, "index"), entries, dirty); err != nil {
			return base, view, err
		}
		listUntracked(base.Work, entries, dirty)
		if inSubmodules, err = s.mirrorSubmodules(ctx, base.Work, entries); err != nil {
			return base, view, err
		}
	}

	set, add := hiddenEntries(view.Root, entries, base.Commit)
	set = append(set, missed...)
	var left []string
	var staged []scan.Entry
	for _, d := range dirty {
		path := filepath.Join(view.Root, d.Path)
		switch now := scan.Lstat(path); {
		case !d.Unstaged:
			staged = append(staged, scan.Entry{Path: d.Path, Now: now})
		case strings.HasSuffix(d.Path, "/"):
			left = append(left, d.Path)
		case d.Submodule && !d.Deleted && now.IsDir():
			if _, isTaken := inSubmodules[d.Path]; !isTaken {
				if inSubmodules[d.Path], err = s.snapshotSubmodule(ctx, path); err != nil {
					return base, view, err
				}
			}
		case d.Deleted || !now.Storable():
			set = append(set, git.Removal(d.Path, base.Commit))
		default:
			add = append(add, scan.Entry{Path: d.Path, Now: now})
		}
	}
	for _, entry := range entries {
		inner, isTaken := inSubmodules[entry.Path]
		if isTaken && string(inner.Commit) != entry.Object {
			set = append(set, git.IndexEntry{Path: entry.Path, Mode: git.ModeGitlink, Object: string(inner.Commit)})
		}
		for _, warning := range inner.Warnings {
			base.Warnings = append(base.Warnings, "In the submodule "+entry.Path+": "+warning)
		}
	}
	if len(left) > 0 {
		base.Warnings = append(base.Warnings, "The snapshot leaves out these nested repositories: "+text.List(left)+".")
	}
	base.Snapshot = len(dirty)+len(set) > 0
	base.recordSize(append(staged, add...))
	if err = view.SetEntries(ctx, set); err != nil {
		return base, view, err
	}
	return base, view, s.store(ctx, view, add, scratch)
}

// hiddenEntries handles the entries that git status skips (assume-unchanged and skip-worktree). It returns the
// entries to set again, and the files to add.
func hiddenEntries(root string, entries []git.IndexEntry, head git.Commit) (set []git.IndexEntry, add []scan.Entry) {
	for _, entry := range entries {
		if !entry.Hidden || entry.Mode == git.ModeGitlink {
			continue
		}
		switch now := scan.Lstat(filepath.Join(root, entry.Path)); {
		case now.Storable():
			set = append(set, entry)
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

// changedWithinASecond lists the entries whose files changed within the second that the index records. Git
// compares whole seconds, and so misses them.
func changedWithinASecond(root string, entries []git.IndexEntry) []git.IndexEntry {
	const second = int64(time.Second)
	isMissed := func(files *scan.Cursor, e git.IndexEntry) bool {
		// Some programs that write the index store no fractions.
		if e.Hidden || e.Mode == git.ModeGitlink || e.CTime%second == 0 {
			return false
		}
		now := files.Lstat(e.Path)
		return now.CTime/second == e.CTime/second && now.CTime != e.CTime
	}
	var mu stdsync.Mutex
	var group stdsync.WaitGroup
	var missed []git.IndexEntry
	for part := range slices.Chunk(entries, max(1024, len(entries)/runtime.NumCPU()+1)) {
		group.Go(func() {
			files := scan.Cursor{Root: root}
			defer files.Close()
			for _, entry := range part {
				if isMissed(&files, entry) {
					mu.Lock()
					missed = append(missed, entry)
					mu.Unlock()
				}
			}
		})
	}
	group.Wait()
	return missed
}

// addMissed adds those entries to a status as unstaged changes, and returns the ones that it lacked.
func addMissed(missed []git.IndexEntry, status []git.Dirty) ([]git.IndexEntry, []git.Dirty) {
	if len(missed) == 0 {
		return nil, status
	}
	known := scan.Set{}
	for _, d := range status {
		known[d.Path] = known[d.Path] || d.Unstaged
	}
	missed = slices.DeleteFunc(missed, func(e git.IndexEntry) bool { return known[e.Path] })
	for _, entry := range missed {
		status = append(status, git.Dirty{Path: entry.Path, Unstaged: true})
	}
	return missed, status
}
