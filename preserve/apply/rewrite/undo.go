package rewrite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// Undo plans the reversal of a written rewrite, and stages its files in the directory stage. Later edits are
// merged; conflicts are the paths where they cannot be.
func (j Journal) Undo(ctx context.Context, stage string) (plan Plan, conflicts []string, err error) {
	w, err := j.load()
	if err != nil {
		return Plan{}, nil, err
	}
	var added []string
	for _, e := range w.Entries {
		if !e.Old.Exists() {
			added = append(added, e.Path)
		}
	}
	leaving := NamesOf(w.Root, added)
	for i, e := range w.Entries {
		now, err := Identify(w.Root, e.Path)
		if err != nil {
			return Plan{}, nil, err
		}
		// A file may have become a directory, or have got another spelling.
		if !e.New.Exists() && leaving.LeaveEmpty(e.Path) || !e.Old.Exists() && now.Mode.IsDir() {
			now = Identity{}
		}
		var clean bool
		change := Change{Path: e.Path, Expect: now, Dated: e.Dated}
		if e.Old.Exists() {
			change.Staged = filepath.Join(stage, strconv.Itoa(i))
		}
		switch {
		case now == e.Old:
			continue
		case !e.Old.Exists():
			clean = now.Content == e.New.Content && now.Mode.Type() == e.New.Mode.Type()
		case now == e.New:
			clean = w.canMakeParents(e.Path, leaving)
			err = copyOne(w.before(e.Path), change.Staged)
		default:
			clean, err = w.revertInto(ctx, i, now, w.before(e.Path), change.Staged)
		}
		if err != nil {
			return Plan{}, nil, fmt.Errorf("cannot restore %s: %w", e.Path, err)
		}
		if !clean {
			conflicts = append(conflicts, e.Path)
		}
		plan.Changes = append(plan.Changes, change)
	}
	plan.Make = w.Dropped
	for _, dir := range w.Made {
		plan.Drop = append(plan.Drop, dir.Path)
	}
	return plan, conflicts, nil
}

// canMakeParents reports whether the directories above rel exist or can be made.
func (w *writer) canMakeParents(rel string, leaving Names) bool {
	for dir := filepath.Dir(rel); dir != "." && !w.isDir(dir); dir = filepath.Dir(dir) {
		if !leaving.LeaveEmpty(dir) {
			return false
		}
	}
	return true
}

// revertInto writes to out an entry's file as it is now, with the entry's change reverted.
func (w *writer) revertInto(ctx context.Context, i int, now Identity, old, out string) (clean bool, err error) {
	e := w.Entries[i]
	path := filepath.Join(w.Root, e.Path)
	switch {
	case !now.IsFile() || !e.New.IsFile() || !e.Old.IsFile():
		return false, nil
	case now.Content == e.New.Content:
		err = copyOne(old, out)
	case e.Old.Content == e.New.Content:
		err = copyOne(path, out)
	case w.Merge == nil || !mergeable(path) || !mergeable(old):
		return false, nil
	default:
		var base string
		if base, clean, err = w.mergeBase(i); clean {
			clean, err = w.Merge(ctx, out, base, path, old)
		}
		if !clean {
			return false, err
		}
	}
	if err != nil {
		return false, err
	}
	if now.Mode == e.New.Mode {
		return true, os.Chmod(out, e.Old.Mode)
	}
	return true, os.Chmod(out, now.Mode)
}
