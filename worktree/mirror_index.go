package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
)

// A mirror's index holds the tree of the user's index, so that editing an unstaged file changes nothing in it.

func (t *Tree) staged() git.Tree { return cmp.Or(t.spec.Work.Staged, t.Base.Tree()) }

// moveIndex gives the index, which holds the tree from, the entries of the user's.
func (t *Tree) moveIndex(ctx context.Context, from git.Tree) error {
	if from == t.staged() {
		return nil
	}
	changes, err := t.top().view().MoveIndex(ctx, from, t.staged())
	unstaged := scan.SetOf(t.spec.Work.Unstaged)
	t.indexStale = slices.ContainsFunc(changes, func(c git.Change) bool {
		return c.New != git.ModeAbsent && c.New != git.ModeTree && !unstaged[c.Path]
	})
	return err
}

// smallIndex is a view of the tree in which git knows some paths as the base has them.
func (t *Tree) smallIndex(ctx context.Context, paths []string) (git.Repo, error) {
	return t.top().view().SmallIndex(ctx, filepath.Join(t.State, "small-index"), t.Base.Tree(), paths)
}

// updateIndex makes the index's stat data tell the truth again, after some files got a new time or mode and
// others were rewritten: a file matches its entry unless it is unstaged.
func (t *Tree) updateIndex(ctx context.Context, touched []string) error {
	const second = int64(time.Second)
	unstaged, rewritten := scan.SetOf(t.spec.Work.Unstaged), scan.SetOf(t.rewritten)
	untracked := scan.SetOf(t.spec.Work.Untracked)
	indexed := scan.Lstat(t.Index()).MTime / second
	isStale := t.indexStale
	var forget []string
	for _, path := range slices.Concat(touched, t.rewritten) {
		switch file := t.manifest.Find(path); {
		case file == nil || file.IsDir() || untracked[path]:
		case !unstaged[path] && !rewritten[path]:
			isStale = true
		// Git compares whole seconds, so an unstaged file that is no younger than the index may match its entry.
		case !unstaged[path] || min(file.MTime, file.CTime)/second <= indexed:
			forget = append(forget, path)
		}
	}
	view := t.top().view()
	var entries []git.IndexEntry
	if len(forget) > 0 {
		staged, err := view.Splice(ctx, t.staged(), forget)
		if err != nil {
			return err
		}
		isAbsent := func(e git.IndexEntry) bool { return e.Mode == git.ModeAbsent }
		entries = slices.DeleteFunc(staged.Entries(forget), isAbsent)
	}
	if isStale || slices.ContainsFunc(entries, func(e git.IndexEntry) bool { return !unstaged[e.Path] }) {
		return view.Refresh(ctx, entries...)
	}
	return view.SetEntries(ctx, entries)
}

// copyIndex gives the task the user's index.
func (t *Tree) copyIndex(ctx context.Context) error {
	if t.spec.Work.Index == nil {
		return copyBaseIndex(&t.Checkout)
	}
	// A refresh of the user's own entries reads every file, so it is kept for as long as their index is the same.
	refreshed := t.stateFile(usersIndexName, string(t.spec.Work.Index))
	if !disk.Exists(refreshed) {
		for _, entry := range disk.List(t.State) {
			if strings.HasPrefix(entry.Name(), usersIndexName) {
				_ = os.Remove(filepath.Join(t.State, entry.Name())) // else it goes with the tree
			}
		}
		if err := disk.Write(refreshed, t.spec.Work.Index); err != nil {
			return err
		}
	}
	view := t.spec.Repo.OnTree(t.Dir, refreshed)
	view.GitDir = t.spec.Repo.GitDir // the other half of a split index is there
	index := filepath.Join(t.GitDir(), "index")
	return cmp.Or(view.Refresh(ctx), disk.CopyFile(refreshed, index), sealIndex(&t.Checkout))
}

// usersIndexName starts the name, in the state directory, of a copy of [checkout.Work.Index].
const usersIndexName = "users-index"
