package scan

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Moment is a time on the clock of a file system, which may be as coarse as two
// seconds, in nanoseconds.
type Moment int64

// coarsestClock bounds the wait for a file system's clock to move on.
const coarsestClock = 3 * time.Second

// Now returns a moment that is later than every write so far on the file system
// of dir, and no later than any write to come. Dir must be a folder of ours.
func Now(dir string) (Moment, error) {
	if err := os.Chmod(dir, 0o700); err != nil {
		return 0, err
	}
	return After(dir, Moment(Lstat(dir).CTime))
}

// After waits until the clock of the file system has passed a moment, and returns
// its time. It reads the clock by touching probe, which must be ours.
func After(probe string, moment Moment) (Moment, error) {
	for started := time.Now(); ; time.Sleep(250 * time.Microsecond) {
		if err := os.Chmod(probe, os.FileMode(Lstat(probe).Mode&0o777)); err != nil {
			return 0, err
		}
		now := Moment(Lstat(probe).CTime)
		if now > moment || time.Since(started) > coarsestClock {
			return now, nil
		}
	}
}

// Below lists all that is at or below paths, folders included. It changes nothing.
func Below(root string, paths []string) ([]Entry, error) {
	w := newWalker(root)
	w.readOnly = true
	var found []Entry
	var visit func(Entry)
	visit = func(entry Entry) {
		w.locked(func() { found = append(found, entry) })
		if !entry.Now.IsDir() {
			return
		}
		w.fork(func() {
			for _, child := range w.list(entry.Path, nil, false) {
				visit(Entry{Path: Join(entry.Path, child.Name), Now: child.Stat})
			}
		})
	}
	for _, path := range paths {
		if stat := Lstat(filepath.Join(root, path)); stat.Mode != 0 {
			visit(Entry{Path: path, Now: stat})
		}
	}
	err := w.wait()
	sortEntries(found)
	return found, err
}

// WrittenSince reports whether anything among entries changed at or after a moment.
func WrittenSince(entries []Entry, moment Moment) bool {
	for _, entry := range entries {
		if Moment(entry.Now.CTime) >= moment {
			return true
		}
	}
	return false
}

// Seal stands for the files that a folder held at one moment. It breaks when one of
// them is changed or deleted, and not when another is added: tools keep scratch
// files in caches such as node_modules.
type Seal struct {
	Before Moment `json:"before"`
	Digest string `json:"digest"`
}

// SealOf seals those of entries that were last written before a moment. The change
// time would not do: pnpm's files are hard links, which every other install changes.
func SealOf(entries []Entry, before Moment) Seal {
	sum := sha256.New()
	for _, entry := range entries {
		if now := entry.Now; !now.IsDir() && Moment(now.MTime) < before {
			_, _ = fmt.Fprintf(sum, "%q %o %d %d %d\n", entry.Path, now.Mode, now.Size, now.MTime, now.Inode)
		}
	}
	return Seal{Before: before, Digest: fmt.Sprintf("%x", sum.Sum(nil))}
}

// Holds reports whether the files at or below paths are still those that were sealed.
func (s Seal) Holds(root string, paths []string) bool {
	entries, err := Below(root, paths)
	return err == nil && SealOf(entries, s.Before) == s
}
