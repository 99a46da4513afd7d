package mirror

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// ErrNotRelocatable means that a binary file has the path of its tree compiled in, and cannot work in another.
var ErrNotRelocatable = errors.New("it has the path of its tree compiled in")

// CopyFile copies a file or a link, with its mode and time, to a path that does not exist. Final is the path to
// which the caller will move the copy.
func (r Relocation) CopyFile(from, to, final string) error {
	return r.CopyFileContext(context.Background(), from, to, final)
}

// CopyFileContext is CopyFile until ctx ends.
func (r Relocation) CopyFileContext(ctx context.Context, from, to, final string) error {
	in := scope{inPackages: strings.Contains(final, "/site-packages/") || strings.Contains(final, "/node_modules/")}
	return copier{Relocation: r, final: final, in: in}.copy(ctx, from, to, scan.Lstat(from))
}

// copier copies one file.
type copier struct {
	Relocation
	in    scope
	final string
	// clones is set where a copy takes no room.
	clones bool
	// charge, if set, is told of the bytes that are about to be written, and may refuse them.
	charge func(bytes int64) error
}

func (c copier) copy(ctx context.Context, from, to string, stat scan.Stat) error {
	var err error
	if stat.IsRegular() {
		err = c.copyRegular(ctx, from, to, stat)
	} else {
		err = c.copyLink(from, to)
	}
	if err != nil && ctx.Err() != nil {
		_ = os.Remove(to) // a part of a file must not pass for the whole
	}
	if err != nil {
		return err
	}
	return disk.SetTime(to, stat.MTime)
}

