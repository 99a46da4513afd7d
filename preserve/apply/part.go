package apply

import (
	"context"
	"maps"
	"slices"
	"strings"

	"devtask/internal/git"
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
