package mirror

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"devtask/internal/disk"
)

// An output that was applied is the user's from then on. If they delete it before the next
// run, the checkout looks as the mirror last saw it. So each apply leaves a note, named
// by its time, of the checkout and the paths.

// NotesName is that of the notes' folder, in devtask's folder of a repository.
const NotesName = "applied-outputs"

// keepNotes outlasts a parked mirror.
const keepNotes = 8 * 24 * time.Hour

// NoteApplied records in dir that these outputs have gone into a checkout.
func NoteApplied(dir, checkout string, paths []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	now := time.Now()
	eachNote(dir, func(file string, when int64) {
		if when < now.Add(-keepNotes).UnixNano() {
			_ = os.Remove(file) // the next apply tries again
		}
	})
	note := checkout + "\x00" + strings.Join(paths, "\x00")
	return disk.Write(filepath.Join(dir, strconv.FormatInt(now.UnixNano(), 10)), []byte(note))
}

// AppliedSince lists the outputs that have gone into a checkout since a time.
func AppliedSince(dir, checkout string, since int64) (paths []string) {
	eachNote(dir, func(file string, when int64) {
		if when < since {
			return
		}
		note, _ := os.ReadFile(file)
		if fields := strings.Split(string(note), "\x00"); fields[0] == checkout {
			paths = append(paths, fields[1:]...)
		}
	})
	return paths
}

func eachNote(dir string, visit func(file string, when int64)) {
	entries, _ := os.ReadDir(dir) // there is none before the first apply
	for _, entry := range entries {
		if when, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			visit(filepath.Join(dir, entry.Name()), when)
		}
	}
}
