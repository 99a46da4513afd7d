package memo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run/inputs"
	"devtask/task/run/outputs"
	"devtask/worktree"
	"devtask/worktree/deps"
	"devtask/worktree/mirror"
)

// This file finds the part of a tree that is in the key of a task with memo.sources.

// maxLinks bounds the symlinks among the sources, since each takes a git call.
const maxLinks = 200

// sources is the part of a tree that memo.sources selects.
type sources struct {
	digest string
	// globs are relative to the root of the tree, and include the targets of the symlinks that they match.
	globs []string
	// unmatched are the indexes of the declared globs that have matched nothing yet.
	unmatched []int
	// named is shown to the user on a hit: the declared globs, and the other files that were compared.
	named []string
}

func (m *Memo) sourcesIn(ctx context.Context, tree git.Tree) (*sources, error) {
	entries, err := m.Repo.ListTree(ctx, tree)
	if err != nil {
		return nil, err
	}
	declared := m.Rooted(m.Plan.Memo.Sources)
	own := reachedBy(declared, entries)
	s := &sources{named: slices.Clone(m.Plan.Memo.Sources)}
	for i, glob := range declared {
		names := func(e git.IndexEntry) bool {
			return config.Matches([]string{glob}, e.Path) || hidesFiles(e) && startsIn(glob, e)
		}
		if !slices.ContainsFunc(own, names) {
			s.unmatched = append(s.unmatched, i)
		}
	}
	compared := map[string]git.IndexEntry{}
	if s.globs, err = m.followLinks(ctx, declared, entries, compared); err != nil {
		return nil, err
	}
	for _, entry := range m.impliedSources(m.Repo.Root, entries, slices.Collect(maps.Keys(compared))) {
		compared[entry.Path] = entry
	}
	s.digest = plan.Hash(compared)

	for _, entry := range own {
		delete(compared, entry.Path)
	}
	beside := slices.Sorted(maps.Keys(compared))
	for _, file := range beside[:min(len(beside), record.MostNamed)] {
		shown, _ := filepath.Rel(m.Plan.Place.Folder, file) // both are relative to the root
		s.named = append(s.named, shown)
	}
	return s, nil
}

// hidesFiles reports whether an entry is a submodule or a symlink, whose files the tree does not list.
func hidesFiles(entry git.IndexEntry) bool {
	return entry.Mode == git.ModeGitlink || entry.Mode == git.ModeSymlink
}

// startsIn reports whether a glob's literal prefix is inside a symlink or a submodule.
func startsIn(glob string, entry git.IndexEntry) bool {
	dir, _ := doublestar.SplitPattern(glob)
	return disk.Within(entry.Path, dir)
}

// mayEnter reports whether a glob's wildcards may match something behind a link, or in a submodule.
func mayEnter(glob string, entry git.IndexEntry) bool {
	dir, rest := doublestar.SplitPattern(glob)
	return disk.Within(dir, entry.Path) && (strings.Contains(rest, "/") || strings.Contains(rest, "**"))
}

func reachedBy(globs []string, entries []git.IndexEntry) []git.IndexEntry {
	var reached []git.IndexEntry
	set := inputs.NewGlobSet(globs)
	for _, entry := range entries {
		leadsInto := func(glob string) bool { return startsIn(glob, entry) || mayEnter(glob, entry) }
		if set.Matches(entry.Path) || hidesFiles(entry) && slices.ContainsFunc(globs, leadsInto) {
			reached = append(reached, entry)
		}
	}
	return reached
}

// followLinks adds to compared the entries that the globs match, and the targets of the symlinks among them.
// It returns globs for all of those.
func (m *Memo) followLinks(
	ctx context.Context, globs []string, entries []git.IndexEntry, compared map[string]git.IndexEntry,
) (all []string, err error) {
	for links := 0; len(globs) > 0; {
		all = append(all, globs...)
		reached := reachedBy(globs, entries)
		globs = nil
		for _, entry := range reached {
			_, known := compared[entry.Path]
			compared[entry.Path] = entry
			if known || entry.Mode != git.ModeSymlink {
				continue
			}
			links++
			if links > maxLinks {
				return nil, fmt.Errorf("its sources have more than %d links; name what they lead to", maxLinks)
			}
			target, readErr := m.Repo.ReadFile(ctx, m.Base, entry.Path)
			if readErr != nil {
				return nil, readErr
			}
			inTree := path.Join(path.Dir(entry.Path), target)
			if path.IsAbs(target) || !filepath.IsLocal(inTree) {
				return nil, fmt.Errorf(
					"its source %s is a link out of the repository; use narrower sources", entry.Path)
			}
			globs = append(globs, config.Rooted(inTree, []string{".", "*"})...) // "*" is for a link to the root
		}
	}
	return all, nil
}

