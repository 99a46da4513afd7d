package deps

import (
	"path/filepath"
	"slices"
	"strings"
)

// BuildDir is a folder that a tool fills, and keeps up to date by itself.
type BuildDir struct {
	// IsCache is set when only that tool reads it, so that no task needs another's.
	IsCache bool
	// ByTime is set when the tool makes a file again that is older than its sources. Any
	// other only makes one that is missing.
	ByTime bool
	// Private are the names of files and folders in it that only fit the path where they were made.
	Private []string
	// IsBound is set when that holds for all of it, so that each tree builds its own.
	IsBound bool
	// Scratch are globs for the folders in it whose programs are not the project's. Markers are
	// the files by which it is still known when it holds only the programs. A folder with
	// no markers has no programs that can be told from the rest.
	Scratch, Markers []string
}

// ninjaLogs record command lines and the times of outputs.
func ninjaLogs() []string { return []string{".ninja_log", ".ninja_deps"} }

// Listing is a folder with the sorted names in it.
type Listing struct {
	Path  string
	Names []string
}

func (l Listing) has(name string) bool {
	_, found := slices.BinarySearch(l.Names, name)
	return found
}

func (l Listing) lacks(name string) bool { return !l.has(name) }

func (l Listing) name() string   { return filepath.Base(l.Path) }
func (l Listing) parent() string { return filepath.Base(filepath.Dir(l.Path)) }

// BuildDirAt says whether the folder at a path, with these sorted names in it, is a
// build folder. It is asked of every ignored folder, so it reads no file.
func BuildDirAt(path string, names []string) (BuildDir, bool) {
	folder := Listing{Path: path, Names: names}
	if holdsEnvironments(folder) {
		return BuildDir{}, false
	}
	if known, found := ruleFor(folder); found {
		build := BuildDir{IsCache: known.kind == cache, IsBound: known.kind == notRelocatable, Private: known.private}
		return build, known.kind != packages
	}
	for _, t := range tools() {
		if build, found := t.ecosystem().BuildDir(folder); found {
			return build, true
		}
	}
	return BuildDir{}, folder.has("CACHEDIR.TAG")
}

// IsBuildState reports whether a tool takes a file of this name as proof that its other
// outputs are current, without looking at those. `tsc --build` does.
func IsBuildState(name string) bool { return strings.HasSuffix(name, ".tsbuildinfo") }

// IsEmitted reports whether such a file may stand for one of this name.
func IsEmitted(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".map"}, filepath.Ext(name))
}

// IsCacheFile reports whether a file of this name only saves its tool time.
func IsCacheFile(name string) bool {
	switch name {
	case ".eslintcache", ".stylelintcache", ".phpunit.result.cache", ".php-cs-fixer.cache", ".dmypy.json":
		return true
	}
	return false
}

// HoldsPackages reports whether the folder at a path, with these sorted names in it, has
// installed packages.
func HoldsPackages(path string, names []string) bool {
	folder := Listing{Path: path, Names: names}
	known, _ := ruleFor(folder)
	return known.kind == packages || folder.name() == nodeModules || holdsEnvironments(folder)
}

// IsFilledByTasks reports whether a folder has installed packages to which a tool's usual tasks write, as
// tox does to .tox. What they write there is of no use to the user.
func IsFilledByTasks(path string) bool {
	known, _ := ruleFor(Listing{Path: path})
	return known.kind == packages
}

// IsVersionControl reports whether a file or folder of this name is a repository's metadata.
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
