package deps

import (
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// Worktree is a worktree in which commands are about to run.
type Worktree struct {
	// Checkout is the top of the user's files, and Tree that of the worktree.
	Checkout, Tree string
	// Dirs are the folders in which the commands start, from the top.
	Dirs []string
	// DirsWith lists, from the top, the folders that have a source file whose name
	// matches a glob. It does not read the disk.
	DirsWith func(glob string) []string
	// ToolDir is a folder for files that go with this worktree, and are no part of it.
	ToolDir string
	// Env is what all the commands get. Commands are their text, with the variables that
	// only some of them get.
	Env      proc.Env
	Commands []string
}

// Adaptation is what an ecosystem needs in a worktree.
type Adaptation struct {
	// Variables are NAME=value pairs.
	Variables []string
	// Live are the paths that the project reaches by leaving the checkout.
	Live []string
	// Files are to be made in the scene's own folder.
	Files []File
	// Notice is for the user, or empty.
	Notice string
}

// File is a file with this text, or a link if it has a Target.
type File struct{ Path, Text, Target string }

// counterpart is the worktree's place for one in the checkout, if it has one.
func (s Worktree) counterpart(path string) (string, bool) {
	rel, err := filepath.Rel(s.Checkout, disk.Resolve(path))
	if err != nil || !filepath.IsLocal(rel) || s.inTree(path) {
		return "", false
	}
	own := filepath.Join(s.Tree, rel)
	return own, disk.Exists(own)
}

func (s Worktree) inTree(path string) bool { return disk.Within(s.Tree, path) }

// pathsOutside lists the places outside the checkout that the manifests in these folders of the
// tree name by relative paths, and those that the manifests there name in turn.
func (s Worktree) pathsOutside(folders []string, named func(dir string) []string) []string {
	const most = 1000
	var found []string
	note := func(read, base string, leaves func(rel string) bool) {
		for _, rel := range named(read) {
			path := filepath.Join(base, rel)
			if !filepath.IsAbs(rel) && leaves(rel) && !slices.Contains(found, path) && disk.Exists(path) {
				found = append(found, path)
			}
		}
	}
	for _, folder := range folders {
		leaves := func(rel string) bool { return !filepath.IsLocal(filepath.Join(folder, rel)) }
		note(filepath.Join(s.Tree, folder), filepath.Join(s.Checkout, folder), leaves)
	}
	for i := 0; i < min(len(found), most); i++ {
		if !disk.Within(s.Checkout, found[i]) {
			note(found[i], found[i], func(rel string) bool { return !filepath.IsLocal(rel) })
		}
	}
	slices.Sort(found)
	return found
}

// LoadsCode reports whether a variable lists places from which tools load code.
func LoadsCode(variable string) bool {
	switch variable {
	case "PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH", "MYPYPATH", "NODE_PATH", "GOWORK",
		"LD_LIBRARY_PATH", "LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH",
		"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH",
		"CLASSPATH", "PERL5LIB", "RUBYLIB", "BUNDLE_GEMFILE":
		return true
	default:
		return false
	}
}
