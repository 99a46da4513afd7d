package apply

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
)

// Taking is an edit that brings a part of a result.
type Taking struct {
	Edit
	Taken Part
	// Marked get conflict markers, or still have them. Skipped conflict in a way that markers cannot tell.
	Marked, Skipped []string
	// Reworked were taken earlier, and stay as the user has made them since.
	Reworked []string
	// Left are the files of which the checkout will still lack something, and the Marked.
	Left []string
}

// Take merges a part of a result into snapshot. With markers, a conflict in a text file
// is written into it, and a file with any other conflict is left out.
func (c Checkout) Take(ctx context.Context, snapshot git.Commit, r Result, part Part, markers bool) (Taking, error) {
	t := Taking{Taken: maps.Clone(part)}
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
		inTheWay, err := c.try(ctx, snapshot, r, had, markers, &t)
		if err != nil {
			return t, err
		}
		if len(inTheWay) == 0 {
			break
		}
		before := len(t.Taken)
		for _, path := range r.behind(inTheWay) {
			if _, has := t.Taken[path]; has && markers {
				delete(t.Taken, path)
				t.Skipped = append(t.Skipped, path)
			}
		}
		if len(t.Taken) == before {
			return Taking{Edit: Edit{Conflicts: git.Merged{Conflicts: inTheWay}.Paths()}}, nil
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

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// isAskedAgain reports whether the user names only files that they took before. Then they
// miss the task's change in them.
func (r Result) isAskedAgain(part Part) bool {
	for path := range part {
		if !r.Earlier.HasWhole(path) {
			return false
		}
	}
	return r.Named
}

// try makes the edit for what t has taken, or says what is in its way.
func (c Checkout) try(
	ctx context.Context, snapshot git.Commit, r Result, had Part, markers bool, t *Taking,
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
	t.Edit, err = c.Towards(ctx, snapshot, to)
	for _, path := range t.Conflicts {
		inTheWay = append(inTheWay, git.Conflict{Path: path})
	}
	return inTheWay, err
}

// left goes by the files, and not by what was asked for: the user may have some of the
// rest already, or have thrown away what they took.
func (r Result) left(ctx context.Context, t Taking) ([]string, error) {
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

// Reverted finds the files that applies, given oldest first, have taken and the user has put
// back: snapshot has each as it was before its first apply, or as HEAD had it then.
func (c Checkout) Reverted(ctx context.Context, snapshot git.Commit, applies []Past) scan.Set {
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
