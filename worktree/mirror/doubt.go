package mirror

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/scan"
)

// New times cannot keep every order. A run rewrites an ignored input, so a file that the
// user had built from it is out of date. Then an old file is brought in, which must be
// newer than the input and older than the built file. Only the tool knows which of the
// three depends on which, so the mirror notes the pairs whose order it has turned round.

const (
	doubtsName = "mirror-doubts"
	// mostDoubts bounds the list, and mostProducts the part of it that one input has.
	mostDoubts   = 1000
	mostProducts = 20
)

// Doubt is a file of the user's that now looks newer than an input which a run rewrote.
type Doubt struct {
	Input   version `json:"input"`
	Product version `json:"product"`
}

// version is a file as it was at one moment.
type version struct {
	Path  string `json:"path"`
	Inode uint64 `json:"inode"`
	Time  int64  `json:"time"`
}

func (m *Mirror) versionOf(path string) version {
	now := scan.Lstat(filepath.Join(m.tree, path))
	return version{Path: path, Inode: now.Inode, Time: now.MTime}
}

// Doubts lists those that still stand: no run has made either file again.
func (m *Mirror) Doubts() []Doubt {
	var doubts []Doubt
	if data, err := os.ReadFile(filepath.Join(m.state, doubtsName)); err == nil {
		_ = json.Unmarshal(data, &doubts) // it is written whole, or not at all
	}
	return slices.DeleteFunc(doubts, func(d Doubt) bool {
		return m.versionOf(d.Input.Path) != d.Input || m.versionOf(d.Product.Path) != d.Product
	})
}

// noteDoubts is called when files that an earlier run had brought in have got new times.
func (m *Mirror) noteDoubts(moved []dated) error {
	if len(moved) == 0 {
		return nil
	}
	slices.SortFunc(moved, func(a, b dated) int { return cmp.Compare(a.original, b.original) })
	doubts := m.Doubts()
	var visit func(dir string, source, copies *scan.Node)
	visit = func(dir string, source, copies *scan.Node) {
		for i := range min(len(source.Children), len(copies.Children)) {
			original, node := &source.Children[i], &copies.Children[i]
			path := scan.Join(dir, node.Name)
			if node.IsDir() && !isBuild(node) && !ecosystem.IsInstalled(filepath.Join(m.tree, path)) {
				visit(path, original, node)
			}
			// Whatever the user built from a file is no older than it.
			first, _ := slices.BinarySearchFunc(moved, original.MTime, func(f dated, time int64) int {
				return cmp.Compare(f.original, time)
			})
			if !node.IsRegular() || first == len(moved) || len(doubts) >= mostDoubts {
				continue
			}
			input := m.versionOf(path)
			if input.Time == 0 || input.Time == node.MTime {
				continue
			}
			for _, product := range moved[first:min(len(moved), first+mostProducts)] {
				doubts = append(doubts, Doubt{Input: input, Product: m.versionOf(product.path)})
			}
		}
	}
	visit(".", m.source, m.copies)
	if len(doubts) == 0 {
		return nil
	}
	data, err := json.Marshal(doubts)
	if err != nil {
		return err
	}
	return disk.Write(filepath.Join(m.state, doubtsName), data)
}
