package ecosystem

import (
	"path/filepath"
	"slices"
)

// BuildFolder is a folder that a tool fills, and keeps up to date by itself.
type BuildFolder struct {
	// Settings is the name of a file in it whose change makes it another build, if any.
	Settings string
}

// Listing is a folder with the sorted names in it.
type Listing struct {
	Path  string
	Names []string
}

func (l Listing) has(name string) bool {
	_, found := slices.BinarySearch(l.Names, name)
	return found
}

func (l Listing) name() string   { return filepath.Base(l.Path) }
func (l Listing) parent() string { return filepath.Base(filepath.Dir(l.Path)) }

// BuildFolderAt says whether the folder at a path, with these sorted names in it, is a
// build folder. It is asked of every ignored folder, so it reads no file.
func BuildFolderAt(path string, names []string) (BuildFolder, bool) {
	folder := Listing{Path: path, Names: names}
	if holdsEnvironments(folder) {
		return BuildFolder{}, false
	}
	for _, e := range All() {
		if build, found := e.BuildFolder(folder); found {
			return build, true
		}
	}
	return BuildFolder{}, folder.has("CACHEDIR.TAG")
}

// IsLedger reports whether a tool takes a file of this name as proof that its other
// outputs are current, without looking at those.
func IsLedger(name string) bool { return isNodeLedger(name) }
