package mirror

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
)

// Relocation replaces the path of one tree by that of another in the files that are copied between them. The zero
// Relocation changes nothing.
type Relocation struct {
	replacements []replacement
	// aliases is set when the files come from the user's checkout.
	aliases *aliases
}

// replacement is a path that files may contain, and its counterpart in the destination.
type replacement struct{ from, to string }

// FromCheckout is for the user's files, which may name the checkout by any path that leads to it.
func FromCheckout(checkout, tree string) Relocation {
	return Relocation{replacements: []replacement{{checkout, tree}}, aliases: newAliases(checkout, tree)}
}

// FromWorktree is for what a run made in a worktree.
func FromWorktree(tree, to string) Relocation {
	if tree == to || tree == "" {
		return Relocation{}
	}
	return Relocation{replacements: []replacement{{tree, to}}}
}

// IsZero reports whether it changes nothing.
func (r Relocation) IsZero() bool { return len(r.replacements) == 0 }

func (r Relocation) isFromCheckout() bool { return r.aliases != nil }

// replacementsIn adds to found the replacements that data holds.
func (r Relocation) replacementsIn(data []byte, found []replacement) []replacement {
	note := func(s replacement) {
		if !slices.Contains(found, s) {
			found = append(found, s)
		}
	}
	for _, s := range r.replacements {
		if swapOf(s).MayMatch(data) {
			note(s)
		}
	}
	if r.aliases != nil {
		r.aliases.each(data, note)
	}
	return found
}

func swapOf(spellings ...replacement) (swap pathswap.Swap) {
	for _, s := range spellings {
		swap = swap.And(s.from, s.to)
	}
	return swap
}

const (
	// chunkSize is also the size up to which a file is read once, and written from memory.
	chunkSize = 256 << 10
	// longestPath is how far two chunks overlap, so that one of them has each path whole.
	longestPath = 4096
)

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// eachChunk visits a stream in overlapping parts. A path that starts in the first own bytes
// of a part is whole in it, and starts in the own bytes of no other.
func eachChunk(r io.Reader, visit func(part []byte, own int, offset int64)) error {
	chunk, _ := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for kept, offset := 0, int64(0); ; kept, offset = longestPath, offset+chunkSize-longestPath {
		n, err := io.ReadFull(r, chunk[kept:])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			visit(chunk[:kept+n], kept+n, offset)
			return nil
		}
		if err != nil {
			return err
		}
		visit(chunk[:], chunkSize-longestPath, offset)
		copy(chunk[:], chunk[chunkSize-longestPath:])
	}
}

// replacementsInFile is replacementsIn for a file of any size.
func (r Relocation) replacementsInFile(ctx context.Context, path string) (found []replacement, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = eachChunk(disk.Reader(ctx, file), func(part []byte, _ int, _ int64) { found = r.replacementsIn(part, found) })
	return found, err
}

// FileContains reports whether a file of any size contains a path.
func FileContains(ctx context.Context, file, path string) (found bool, err error) {
	opened, err := os.Open(file)
	if err != nil {
		return false, err
	}
	defer opened.Close()
	wanted := []byte(path)
	err = eachChunk(disk.Reader(ctx, opened), func(part []byte, _ int, _ int64) {
		found = found || bytes.Contains(part, wanted)
	})
	return found, err
}
