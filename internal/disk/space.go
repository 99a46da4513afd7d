package disk

import "golang.org/x/sys/unix"

// Space is the room on a file system, in bytes.
type Space struct{ Free, Total int64 }

// SpaceAt measures the file system that holds path.
func SpaceAt(path string) (Space, error) {
	var usage unix.Statfs_t
	err := unix.Statfs(path, &usage)
	block := int64(usage.Bsize) //nolint:unconvert // 32 bits on macOS
	return Space{Free: int64(usage.Bavail) * block, Total: int64(usage.Blocks) * block}, err
}
