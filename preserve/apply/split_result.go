package apply

import (
	"context"
	"maps"
	"slices"
	"strings"

	"devtask/internal/git"
)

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