func (c copier) copyLink(from, to string) error {
	target, err := c.linkTarget(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

// linkTarget relocates the target of a link. A relative link that leaves the checkout becomes absolute, so that it
// still points to the same place.
func (r Relocation) linkTarget(link string) (string, error) {
	target, err := os.Readlink(link)
	if r.isFromCheckout() && !filepath.IsAbs(target) {
		inside := strings.TrimPrefix(filepath.Dir(link)+"/", r.aliases.checkout+"/")
		if !filepath.IsLocal(inside + target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
	}
	return swapOf(r.replacementsIn([]byte(target), nil)...).String(target), err
}

// isText decides by the start of a file, as git does.
func isText(start []byte) bool {
	const sniffed = 8000
	return bytes.IndexByte(start[:min(len(start), sniffed)], 0) < 0
}

func (c copier) copyRegular(ctx context.Context, from, to string, stat scan.Stat) error {
	source, err := openToRead(from)
	if err != nil {
		return err
	}
	defer source.close()
	chunk, _ := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	n, err := source.fill(chunk[:], stat.Size)
	if err != nil {
		return err
	}
	file := openFile{path: from, stat: stat, start: chunk[:n]}
	if c.in.inPackages && c.isFromCheckout() && strings.Contains(from, "/node_modules/") {
		c.aliases = nil // Node resolves every symlink, and its packages are too many to search for nothing
	}
	switch {
	case c.IsZero():
		return c.copyUnchanged(ctx, file, to)
	case isText(file.start):
		return c.copyText(ctx, file, to)
	case c.in.inPackages && (c.in.kind != Built || isProgram(file.start)): // nothing would make it again
		return c.copyUnchanged(ctx, file, to)
	case isProgram(file.start):
		return c.copyProgram(ctx, file, to)
	case c.in.kind == Built:
		return c.copyBuildState(ctx, file, to)
	default:
		return c.copyUnchanged(ctx, file, to)
	}
}

// openFile is a file with its first chunk.
type openFile struct {
	path  string
	stat  scan.Stat
	start []byte
}

func (f openFile) isWhole() bool { return len(f.start) < chunkSize }

func (f openFile) mode() uint32 { return f.stat.Mode & 0o777 }

func (c copier) search(ctx context.Context, file openFile) ([]replacement, error) {
	if file.isWhole() {
		return c.replacementsIn(file.start, nil), nil
	}
	return c.replacementsInFile(ctx, file.path)
}

func (c copier) spend(bytes int64) error {
	if c.charge == nil {
		return nil
	}
	return c.charge(bytes)
}

func (c copier) copyUnchanged(ctx context.Context, file openFile, to string) error {
	if file.isWhole() && !c.clones {
		return writeNew(to, file.start, file.mode())
	}
	return disk.CopyFileContext(ctx, file.path, to)
}

func (c copier) copyText(ctx context.Context, file openFile, to string) error {
	found, err := c.search(ctx, file)
	move := c.moverFor(c.final)
	switch {
	case err != nil:
		return err
	case len(found) == 0 && move == nil:
		return c.copyUnchanged(ctx, file, to)
	}
	if err = c.spend(file.stat.Size); err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	err = writeRelocated(ctx, target, file.path, found, move)
	return errors.Join(err, target.Chmod(fs.FileMode(file.mode())), target.Close())
}

// longestInMemory bounds the files that are parsed to replace their paths. Larger ones are streamed.
const longestInMemory = 64 << 20

// writeRelocated writes a text file with its paths replaced. Move is nil, or comes from moverFor.
func writeRelocated(
	ctx context.Context, to io.Writer, text string, found []replacement, move func(string) string,
) error {
	swap := swapOf(found...)
	data, err := disk.ReadRegular(text, longestInMemory)
	if err == nil && move != nil {
		data = []byte(move(string(data)))
	}
	if err == nil {
		_, err = io.WriteString(to, swapInText(string(data), swap))
	}
	if !errors.Is(err, disk.ErrTooLarge) {
		return err
	}
	source, err := os.Open(text)
	if err != nil {
		return err
	}
	defer source.Close()
	swapped := swap.Writer(to)
	_, err = io.Copy(swapped, disk.Reader(ctx, source))
	return errors.Join(err, swapped.Flush())
}

// copyBuildState copies a binary file of a build directory. One that names the tree would lead its
// tool back there.
func (c copier) copyBuildState(ctx context.Context, file openFile, to string) error {
	found, err := c.search(ctx, file)
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return c.copyUnchanged(ctx, file, to)
	case !isPickle(file.start):
		return ErrNotRelocatable
	}
	data, err := disk.ReadRegular(file.path, longestInMemory)
	swapped, isValid := swapInPickle(data, swapOf(found...))
	if err != nil || !isValid {
		return ErrNotRelocatable
	}
	return errors.Join(c.spend(int64(len(swapped))), writeNew(to, swapped, file.mode()))
}

// RelocateInPlace replaces the paths in a text file of a worktree, and reports whether it held any.
// The file keeps its time.
func (r Relocation) RelocateInPlace(ctx context.Context, path string) (changed bool, err error) {
	stat := scan.Lstat(path)
	if !stat.Storable() {
		return false, nil
	}
	if !stat.IsRegular() {
		target, _ := os.Readlink(path)
		swapped := swapOf(r.replacementsIn([]byte(target), nil)...).String(target)
		if swapped == target {
			return false, nil
		}
		return true, errors.Join(os.Remove(path), os.Symlink(swapped, path), disk.SetTime(path, stat.MTime))
	}
	if !isText(readStart(path)) {
		return false, nil
	}
	found, err := r.replacementsInFile(ctx, path)
	if err != nil || len(found) == 0 {
		return false, err
	}
	err = disk.Replace(path, func(w io.Writer) error { return writeRelocated(ctx, w, path, found, nil) })
	if err != nil {
		return false, err
	}
	return true, errors.Join(os.Chmod(path, fs.FileMode(stat.Mode&0o777)), disk.SetTime(path, stat.MTime))
}

// readStart returns the first bytes of a file, or nothing if it cannot be read.
func readStart(path string) []byte {
	start, _ := disk.ReadStart(unix.AT_FDCWD, path, make([]byte, 8<<10))
	return start
}

// Same reports whether a relocated copy of the file or link from would equal other.
func (r Relocation) Same(from, other string) bool {
	a, b := scan.Lstat(from), scan.Lstat(other)
	if !a.Storable() || a.Mode != b.Mode {
		return false
	}
	if !a.IsRegular() {
		target, _ := r.linkTarget(from)
		theirs, _ := os.Readlink(other)
		return target == theirs
	}
	if a.Size == b.Size && disk.SameBytes(from, other) {
		return true
	}
	if !isText(readStart(from)) || max(a.Size, b.Size) > longestInMemory {
		return false
	}
	ctx := context.Background() // the file is small
	found, _ := r.replacementsInFile(ctx, from)
	var relocated bytes.Buffer
	move := r.moverFor(other)
	if len(found) == 0 && move == nil || writeRelocated(ctx, &relocated, from, found, move) != nil {
		return false
	}
	theirs, err := os.ReadFile(other)
	return err == nil && bytes.Equal(relocated.Bytes(), theirs)
}
