package mirror

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// A program or library may have the path of its tree compiled in, as the place of its
// libraries or data. A copy of it would use the tree that it came from.

// IsProgram reports whether a file is compiled code.
func IsProgram(path string) bool {
	start, _ := readStart(path)
	return isProgram(start)
}

// mention is a place where a program names its tree.
type mention struct {
	replacement
	offset int64
	// forLoader is set in the search path for libraries. OfSource is set in the name of a
	// source file, which is there for messages.
	forLoader, ofSource bool
}

func (c copier) mentionsIn(ctx context.Context, program openFile) (mentions []mention, isELF bool, err error) {
	file, err := os.Open(program.path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	regions, isELF := loadedRegions(io.NewSectionReader(file, 0, program.stat.Size))
	for _, r := range regions {
		_, base, _ := r.Outer()
		err = errors.Join(err, eachChunk(disk.Reader(ctx, r), func(part []byte, own int, offset int64) {
			for _, s := range c.replacementsIn(part, nil) {
				for at := 0; ; at += len(s.from) {
					i := bytes.Index(part[at:], []byte(s.from))
					if i < 0 || at+i >= own {
						break
					}
					at += i
					rest, _, _ := bytes.Cut(part[at+len(s.from):min(len(part), at+longestPath)], []byte{0})
					mentions = append(mentions, mention{
						replacement: s, offset: base + offset + int64(at), forLoader: r.forLoader,
						ofSource: deps.IsSourceFile(string(rest)) && disk.Exists(s.to+string(rest)),
					})
				}
			}
		}))
	}
	return mentions, isELF, err
}

// copyProgram copies a program that works at its new path, or can be made to.
func (c copier) copyProgram(ctx context.Context, file openFile, to string) error {
	mentions, isELF, err := c.mentionsIn(ctx, file)
	if err != nil {
		return err
	}
	patches := map[int64]string{}
	for _, m := range mentions {
		patch, isPossible := c.patchFor(m)
		if !isPossible || patch != "" && !isELF { // other formats are signed, or have an index
			return ErrNotRelocatable
		}
		if patch != "" {
			patches[m.offset] = patch
		}
	}
	if err = c.copyUnchanged(ctx, file, to); err != nil || len(patches) == 0 {
		return err
	}
	return applyPatches(to, patches, fs.FileMode(file.mode()))
}

// patchFor is the text of the same length that replaces a mention, or empty if that can stay.
func (c copier) patchFor(m mention) (patch string, isPossible bool) {
	room := len(m.from)
	up, _ := filepath.Rel(filepath.Dir(c.final), m.to)
	origin := "$ORIGIN/" + up
	switch {
	case c.isFromCheckout() && (c.in.kind == Built || !m.forLoader):
		// Even a source's name may be how a test finds its data, and so would lead into the checkout.
		return "", false
	case !c.isFromCheckout() && m.ofSource:
		return "", true
	case !c.isFromCheckout() && len(m.to) <= room:
		// The slashes go in front, since a linker lets other strings share the end of this one.
		return strings.Repeat("/", room-len(m.to)) + m.to, true
	case m.forLoader && len(origin) <= room:
		return origin + strings.Repeat("/", room-len(origin)), true
	}
	return "", false
}

func applyPatches(path string, patches map[int64]string, mode fs.FileMode) error {
	if err := os.Chmod(path, 0o600); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for offset, patch := range patches {
		_, writeErr := file.WriteAt([]byte(patch), offset)
		err = errors.Join(err, writeErr)
	}
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// stubTime is older than any source, so that make builds a stub again. Zero would mean "missing" to Ninja.
const stubTime = second

// stubMark follows the magic number in a stub.
const stubMark = "\x00\n# This stands in for a program that has another tree's path compiled in.\n"

// writeStub stands in for a program that cannot be copied, so that using it fails. It starts like
// one, since go build overwrites nothing else. A shell that falls back on reading it fails too.
func writeStub(to string, mode uint32) error {
	const script = "echo \"devtask: $0 was built for another path. Build it again, or run with -i.\" >&2; exit 126\n"
	if err := writeNew(to, fmt.Append(nil, elf.ELFMAG, stubMark, script), mode); err != nil {
		return err
	}
	return disk.SetTime(to, stubTime)
}

// IsStub reports whether a file of a mirror is one.
func IsStub(stat scan.Stat) bool { return stat.IsRegular() && stat.MTime == stubTime }
