package apply

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
)

// partialEdit is an edit that applies a part of a result.
type partialEdit struct {
	checkoutEdit
	Taken Part
	// Marked get conflict markers, or still have them. Skipped have a conflict that markers cannot express.
	Marked, Skipped []string
	// Reworked were applied earlier and edited by the user since. They are not changed.
	Reworked []string
	// Left are the files that will not be fully applied afterwards, including the Marked.
	Left []string
}

// MergePart merges a part of a result into snapshot. With markers, a conflict in a text file is written into
// the file, and a file with any other conflict is skipped.
func (c checkoutView) MergePart(
	ctx context.Context, snapshot git.Commit, r splitResult, part Part, markers bool,
) (partialEdit, error) {
	t := partialEdit{Taken: maps.Clone(part)}
	unresolved, err := r.unresolved(ctx, snapshot)
	if err != nil {
		return t, err
	}
	had, err := r.reworked(ctx, snapshot.Tree(), part)
	if err != nil {
		return t, err
	}
	if r.isAskedAgain(part) {
		maps.DeleteFunc(had, func(path string, _ []int) bool { return !slices.Contains(unresolved, path) })
	}
	for {
		inTheWay, err := c.tryMerge(ctx, snapshot, r, had, markers, &t)
		if err != nil {
			return t, err
		}
		if len(inTheWay) == 0 {
			break
		}
		before := len(t.Taken)
		for _, path := range r.filesIn(inTheWay) {
			if _, has := t.Taken[path]; has && markers {
				delete(t.Taken, path)
				t.Skipped = append(t.Skipped, path)
			}
		}
		if len(t.Taken) == before {
			return partialEdit{checkoutEdit: checkoutEdit{Conflicts: git.Merged{Conflicts: inTheWay}.Paths()}}, nil
		}
	}
	slices.Sort(t.Skipped)
	t.Marked = union(t.Marked, unresolved)
	t.Reworked = slices.DeleteFunc(slices.Sorted(maps.Keys(had)), func(path string) bool {
		return !had.HasWhole(path) || slices.Contains(unresolved, path)
	})
	t.Left, err = r.left(ctx, t)
	t.Left = union(t.Left, t.Marked)
	return t, err
}

// union is sorted, and has no duplicates.
func union[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// isAskedAgain reports whether the user names only files that are already applied, which means that they want
// the task's change in them again.
func (r splitResult) isAskedAgain(part Part) bool {
	for path := range part {
		if !r.Earlier.HasWhole(path) {
			return false
		}
	}
	return r.Named
}

// tryMerge sets the edit for t.Taken, or returns the conflicts that prevent it.
func (c checkoutView) tryMerge(
	ctx context.Context, snapshot git.Commit, r splitResult, had Part, markers bool, t *partialEdit,
) (inTheWay []git.Conflict, err error) {
	merged, err := r.mergeOver(ctx, snapshot.Tree(), had, t.Taken, true)
	if err != nil || !markers && len(merged.Conflicts) > 0 {
		return merged.Conflicts, err
	}
	var entries []git.IndexEntry
	t.Marked = nil
	for _, conflict := range merged.Conflicts {
		entry, marked, markErr := r.Repo.Marked(ctx, merged, conflict, "yours", r.Label)
		switch {
		case markErr != nil:
			return nil, markErr
		case marked:
			entries = append(entries, entry)
			t.Marked = append(t.Marked, conflict.Path)
		default:
			inTheWay = append(inTheWay, conflict)
		}
	}
	if len(inTheWay) > 0 {
		return inTheWay, nil
	}
	to, err := r.Repo.TreeWith(ctx, merged.Tree, entries)
	if err != nil {
		return nil, err
	}
	t.checkoutEdit, err = c.EditTo(ctx, snapshot, to)
	for _, path := range t.Conflicts {
		inTheWay = append(inTheWay, git.Conflict{Path: path})
	}
	return inTheWay, err
}

// left lists the files that are not fully applied after an edit. It compares contents, since the user may
// already have some of the rest, or may have reverted what they applied.
func (r splitResult) left(ctx context.Context, t partialEdit) ([]string, error) {
	rest := r.Whole()
	maps.DeleteFunc(rest, func(path string, _ []int) bool { return t.Taken.HasWhole(path) })
	if len(rest) == 0 {
		return nil, nil
	}
	r.Earlier = r.Earlier.With(t.Taken)
	had, err := r.reworked(ctx, t.To, rest)
	if err != nil {
		return nil, err
	}
	merged, err := r.mergeOver(ctx, t.To, had, rest, false)
	if err != nil {
		return nil, err
	}
	changes, err := r.Repo.Diff(ctx, t.To, merged.Tree)
	lacking := scan.SetOf(slices.Concat(git.ChangedPaths(changes), merged.Paths(), t.Skipped))
	var left []string
	for _, file := range r.Files {
		if slices.ContainsFunc(file.Paths(), func(path string) bool { return lacking[path] }) {
			left = append(left, file.Path)
		}
		for _, path := range file.Paths() {
			delete(lacking, path)
		}
	}
	if len(lacking) > 0 { // under a name that the user gave it, so any file may be meant
		left = slices.Sorted(maps.Keys(rest))
	}
	return left, err
}

// Reverted finds the files that were applied and that the user has restored since: snapshot has each as it was
// before its first apply, or as HEAD had it then. The applies are given oldest first.
func (c checkoutView) Reverted(ctx context.Context, snapshot git.Commit, applies []appliedJournal) scan.Set {
	reverted, seen := scan.Set{}, scan.Set{}
	for _, past := range applies {
		for _, before := range []git.Commit{past.Snapshot, past.Head} {
			if before == "" || len(past.Taken) == 0 {
				continue
			}
			changes, err := c.Writing.Diff(ctx, before.Tree(), snapshot.Tree())
			if err != nil {
				continue // git has dropped that commit, so the files count as reworked
			}
			changed := scan.SetOf(git.ChangedPaths(changes))
			for path := range past.Taken {
				// A file that both lack may have been applied under a name that the user gave it.
				if !seen[path] && !changed[path] && disk.Exists(filepath.Join(c.Reading.Root, path)) {
					reverted[path] = true
				}
			}
		}
		for path := range past.Taken {
			seen[path] = true
		}
	}
	return reverted
}