// toolFiles are the files in which other tools define the tasks that devtask discovers.
func toolFiles() []string {
	return append(deps.Markers(), "{GNUmakefile,[Mm]akefile,{.,}[Jj]ustfile,JUSTFILE,[Tt]askfile.{dist.,}y{a,}ml}")
}

// impliedSources lists the files that affect a run without being declared as sources: those of the setup
// commands, the manifests and lockfiles, and .gitattributes.
func (m *Memo) impliedSources(checkout string, entries []git.IndexEntry, sourcePaths []string) []git.IndexEntry {
	inTree := scan.Set{}
	for _, entry := range entries {
		inTree[entry.Path] = true
	}
	files := scan.Set{}
	var globs []string
	for _, setup := range m.Plan.Setups() {
		globs = append(globs, m.Rooted(setup.Key)...)
		for _, word := range inputs.WordsOf(setup.Stage, m.Env) {
			files[path.Join(m.Plan.Place.Folder, setup.Stage.Dir, word)] = true
		}
	}
	for _, s := range m.Plan.Stages() {
		if s.Tool != "" {
			globs = append(globs, config.Rooted(path.Join(m.Plan.Place.Folder, s.Dir), toolFiles())...)
		}
	}
	dirs := scan.Parents(slices.Concat(sourcePaths, m.StageDirs()))
	maps.Copy(dirs, scan.SetOf(append(m.StageDirs(), ".")))
	for dir := range dirs {
		files[path.Join(dir, ".gitattributes")] = true
		globs = append(globs, installKeys(checkout, dir, inTree)...)
	}
	slices.Sort(globs)
	set := inputs.NewGlobSet(slices.Compact(globs))
	return slices.DeleteFunc(slices.Clone(entries), func(e git.IndexEntry) bool {
		return !files[e.Path] && !set.Matches(e.Path)
	})
}

// installKeys returns globs for the manifests and lockfiles of a project in dir.
func installKeys(checkout, dir string, inTree scan.Set) (globs []string) {
	for _, e := range deps.All() {
		isInTree := func(mark string) bool { return inTree[path.Join(dir, mark)] }
		isMarked := slices.ContainsFunc(e.ProjectFiles(), isInTree)
		if len(e.InstallDirs) == 0 || !isMarked {
			continue
		}
		// The base may have another lockfile than the checkout, or the checkout none.
		globs = append(globs, config.Rooted(dir, append(e.ProjectFiles(), "*[.-]lock{,b,.json,.yaml}"))...)
		if checkout == "" {
			continue
		}
		if install, needed := e.Install(filepath.Join(checkout, dir), checkout, e.InstallDirs[0]); needed {
			top, _ := filepath.Rel(checkout, install.Dir) // both are absolute
			globs = append(globs, config.Rooted(top, install.Key)...)
		}
	}
	return globs
}

// ignoredSources lists the ignored files of a mirror that are among the sources. It leaves out what the task
// itself builds, or a second run would never hit.
func (m *Memo) ignoredSources(ctx context.Context, tree *worktree.Tree, s *sources) ([]string, error) {
	matches, err := outputs.Matching(ctx, tree.Dir, s.globs)
	ignored, outputGlobs := scan.SetOf(tree.Mirror().Entries()), m.Rooted(m.Plan.Outputs.Globs)
	builds := buildDirs{root: tree.Dir, known: scan.Set{".": false}}
	intoBuilds := slices.DeleteFunc(slices.Clone(s.globs), func(glob string) bool {
		dir, _ := doublestar.SplitPattern(glob)
		return !builds.cover(dir)
	})
	paths := slices.DeleteFunc(scan.Paths(matches), func(file string) bool {
		return !ignored.Covers(file) || config.Matches(outputGlobs, file) ||
			builds.cover(path.Dir(file)) && !config.Matches(intoBuilds, file)
	})
	for _, file := range paths { // a symlink's target counts too
		target, _ := filepath.Rel(tree.Dir, disk.Resolve(filepath.Join(tree.Dir, file)))
		paths = append(paths, target)
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// checkMatched rejects a glob that matches nothing in the tree or in others. It may be a typo, and then no
// edit would change the key.
func (m *Memo) checkMatched(s *sources, others []string) error {
	var missing []string
	for _, i := range s.unmatched {
		glob := m.Rooted(m.Plan.Memo.Sources[i : i+1])
		if !slices.ContainsFunc(others, func(file string) bool { return config.Matches(glob, file) }) {
			missing = append(missing, m.Plan.Memo.Sources[i])
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("no file of its worktree matches %s; fix that in memo.sources", text.List(missing))
}

// buildDirs caches which directories of a tree are build directories.
type buildDirs struct {
	root  string
	known scan.Set
}

// cover reports whether dir is a build directory, or lies in one.
func (b buildDirs) cover(dir string) bool {
	covered, known := b.known[dir]
	if !known {
		covered = b.cover(path.Dir(dir)) || mirror.IsBuildDir(filepath.Join(b.root, dir))
		b.known[dir] = covered
	}
	return covered
}
