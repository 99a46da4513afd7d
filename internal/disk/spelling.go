package disk

import (
	"os"
	"path/filepath"
)

// Same reports whether two paths lead to one file or folder. On a disk that
// ignores letter case, their names cannot tell.
func Same(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Holds is Within for a path that may spell dir in another way.
func Holds(dir, path string) bool {
	parent := filepath.Dir(path)
	return Within(dir, path) || Same(dir, path) || parent != path && Holds(dir, parent)
}
