package scan

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Sum is a digest of a directory: its mode and modification time, the names in it, the identity of each file, and
// the Sum of each subdirectory. Two equal sums mean that a scan would find the same files.
type Sum uint64

// UnknownSum is equal to no directory's.
const UnknownSum Sum = 0

// Sums has the Sum of a directory under the name ".", and those of its subdirectories under theirs. One that is
// not watched is missing.
type Sums map[string]Sum

// Trust says in which directories a Journal's word is taken.
type Trust bool

const (
	// WithoutHardLinks leaves out those with a hard-linked file, since no event reports a write through another link.
	WithoutHardLinks Trust = false
	// WithHardLinks is for installed packages, which pnpm and uv link from their stores. It takes such directories
	// in where they are many.
	WithHardLinks Trust = true
)

// Journal knows the sums of the directories that it watches. It only saves time: a directory whose sum is unknown,
// or is not that of a manifest, is read from the disk. A nil Journal knows nothing. It is safe for concurrent use.
type Journal interface {
	// Sums describes a directory of root as it is now. Root is known by its inode, so it may have been renamed.
	Sums(root, dir string, trust Trust) Sums
	// Watch adds directories of root, each after its parent. It does not wait until their sums are known. Files is
	// the size of the tree, since a small one is not worth it.
	Watch(root string, dirs []string, files int)
}

// OwnSum is the part of a directory's Sum that does not depend on what is in its subdirectories.
func (n *Node) OwnSum() Sum {
	var digest xxhash.Digest
	digest.Reset()
	var buffer [512]byte
	data := appendFields(buffer[:0], int64(n.Mode), n.MTime)
	for i := range n.Children {
		child := &n.Children[i]
		data = append(append(data, child.Name...), 0)
		if child.IsDir() {
			data = appendFields(data, 0)
		} else {
			data = appendFields(data, int64(child.Mode), child.Size, child.MTime, child.CTime, int64(child.Inode))
		}
		if len(data) > len(buffer)/2 {
			_, _ = digest.Write(data)
			data = data[:0]
		}
	}
	_, _ = digest.Write(data)
	return Sum(digest.Sum64())
}

func appendFields(data []byte, fields ...int64) []byte {
	for _, field := range fields {
		data = binary.LittleEndian.AppendUint64(data, uint64(field))
	}
	return data
}

// With adds the Sum of a subdirectory to an OwnSum. The order does not matter.
func (s Sum) With(name string, subdir Sum) Sum {
	var buffer [64]byte
	return s + Sum(xxhash.Sum64(append(appendFields(buffer[:0], int64(subdir)), name...)))
}

// sumsBelow computes the Sum of each directory of a manifest, and returns that of n.
func (n *Node) sumsBelow(sums map[*Node]Sum) Sum {
	sum := n.OwnSum()
	for i := range n.Children {
		if child := &n.Children[i]; child.IsDir() {
			sum = sum.With(child.Name, child.sumsBelow(sums))
		}
	}
	sums[n] = sum
	return sum
}

func hasSubdirs(n *Node) bool {
	return slices.ContainsFunc(n.Children, func(child Node) bool { return child.IsDir() })
}

// Watch has a journal watch those directories of a manifest for which isWanted is true, and of whose parents it
// is. IsWanted may be nil. Its cost follows what the journal does not know yet.
func Watch(journal Journal, root string, manifest *Node, isWanted func(dir string, n *Node) bool) {
	if journal == nil {
		return
	}
	var missing []string
	var visit func(dir string, n *Node, isWatched bool)
	visit = func(dir string, n *Node, isWatched bool) {
		var sums Sums
		if isWatched && (dir == "." || hasSubdirs(n)) {
			sums = journal.Sums(root, dir, WithHardLinks)
			isWatched = len(sums) > 0
		}
		if !isWatched {
			missing = append(missing, dir)
		}
		for i := range n.Children {
			// A manifest of ignored files has the zero Stat for a directory that only leads to some.
			child := &n.Children[i]
			if !child.IsDir() && child.Mode != 0 {
				continue
			}
			sum, isListed := sums[child.Name]
			if rel := Join(dir, child.Name); sum == UnknownSum && (isWanted == nil || isWanted(rel, child)) {
				visit(rel, child, isListed)
			}
		}
	}
	visit(".", manifest, true)
	if len(missing) > 0 {
		journal.Watch(root, missing, manifest.Count())
	}
}
