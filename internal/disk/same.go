package disk

import (
	"os"
	"path/filepath"
)

// SameFolder reports whether two paths show one folder. Two mounts of one share
// differ in their device numbers, so a file made in ours is looked for in other.
func SameFolder(ours Area, other string) bool {
	if string(ours) == other {
		return true
	}
	theirs, err := os.Stat(other)
	if err != nil {
		return false
	}
	if own, ownErr := os.Stat(string(ours)); ownErr == nil && os.SameFile(own, theirs) {
		return true
	}
	probe, err := os.CreateTemp(string(ours), scratchName)
	if err != nil {
		return false
	}
	defer func() { _, _ = probe.Close(), os.Remove(probe.Name()) }()
	return Exists(filepath.Join(other, filepath.Base(probe.Name())))
}
