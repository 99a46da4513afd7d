package mirror

import (
	"errors"
	"path"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// An apply brings the programs of a build directory, and only those that its own task has linked.

// OutdatePrograms gives them all a time at which the tool links again those that the task builds.
func (m *Mirror) OutdatePrograms() (err error) {
	m.eachExecutable(location{path: "."}, m.had, func(at location, node *scan.Node) {
		if full := m.tree + "/" + at.path; node.IsRegular() && !IsStub(node.Stat) && IsProgram(full) {
			err = errors.Join(err, disk.SetTime(full, stubTime+second))
			node.Stat, m.isUnsaved = scan.Lstat(full), true
		}
	})
	return err
}

// Programs lists the programs and libraries that the run has linked in build directories, with the
// symlinks to them and the files by which such a directory is known.
func (m *Mirror) Programs() (files []scan.Entry) {
	roots := scan.Set{}
	m.eachExecutable(location{path: "."}, m.last, func(at location, node *scan.Node) {
		target := disk.Resolve(m.tree + "/" + at.path)
		rel, isInside := strings.CutPrefix(target, m.tree+"/")
		if !isInside || statOf(m.last.Find(rel)) == statOf(m.had.Find(rel)) || !IsProgram(target) {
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

// eachExecutable visits the executables and symlinks in the build directories that have markers.
func (m *Mirror) eachExecutable(at location, dir *scan.Node, visit func(location, *scan.Node)) {
	for i := range dir.Children {
		node, child := &dir.Children[i], at.child(dir.Children[i].Name)
		isScratch := func(glob string) bool { matches, _ := path.Match(glob, node.Name); return matches }
		switch {
		case at.in.kind == Built && slices.ContainsFunc(at.in.build.Scratch, isScratch), node.Name == ".git":
		case hasChildren(node):
			child.in = m.enter(at.in, child.path, node)
			if child.in.kind == Plain || len(child.in.build.Markers) > 0 {
				m.eachExecutable(child, node, visit)
			}
		case at.in.kind == Built && node.Mode&0o111 != 0:
			visit(child, node)
		}
	}
}
