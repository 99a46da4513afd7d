package scan

import (
	"path"
)

// Set is a set of slash-separated paths relative to a tree's root.
type Set map[string]bool

// SetOf makes a set of paths.
func SetOf(paths []string) Set {
	set := make(Set, len(paths))
	for _, p := range paths {
		set[p] = true
	}
	return set
}

// Parents is the set of directories, the root "." included, that lead to paths.
func Parents(paths []string) Set {
	set := Set{}
	for _, p := range paths {
		for dir := path.Dir(p); !set[dir]; dir = path.Dir(dir) {
			set[dir] = true
		}
	}
	return set
}

// Covers reports whether p or a directory above it is in the set.
func (s Set) Covers(p string) bool {
	for ; len(s) > 0 && p != "." && p != "/"; p = path.Dir(p) {
		if s[p] {
			return true
		}
	}
	return false
}

// Join is the path of a name in a directory, which may be ".".
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}
