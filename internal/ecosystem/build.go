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

// BuildFolderAt says whether the folder at a path, with these sorted names in it, is a
// build folder. It is asked of every ignored folder, so it reads no file.
func BuildFolderAt(path string, names []string) (BuildFolder, bool) {
	has := func(name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found
	}
	switch {
	case has("CMakeCache.txt"):
		return BuildFolder{Settings: "CMakeCache.txt"}, true
	case has("CACHEDIR.TAG") && !has("pyvenv.cfg"), filepath.Base(path) == "__pycache__":
		return BuildFolder{}, true
	}
	return BuildFolder{}, false
}
