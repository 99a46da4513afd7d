package worktree

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/mirror"
)

// oldMirrorName is where a slot has a cached mirror of the first format, while that is migrated.
const oldMirrorName = ".migrating"

// OldMirror is a cached mirror of the first format.
type OldMirror struct {
	// Run is the last one that it had.
	Run string
	// Dir has its files now. They were in Cached between runs, and in Tree during one.
	Dir, Cached, Tree string
	// Written are the ignored files that its runs made or changed, apart from packages and build directories.
	Written []scan.Entry
}

// EachOldMirror calls migrate for each such mirror in a root, and deletes it unless that fails.
func EachOldMirror(root string, migrate func(OldMirror) error) {
	for _, s := range slotsIn(disk.Area(root)) {
		// From here on no run takes it for a tree to replace.
		aside := s.area.Path(oldMirrorName + "-" + strconv.Itoa(s.number))
		if was, err := readLabel(s.path(cachedName)); err == nil && was.Checkout != "" && was.Format == 0 {
			_ = disk.Rename(s.path(cachedName), aside) // another devtask may have come first
		}
		if lock, err := os.Open(aside); err == nil {
			if disk.TryLock(lock) == nil {
				s.migrate(aside, migrate)
			}
			_ = lock.Close()
		}
	}
}

func (s slot) migrate(state string, migrate func(OldMirror) error) {
	was, err := readLabel(state)
	if err != nil {
		return
	}
	old := OldMirror{
		Run: was.Run, Dir: filepath.Join(state, cachedTreeName), Cached: s.path(cachedName, cachedTreeName),
		Tree: s.path(text.Slug(filepath.Base(was.Checkout))), Written: writtenIn(state, was.Checkout),
	}
	if migrate(old) == nil {
		_ = s.area.Discard(state) // the next time tries again
	}
}

func writtenIn(state, checkout string) (written []scan.Entry) {
	list, _ := os.ReadFile(filepath.Join(state, "mirror-entries"))
	entries := strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
	copied := map[string]scan.Stat{}
	if copies, err := scan.Load(filepath.Join(state, "mirror-copies")); err == nil {
		copies.Walk(".", func(dir string, n *scan.Node) { copied[scan.Join(dir, n.Name)] = n.Stat })
	}
	files, _ := mirror.NewFiles(filepath.Join(state, cachedTreeName), checkout, entries, 0)
	for _, file := range files {
		if !file.Same && file.Kind == mirror.Plain && copied[file.Path] != file.Now {
			written = append(written, scan.Entry{Path: file.Path, Now: file.Now})
		}
	}
	return written
}
