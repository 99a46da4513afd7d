package git

import (
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/preserve/branchname"
)

// Each result leaves a loose branch, and packing the user's refs is not ours to do. So the listing of a large
// folder of refs is kept for as long as the folder is unchanged: git writes a ref by a rename, which changes it.
// Some other programs write in place. The cache therefore has values only for branches that are named like
// results, and every other ref is read each time.

const (
	refCacheName = "refs-1.cache"
	// largeFolder is the number of entries from which a listing is kept.
	largeFolder = 128
)

// folderStamp changes when an entry of a folder is added, removed or replaced.
type folderStamp struct {
	Device, Inode uint64
	CTime         int64
}

// stampOf is zero on failure.
func stampOf(f *os.File) folderStamp {
	var s unix.Stat_t
	if unix.Fstat(int(f.Fd()), &s) != nil {
		return folderStamp{}
	}
	return folderStamp{uint64(s.Dev), s.Ino, s.Ctim.Nano()} //nolint:unconvert // 32 bits on macOS
}

// precedes reports whether every change from now on gives another stamp. One in the same tick of the file
// system's clock would not.
func (s folderStamp) precedes(now folderStamp) bool {
	return s != folderStamp{} && s.Device == now.Device && s.CTime < now.CTime
}

// refFolder is what one folder of refs holds.
type refFolder struct {
	Stamp   folderStamp
	Folders []string
	// Files have their full names. An empty value is yet to be read.
	Files []looseRef
}

// refCache serves one reading of a git dir. Its zero value keeps nothing.
type refCache struct {
	path string
	// now is the file system's clock before any folder was read.
	now       folderStamp
	old, kept map[string]refFolder
}

// openRefCache opens the cache in devtask's directory of a repository, if there is one.
func openRefCache(home disk.Area) *refCache {
	if !home.Marked() {
		return &refCache{}
	}
	clock, err := os.Open(string(home))
	if err != nil {
		return &refCache{}
	}
	defer clock.Close()
	_ = disk.Touch(string(home)) // if this fails, the earlier time only keeps less
	c := &refCache{path: home.Path(refCacheName), now: stampOf(clock), kept: map[string]refFolder{}}
	if disk.ReadGob(c.path, &c.old) != nil {
		c.old = nil
	}
	return c
}

// read returns what an open folder holds, with the value of each file.
func (c *refCache) read(dir *os.File, name string) refFolder {
	stamp := stampOf(dir)
	if folder, isKnown := c.old[name]; isKnown && folder.Stamp == stamp {
		c.kept[name] = folder
		return folder.withValues(dir, name)
	}
	folder, err := listRefFolder(dir, name)
	folder = folder.withValues(dir, name)
	if err == nil && len(folder.Files) >= largeFolder && stamp.precedes(c.now) {
		folder.Stamp = stamp
		c.kept[name] = folder.withResultsOnly()
	}
	return folder
}

func (f refFolder) withResultsOnly() refFolder {
	f.Files = slices.Clone(f.Files)
	for i, file := range f.Files {
		if !looksLikeResult(file.Name) {
			f.Files[i].Value = ""
		}
	}
	return f
}

func looksLikeResult(ref string) bool {
	const idLength = 6
	branch, isBranch := strings.CutPrefix(ref, "refs/heads/")
	return isBranch && branchname.LooksDefault(branch) && len(branch)-strings.LastIndexByte(branch, '-') == 1+idLength
}

// save is free to fail, since the refs can be read again.
func (c *refCache) save() {
	if !maps.EqualFunc(c.old, c.kept, func(a, b refFolder) bool { return a.Stamp == b.Stamp }) {
		_ = disk.WriteGob(c.path, c.kept)
	}
}
