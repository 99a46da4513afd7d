package scan

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
)

// Below lists all that is at or below paths, directories included. It changes nothing.
func Below(ctx context.Context, root string, paths []string) ([]Entry, error) {
	w := newWalker(ctx, root)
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

// WrittenSince reports whether any of entries changed at or after a moment.
func WrittenSince(entries []Entry, moment Moment) bool {
	return slices.ContainsFunc(entries, func(entry Entry) bool { return Moment(entry.Now.CTime) >= moment })
}

// Seal is a digest of the files that a directory held at one moment. It breaks when one of them is changed or
// deleted, but not when another is added: tools keep scratch files in caches such as node_modules.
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

// Intact reports whether the files at or below paths are still those that were sealed.
func (s Seal) Intact(ctx context.Context, root string, paths []string) bool {
	entries, err := Below(ctx, root, paths)
	return err == nil && SealOf(entries, s.Before) == s
}
