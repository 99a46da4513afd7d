package disk

import (
	"io/fs"
	"os"
	"slices"
	"strings"
)

// isLitter matches what file managers leave in any folder that they are shown,
// and what macOS puts beside a file on a disk without extended attributes.
func isLitter(name string) bool {
	known := []string{".DS_Store", ".directory", "Thumbs.db", "desktop.ini"}
	return strings.HasPrefix(name, "._") || slices.Contains(known, name)
}

// List is what a folder holds apart from litter, or nothing if it cannot be read.
func List(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() && isLitter(entry.Name()) })
}
