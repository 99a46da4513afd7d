package apply

import (
	"context"
	"maps"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/scan"
)

// Part is some of a result: the indexes of hunks, in rising order, by the path of their
// file. A file that is there with no index is meant whole.
type Part map[string][]int

// With is the union of two parts.
func (p Part) With(other Part) Part {
	both := Part{}
	maps.Copy(both, p)
	for path, hunks := range other {
		if p.HasWhole(path) || len(hunks) == 0 {
			both[path] = nil
		} else {
			both[path] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p[path], hunks))))
		}
	}
	return both
}

// HasWhole reports whether all of a file is in the part.
func (p Part) HasWhole(path string) bool {
	hunks, has := p[path]
	return has && len(hunks) == 0
}

// Result is a change that can be taken part by part.
type Result struct {
	// Repo has an index of its own.
	Repo git.Repo
	Base git.Tree
	// Files have their hunks wherever a part names some.
	Files []git.FilePatch
	// Earlier is what applies that were not undone have taken.
	Earlier Part
	// Named is set when the user chose the part.
	Named bool
	// Begun are the files as an earlier result of the same chain left them, where the checkout has that.
	Begun []git.IndexEntry
	// Label names the result in conflict markers.
	Label string
}

// Whole is the part that has everything.
func (r Result) Whole() Part {
	whole := Part{}
	for _, file := range r.Files {
		whole[file.Path] = nil
	}
	return whole
}

// tree is the base with a part of the result.
func (r Result) tree(ctx context.Context, part Part) (git.Tree, error) {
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

// mergeOver merges a part into a tree which is known to have had another.
func (r Result) mergeOver(ctx context.Context, into git.Tree, had, part Part, union bool) (git.Merged, error) {
	base, err := r.tree(ctx, had)
	if err == nil {
		base, err = r.Repo.TreeWith(ctx, base, r.begunOf(had, part))
	}
	if err != nil {
		return git.Merged{}, err
	}
	theirs, err := r.tree(ctx, had.With(part))
	if err != nil {
		return git.Merged{}, err
	}
	return r.Repo.MergeThrough(ctx, base, into, theirs, union)
}

// begunOf picks the files of Begun that a part goes on from. One that the result lacks
// was taken back by a follow-up, and goes with the whole.
func (r Result) begunOf(had, part Part) []git.IndexEntry {
	return slices.DeleteFunc(slices.Clone(r.Begun), func(e git.IndexEntry) bool {
		_, wasTaken := had[e.Path]
		_, isWanted := part[e.Path]
		return wasTaken || !part.HasWhole(e.Path) && (isWanted || len(part) < len(r.Files))
	})
}

// unresolved lists the files, of those that were taken earlier, which still have the markers of that.
func (r Result) unresolved(ctx context.Context, snapshot git.Commit) ([]string, error) {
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

// reworked is what was taken earlier and would conflict now, because the user has edited
// it or resolved its conflict. What merges cleanly is not among it, so a change that the
// user has thrown away since comes again.
func (r Result) reworked(ctx context.Context, into git.Tree, part Part) (Part, error) {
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
	for _, path := range r.behind(merged.Conflicts) {
		if hunks, has := again[path]; has {
			reworked[path] = hunks
		}
	}
	return reworked, err
}

// behind lists the files of the result that take part in conflicts.
func (r Result) behind(conflicts []git.Conflict) []string {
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
