package apply

import (
	"bytes"
	"encoding/gob"
	"io"
	"maps"
	"os"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// In devtask's folder of a repository, and in that of a run.
const (
	writtenName  = "applied-files"
	replacedName = "replaced-files"
)

// Written has the files that applies have written, by their whole paths, as they left them. A file that
// is still so is a run's, and no work of the user's.
type Written map[string]writtenFile

type writtenFile struct {
	Run  string
	Stat scan.Stat
}

// Written needs the ledger's lock. Without a readable list, every file counts as the user's.
func (l Ledger) Written() Written {
	written := Written{}
	if data, err := os.ReadFile(l.Home.Path(writtenName)); err == nil {
		_ = gob.NewDecoder(bytes.NewReader(data)).Decode(&written)
	}
	return written
}

// By names the run whose apply left a file as it is, if any did.
func (w Written) By(path string) (run string) {
	if file, isKnown := w[path]; isKnown && file.Stat == scan.Lstat(path) {
		return file.Run
	}
	return ""
}

// NoteWritten adds the files that an apply has just written in a checkout.
func (l Ledger) NoteWritten(written Written, run, root string, paths []string) error {
	const mostUnchecked = 10_000
	if len(written) > mostUnchecked {
		maps.DeleteFunc(written, func(path string, _ writtenFile) bool { return written.By(path) == "" })
	}
	for _, rel := range paths {
		path := filepath.Join(root, rel)
		written[path] = writtenFile{Run: run, Stat: scan.Lstat(path)}
	}
	return disk.Replace(l.Home.Path(writtenName), func(w io.Writer) error { return gob.NewEncoder(w).Encode(written) })
}

// NoteReplaced tells retention that the journal is about to get the only copy of a file of the user's.
func (e Entry) NoteReplaced() error { return disk.Write(e.runFile(replacedName), nil) }
