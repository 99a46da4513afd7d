package disk

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// Clones reports whether a copy of a file in a folder of ours would take no room.
func Clones(file, dir string) bool {
	source, _, err := openRegular(file)
	if err != nil {
		return false
	}
	defer source.Close()
	probe := filepath.Join(dir, ".clone-"+rand.Text())
	defer os.Remove(probe) //nolint:errcheck // it goes with the folder
	return cloneOnly(source, probe)
}
