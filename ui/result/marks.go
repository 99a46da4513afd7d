package result

import (
	"fmt"
	"maps"
	"slices"

	"devtask/preserve/apply"
	"devtask/task/record"
	"devtask/ui/look"
)

// marks are the indexes of hunks by the path of their file. A file with none is marked whole.
type marks map[string][]int

func (m marks) toggleFile(file record.FileChange) {
	if m.hasWhole(file) {
		delete(m, file.Path)
	} else {
		m[file.Path] = nil
	}
}

func (m marks) toggleHunk(file record.FileChange, hunk int) {
	hunks := m[file.Path]
	if m.hasWhole(file) {
		for i := range file.Hunks {
			hunks = append(hunks, i)
		}
	}
	hunks = look.Toggled(hunks, hunk)
	switch {
	case !file.Divisible:
		m.toggleFile(file)
	case len(hunks) == 0:
		delete(m, file.Path)
	case len(hunks) == len(file.Hunks) && !file.Cut:
		m[file.Path] = nil
	default:
		m[file.Path] = hunks
	}
}

func (m marks) hasWhole(file record.FileChange) bool {
	hunks, has := m[file.Path]
	return has && len(hunks) == 0
}

func (m marks) hasHunk(file record.FileChange, hunk int) bool {
	return m.hasWhole(file) || slices.Contains(m[file.Path], hunk)
}

func (m marks) paths() []string { return slices.Sorted(maps.Keys(m)) }

// described names the marked files, and counts the hunks of one that is marked in part.
func (m marks) described(files []record.FileChange) (names []string) {
	for _, file := range files {
		if hunks, has := m[file.Path]; len(hunks) > 0 {
			names = append(names, fmt.Sprintf("%s (%d of %d hunks)", file.Path, len(hunks), len(file.Hunks)))
		} else if has {
			names = append(names, file.Path)
		}
	}
	return names
}

// selection is the whole result if nothing is marked.
func (m marks) selection() (s apply.Selection) {
	for _, path := range m.paths() {
		if len(m[path]) == 0 {
			s.Files = append(s.Files, path)
			continue
		}
		if s.Hunks == nil {
			s.Hunks = map[string][]int{}
		}
		s.Hunks[path] = m[path]
	}
	return s
}
