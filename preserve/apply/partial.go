package apply

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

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

// splitResult is a result that can be applied by file or by hunk.
type splitResult struct {
	// Repo has an index of its own.
	Repo git.Repo
	Base git.Tree
	// Files have their hunks loaded only if a part selects hunks.
	Files []git.FilePatch
	// Earlier is what has been applied and not undone.
	Earlier Part
	// Named is set when the user chose the part.
	Named bool
	// ChainBase are the files as an earlier result of the same chain left them, where the checkout has that
	// result.
	ChainBase []git.IndexEntry
	// Label names the result in conflict markers.
	Label string
}

// Whole is the part that has everything.
func (r splitResult) Whole() Part {
	whole := Part{}
	for _, file := range r.Files {
		whole[file.Path] = nil
	}
	return whole
}

// tree is the base with a part of the result.
func (r splitResult) tree(ctx context.Context, part Part) (git.Tree, error) {
	var removals, entries []git.IndexEntry
	for _, file := range r.Files {
		hunks, has := part[file.Path]
		if !has {
			continue
		}
		entry := git.IndexEntry{Path: file.Path, Mode: file.New, Object: file.Object}
		if len(hunks) > 0 && len(hunks) < len(file.Hunks) && hunks[len(hunks)-1] < len(file.Hunks) {
			var err error
			if entry.Object, err = r.Repo.WithHunks(ctx, file, hunks); err != nil {
				return "", err
			}
		}
		if file.From != "" {
			removals = append(removals, git.Removal(file.From, git.Commit(file.Was)))
		}
		if file.New == git.ModeAbsent {
			removals = append(removals, entry)
		} else {
			entries = append(entries, entry)
		}
	}
	return r.Repo.TreeWith(ctx, r.Base, append(removals, entries...))
}

// mergeOver merges part into a tree to which had was applied before.
func (r splitResult) mergeOver(
	ctx context.Context, into git.Tree, had, part Part, useUnionDriver bool,
) (git.Merged, error) {
	base, err := r.tree(ctx, had)
	if err == nil {
		base, err = r.Repo.TreeWith(ctx, base, r.chainBaseOf(had, part))
	}
	if err != nil {
		return git.Merged{}, err
	}
	theirs, err := r.tree(ctx, had.With(part))
	if err != nil {
		return git.Merged{}, err
	}
	return r.Repo.MergeThrough(ctx, base, into, theirs, useUnionDriver)
}

// chainBaseOf picks the files of ChainBase that a part builds on. A file that the result lacks was reverted by
// a follow-up, and is included only when the whole result is applied.
func (r splitResult) chainBaseOf(had, part Part) []git.IndexEntry {
	return slices.DeleteFunc(slices.Clone(r.ChainBase), func(e git.IndexEntry) bool {
		_, wasTaken := had[e.Path]
		_, isWanted := part[e.Path]
		return wasTaken || !part.HasWhole(e.Path) && (isWanted || len(part) < len(r.Files))
	})
}

// unresolved lists the files that still have the conflict markers of an earlier apply.
func (r splitResult) unresolved(ctx context.Context, snapshot git.Commit) ([]string, error) {
	if len(r.Earlier) == 0 {
		return nil, nil
	}
	changes, err := r.Repo.Diff(ctx, r.Base, snapshot.Tree())
	paths := slices.DeleteFunc(git.ChangedPaths(changes), func(path string) bool {
		_, wasTaken := r.Earlier[path]
		return !wasTaken
	})
	if err != nil {
		return nil, err
	}
	return r.Repo.WithMarker(ctx, snapshot, paths, r.Label)
}

// reworked is what was applied earlier and would conflict now, because the user has edited it or resolved its
// conflict. What merges cleanly is left out, so a change that the user has reverted is applied again.
func (r splitResult) reworked(ctx context.Context, into git.Tree, part Part) (Part, error) {
	again := maps.Clone(r.Earlier)
	maps.DeleteFunc(again, func(path string, _ []int) bool {
		_, wanted := part[path]
		return !wanted
	})
	if len(again) == 0 {
		return nil, nil
	}
	merged, err := r.mergeOver(ctx, into, nil, again, false)
	reworked := Part{}
	for _, path := range r.filesIn(merged.Conflicts) {
		if hunks, has := again[path]; has {
			reworked[path] = hunks
		}
	}
	return reworked, err
}

// filesIn lists the files of the result that are involved in conflicts.
func (r splitResult) filesIn(conflicts []git.Conflict) []string {
	var paths []string
	for _, c := range conflicts {
		before := len(paths)
		meets := func(path string) bool {
			return path == c.Path || strings.HasPrefix(path, c.Path+"/") || strings.HasPrefix(c.Path, path+"/")
		}
		for _, file := range r.Files {
			if slices.ContainsFunc(file.Paths(), meets) {
				paths = append(paths, file.Path)
			}
		}
		if len(paths) > before {
			continue
		}
		for _, file := range r.Files { // the user has renamed it
			if file.Was == c.Base.Object {
				paths = append(paths, file.Path)
			}
		}
	}
	return paths
}
