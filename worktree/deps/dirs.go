package deps

import (
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// BuildDir is a directory that a tool fills, and keeps up to date by itself.
type BuildDir struct {
	// IsCache is set when only that tool reads it, so that no task needs another's.
	IsCache bool
	// IsShared is set for a cache in which any tool may keep files, so that some may be build state.
	IsShared bool
	// ByTime is set when the tool makes a file again that is older than its sources. Any
	// other only makes one that is missing.
	ByTime bool
	// IsPrecise is set when the tool is known to compare times more finely than in seconds.
	IsPrecise bool
	// Private are the names of files and directories in it that only fit the path where they were made.
	Private []string
	// IsBound is set when all of it only works at that path, so that each tree builds its own.
	IsBound bool
	// PartDepth is how far down in a bound directory the parts are that its tool builds again when one is missing.
	PartDepth int
	// Archives are globs for the files at its top that count as programs, though they are not executable.
	Archives []string
	// Scratch are globs for the directories in it whose programs are not the project's. Markers are
	// the files by which it is still known when it holds only the programs. A directory with
	// no markers has no programs that can be told from the rest.
	Scratch, Markers []string
}

// ninjaLogs record command lines and the times of outputs.
func ninjaLogs() []string { return []string{".ninja_log", ".ninja_deps"} }

// dirListing is a directory with the sorted names in it.
type dirListing struct {
	Path  string
	Names []string
}

func (l dirListing) has(name string) bool {
	_, found := slices.BinarySearch(l.Names, name)
	return found
}

func (l dirListing) lacks(name string) bool { return !l.has(name) }

func (l dirListing) name() string   { return filepath.Base(l.Path) }
func (l dirListing) parent() string { return filepath.Base(filepath.Dir(l.Path)) }

// BuildDirAt says whether the directory at a path, with these sorted names in it, is a
// build directory. It is asked of every ignored directory, so it reads no file.
func BuildDirAt(path string, names []string) (BuildDir, bool) {
	dir := dirListing{Path: path, Names: names}
	if holdsEnvironments(dir) {
		return BuildDir{}, false
	}
	if known, found := ruleFor(dir); found {
		build := BuildDir{
			IsCache: known.kind == cache || known.kind == sharedCache, IsShared: known.kind == sharedCache,
			IsBound: known.kind == notRelocatable, Private: known.private,
			PartDepth: known.partDepth, Archives: known.archives,
		}
		return build, known.kind != packages
	}
	for _, e := range All() {
		if e.code.buildDir == nil {
			continue
		}
		if build, found := e.code.buildDir(dir); found {
			return build, true
		}
	}
	return BuildDir{}, dir.has("CACHEDIR.TAG")
}

// IsBuildState reports whether a tool takes a file of this name as proof that its other outputs are current,
// without checking them. `tsc --build` does.
func IsBuildState(name string) bool { return strings.Contains(filepath.Base(name), "tsbuildinfo") }

// IsKnownCache reports whether a name in a shared cache is that of a tool whose files there say nothing about its
// outputs.
func IsKnownCache(name string) bool {
	switch name {
	case "@babel", "ava", "babel-loader", "cspell", "default-development", "default-production", "eslint",
		"eslint-webpack-plugin", "jest", "jiti", "nx", "nyc", "prettier", "rspack", "storybook", "stylelint",
		"terser-webpack-plugin", "turbo", "vite", "vitest", "vue-loader", "webpack", "xo", "xo-linter":
		return true
	}
	return IsCacheFile(name)
}

// IsEmitted reports whether a file of this name may be one of the outputs that a build state file covers.
func IsEmitted(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".map"}, filepath.Ext(name))
}

// IsCacheFile reports whether a file of this name is only a cache of its tool.
func IsCacheFile(name string) bool {
	switch name {
	case ".eslintcache", ".stylelintcache", ".phpunit.result.cache", ".php-cs-fixer.cache", ".dmypy.json":
		return true
	}
	return strings.HasPrefix(name, "turbo-") && strings.HasSuffix(name, ".log")
}

// HoldsPackages reports whether the directory at a path, with these sorted names in it, has
// installed packages.
func HoldsPackages(path string, names []string) bool {
	dir := dirListing{Path: path, Names: names}
	known, _ := ruleFor(dir)
	return known.kind == packages || dir.name() == nodeModules || holdsEnvironments(dir)
}

// IsFilledByTasks reports whether a directory has installed packages to which a tool's usual tasks write, as
// tox does to .tox. What they write there is of no use to the user.
func IsFilledByTasks(path string) bool {
	known, _ := ruleFor(dirListing{Path: path})
	return known.kind == packages
}

// IsVersionControl reports whether a file or directory of this name is a repository's metadata.
func IsVersionControl(name string) bool {
	switch name {
	case ".git", ".jj", ".hg", ".svn", ".sl", ".bzr", ".pijul", "_darcs", ".fslckout", "_FOSSIL_":
		return true
	}
	return false
}

// IsSourceFile reports whether a compiler would name this file in a program's messages.
func IsSourceFile(path string) bool {
	return slices.Contains([]string{
		".c", ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".m", ".mm", ".cu",
		".s", ".y", ".l", ".go", ".rs", ".zig", ".swift", ".d", ".nim", ".f", ".f90", ".hs", ".ml",
	}, strings.ToLower(filepath.Ext(path)))
}

// dirRule recognises a directory that a tool fills.
type dirRule struct {
	name string
	kind dirKind
	// It only matches next to a marker, if beside is set; in a directory with one of the names in
	// parents, if there are any; and with all the names in holds inside it.
	beside         bool
	parents, holds []string
	// These are the fields of [BuildDir] with the same names.
	private, archives []string
	partDepth         int
}

// dirKind is zero for an ordinary build directory.
type dirKind int

const (
	// notRelocatable is a build directory that holds its own path where no copy can replace that.
	notRelocatable dirKind = iota + 1
	cache
	// sharedCache is a cache that belongs to no one tool.
	sharedCache
	packages
)

// ruleFor looks a directory up in the table.
func ruleFor(l dirListing) (dirRule, bool) {
	name := l.name()
	for _, e := range All() {
		for _, rule := range e.dirs {
			if rule.name == name && !slices.ContainsFunc(rule.holds, l.lacks) &&
				(rule.parents == nil || slices.Contains(rule.parents, l.parent())) &&
				(!rule.beside || hasAny(filepath.Dir(l.Path), e.Markers...)) {
				return rule, true
			}
		}
	}
	return dirRule{}, false
}

// IsInstalled reports whether a path is, or is in, a directory of installed packages.
func IsInstalled(path string) bool {
	return IsFilledByTasks(path) || slices.Contains(strings.Split(path, "/"), nodeModules) ||
		disk.Exists(filepath.Join(path, venvConfig))
}

// IsDotenv reports whether a file has one of the usual names of dotenv files, such as .env.local or prod.env.
func IsDotenv(name string) bool {
	return strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env")
}
