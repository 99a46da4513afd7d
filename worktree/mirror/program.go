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

func isProgramFile(path string) bool { return isProgram(readStart(path)) }

// mention is a place where a program names its tree.
type mention struct {
	replacement
	offset int64
	// forLoader is set in the search path for libraries. ofSource is set in the name of a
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

// patchesFor returns the texts, by offset, that make a program work at its new path.
func (c copier) patchesFor(ctx context.Context, file openFile) (map[int64]string, error) {
	mentions, isELF, err := c.mentionsIn(ctx, file)
	if err != nil {
		return nil, err
	}
	patches, mentions := c.patchGoSources(file.path, mentions)
	for _, m := range mentions {
		patch, isPossible := c.patchFor(m)
		if !isPossible || patch != "" && !isELF { // other formats are signed, or have an index
			return nil, ErrNotRelocatable
		}
		if patch != "" {
			patches[m.offset] = patch
		}
	}
	return patches, nil
}

// IsUnmovableProgram reports whether CopyFile would fail with ErrNotRelocatable.
func (r Relocation) IsUnmovableProgram(from, final string) bool {
	stat := scan.Lstat(from)
	if !stat.IsRegular() || !isProgramFile(from) {
		return false
	}
	_, err := copier{Relocation: r, final: final}.patchesFor(context.Background(), openFile{path: from, stat: stat})
	return errors.Is(err, ErrNotRelocatable)
}

// copyProgram copies a program that works at its new path, or can be made to.
func (c copier) copyProgram(ctx context.Context, file openFile, to string) error {
	patches, err := c.patchesFor(ctx, file)
	if err != nil {
		return err
	}
	if err = c.copyUnchanged(ctx, file, to); err != nil || len(patches) == 0 {
		return err
	}
	return applyPatches(to, patches, fs.FileMode(file.mode()))
}

// patchFor returns the text, of the same length, that replaces a mention. It is empty if the mention can stay.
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

// writeStub writes a file that fails when it is used, in place of a program that cannot be copied. It starts like
// an ELF file, since go build overwrites nothing else. A shell that reads it as a script fails too.
func writeStub(to string, mode uint32) error {
	const script = "echo \"devtask: $0 was built for another path. Build it again, or run with -i.\" >&2; exit 126\n"
	if err := writeNew(to, fmt.Append(nil, elf.ELFMAG, stubMark, script), mode); err != nil {
		return err
	}
	return disk.SetTime(to, stubTime)
}

// IsStub reports whether writeStub wrote a file.
func IsStub(stat scan.Stat) bool { return stat.IsRegular() && stat.MTime == stubTime }

// OutdatePrograms gives all programs in build directories a very old time, so that their tool links again those
// that the task builds. An apply copies only the programs that its own task has linked.
func (m *Mirror) OutdatePrograms() (err error) {
	m.eachExecutable(location{path: "."}, m.had, func(at location, node *scan.Node) {
		full := m.tree + "/" + at.path
		if node.IsRegular() && !IsStub(node.Stat) && (at.in.isArchive(at.path) || isProgramFile(full)) {
			err = errors.Join(err, disk.SetTime(full, stubTime+second))
			given := scan.Lstat(full)
			m.outdated = append(m.outdated, scan.Entry{Path: at.path, Was: node.Stat, Now: given})
			node.Stat, m.isUnsaved = given, true
		}
	})
	return err
}

// restoreProgramTimes undoes OutdatePrograms for those that the task has left alone. The run after a formatter would
// otherwise link every program again.
func (m *Mirror) restoreProgramTimes() {
	for _, program := range m.outdated {
		full := m.tree + "/" + program.Path
		m.unfoldPath(program.Path)
		node := m.had.Find(program.Path)
		if node != nil && !disk.IsBehindSymlink(m.tree, program.Path) && scan.Lstat(full) == program.Now &&
			disk.SetTime(full, program.Was.MTime) == nil {
			node.Stat, m.isUnsaved = scan.Lstat(full), true
		}
	}
	m.outdated = nil
}

// Programs lists the programs and libraries that the run has linked in build directories, with the
// symlinks to them and the files by which such a directory is known.
func (m *Mirror) Programs() (files []scan.Entry) {
	roots := scan.Set{}
	m.eachExecutable(location{path: "."}, m.last, func(at location, node *scan.Node) {
		target := disk.Resolve(m.tree + "/" + at.path)
		rel, isInside := strings.CutPrefix(target, m.tree+"/")
		m.unfoldPath(rel)
		if !isInside || statOf(m.last.Find(rel)) == statOf(m.had.Find(rel)) ||
			!at.in.isArchive(at.path) && !isProgramFile(target) {
			return
		}
		files = append(files, scan.Entry{Path: at.path, Now: node.Stat})
		for _, marker := range at.in.build.Markers {
			rel = at.in.root + "/" + marker
			if node = m.last.Find(rel); !roots[at.in.root] && isFile(node) {
				files = append(files, scan.Entry{Path: rel, Now: node.Stat})
			}
		}
		roots[at.in.root] = true
	})
	return files
}

// eachExecutable visits the executables and symlinks in the build directories that have markers, and archives.
func (m *Mirror) eachExecutable(at location, dir *scan.Node, visit func(location, *scan.Node)) {
	for i := range dir.Children {
		node, child := &dir.Children[i], at.child(dir.Children[i].Name)
		switch {
		case at.in.kind == Built && matchesAny(at.in.build.Scratch, node.Name), node.Name == ".git":
		case hasChildren(node):
			child.in = m.enter(at.in, child.path, node)
			hasArchives := child.in.root == child.path && len(child.in.build.Archives) > 0
			if child.in.kind == Plain || len(child.in.build.Markers) > 0 || hasArchives {
				m.eachExecutable(child, node, visit)
			}
		case at.in.isArchive(child.path), len(at.in.build.Markers) > 0 && node.Mode&0o111 != 0:
			visit(child, node)
		}
	}
}
