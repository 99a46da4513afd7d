package disk

import (
	"io/fs"
	"math"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Space is the room on a file system, in bytes.
type Space struct{ Free, Total int64 }

// Floor is the free space that devtask leaves to the user: a twentieth of the disk, up to 256 MiB, and at most
// half of what is free now.
func (s Space) Floor() int64 { return min(s.Total/20, 256<<20, s.Free/2) }

// Room is how many bytes devtask may write to the file system that holds path. If that cannot be measured, any fit.
func Room(path string) int64 {
	space, err := SpaceAt(path)
	if err != nil || space.Total == 0 {
		return math.MaxInt64
	}
	return space.Free - space.Floor()
}

// SpaceAt measures the file system that holds path.
func SpaceAt(path string) (Space, error) {
	var usage unix.Statfs_t
	err := unix.Statfs(path, &usage)
	block := int64(usage.Bsize) //nolint:unconvert // 32 bits on macOS
	return Space{Free: int64(usage.Bavail) * block, Total: int64(usage.Blocks) * block}, err
}

// Size adds up the files at or below path, leaving out what cannot be read.
func Size(path string) int64 {
	var total int64
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, statErr := entry.Info(); statErr == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
