package mirror

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devtask/internal/scan"
)

// Output is an ignored file or link that the runs have made, changed or deleted.
type Output struct {
	Path string
	// Now is how it is in the tree, and zero if it is deleted. Was is how it was in the
	// checkout when it was last brought in, and zero if it was not there.
	Now, Was scan.Stat
}

// Outputs lists, sorted, how the ignored files outside build folders differ from
// what was brought in.
func (m *Mirror) Outputs() ([]Output, error) {
	now, err := m.surveyTree()
	var outputs []Output
	var compare func(dir string, now, copied, source *scan.Node)
	compare = func(dir string, now, copied, source *scan.Node) {
		eachPair(now, copied, func(name string, now, copied *scan.Node) {
			isFile := func(n *scan.Node) bool { return n != nil && n.Storable() }
			switch {
			case isBuild(now) || isBuild(copied) || name == ".git" && copied != nil: // the last is the user's own
				return
			case isFile(now) && now.Stat != statOf(copied):
				was := source.Child(name)
				if !isFile(was) {
					was = nil
				}
				outputs = append(outputs, Output{Path: scan.Join(dir, name), Now: now.Stat, Was: statOf(was)})
			case !isFile(now) && isFile(copied):
				outputs = append(outputs, Output{Path: scan.Join(dir, name), Was: statOf(source.Child(name))})
			}
			if statOf(now).IsDir() || statOf(copied).IsDir() {
				compare(scan.Join(dir, name), now, copied, source.Child(name))
			}
		})
	}
	compare(".", now, m.copies, m.source)
	slices.SortFunc(outputs, func(a, b Output) int { return strings.Compare(a.Path, b.Path) })
	return outputs, err
}

// surveyTree lists each entry that was brought in by itself, also if a task has since
// made all of the folder around it ignored.
func (m *Mirror) surveyTree() (*scan.Node, error) {
	own, inside := scan.SetOf(m.entries), scan.Set{}
	for _, entry := range m.copies.Children {
		if !own[entry.Name] {
			inside[entry.Name] = true
		}
	}
	if len(inside) == 0 {
		return survey(m.tree, m.entries, nil)
	}
	return survey(m.tree, slices.AppendSeq(slices.Clone(m.entries), maps.Keys(inside)),
		func(path string) bool { return inside[path] })
}

// eachPair visits each name that either of two folders has. A folder may be nil.
func eachPair(a, b *scan.Node, visit func(name string, a, b *scan.Node)) {
	var left, right []scan.Node
	if a != nil {
		left = a.Children
	}
	if b != nil {
		right = b.Children
	}
	for len(left)+len(right) > 0 {
		switch {
		case len(right) == 0 || len(left) > 0 && left[0].Name < right[0].Name:
			visit(left[0].Name, &left[0], nil)
			left = left[1:]
		case len(left) == 0 || right[0].Name < left[0].Name:
			visit(right[0].Name, nil, &right[0])
			right = right[1:]
		default:
			visit(left[0].Name, &left[0], &right[0])
			left, right = left[1:], right[1:]
		}
	}
}

// Digest stands for the ignored files of the tree as they are now. Of a build folder,
// only the settings count.
func (m *Mirror) Digest() (string, error) {
	now, err := survey(m.tree, m.entries, nil)
	sum := sha256.New()
	now.Walk(".", func(dir string, n *scan.Node) {
		if !n.IsDir() {
			_, _ = fmt.Fprintln(sum, dir, n.Name, n.Stat)
		}
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
