// Package scan finds what changed in a folder without asking git, whose own
// scan can be blinded by index flags, settings and second-long timestamps.
//
// A manifest holds the identity of every file. No write leaves it intact,
// because no process can set a file's change time.
package scan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
)

// Stat is the identity of a file at one moment.
type Stat struct {
	Mode               uint32
	Size, MTime, CTime int64
	Inode              uint64
}

func statOf(s *unix.Stat_t) Stat {
	mode := uint32(s.Mode) //nolint:unconvert // 16 bits on macOS
	return Stat{Mode: mode, Size: s.Size, MTime: s.Mtim.Nano(), CTime: s.Ctim.Nano(), Inode: s.Ino}
}

// Lstat returns the identity of path, or the zero Stat if nothing is there.
func Lstat(path string) Stat {
	var s unix.Stat_t
	if unix.Lstat(path, &s) != nil {
		return Stat{}
	}
	return statOf(&s)
}

// IsDir reports whether it is a folder.
func (s Stat) IsDir() bool { return s.Mode&unix.S_IFMT == unix.S_IFDIR }

// IsRegular reports whether it is a plain file.
func (s Stat) IsRegular() bool { return s.Mode&unix.S_IFMT == unix.S_IFREG }

// Storable reports whether git can hold it: a plain file or a symlink.
func (s Stat) Storable() bool { return s.IsRegular() || s.Mode&unix.S_IFMT == unix.S_IFLNK }

// Node is a file or folder in a manifest. Children are sorted by name.
type Node struct {
	Name string
	Stat
	Children []Node
}

// Save writes the manifest, and returns once the file system's clock has moved
// past every time in it, so that any later write shows.
func (n *Node) Save(path string) error {
	if err := n.Write(path); err != nil {
		return err
	}
	_, err := After(path, Moment(n.LastChange()))
	return err
}

// Write is Save without the wait, for nodes that no later scan is compared with.
func (n *Node) Write(path string) error {
	data := n.encode(make([]byte, 0, 1<<16))
	return disk.Write(path, binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

// LastChange is the latest change time at or below a node.
func (n *Node) LastChange() int64 {
	newest := n.CTime
	for i := range n.Children {
		newest = max(newest, n.Children[i].LastChange())
	}
	return newest
}

const (
	fieldsPerNode = 7
	// nodeSize is the room that a node takes before its name.
	nodeSize = 8 * fieldsPerNode
)

func (n *Node) encode(data []byte) []byte {
	for _, field := range [fieldsPerNode]uint64{
		uint64(n.Mode), uint64(n.Size), uint64(n.MTime), uint64(n.CTime), n.Inode,
		uint64(len(n.Name)), uint64(len(n.Children)),
	} {
		data = binary.LittleEndian.AppendUint64(data, field)
	}
	data = append(data, n.Name...)
	for i := range n.Children {
		data = n.Children[i].encode(data)
	}
	return data
}

var errDamaged = errors.New("is damaged")

// Load reads a manifest that Save wrote.
func Load(path string) (*Node, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	end := len(data) - crc32.Size
	if end <= 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, fmt.Errorf("%s %w", path, errDamaged)
	}
	root := new(Node)
	if _, ok := root.decode(data[:end]); !ok {
		return nil, fmt.Errorf("%s %w", path, errDamaged)
	}
	return root, nil
}

// decode reads one node and all below it. It fails if a length leads past the end.
func (n *Node) decode(data []byte) (rest []byte, ok bool) {
	if len(data) < nodeSize {
		return nil, false
	}
	field := func(i int) uint64 { return binary.LittleEndian.Uint64(data[8*i:]) }
	n.Stat = Stat{
		Mode: uint32(field(0)), Size: int64(field(1)), MTime: int64(field(2)), CTime: int64(field(3)), Inode: field(4),
	}
	nameLength, children := field(5), field(6)
	rest = data[nodeSize:]
	if nameLength > uint64(len(rest)) || children > uint64(len(rest)/nodeSize) {
		return nil, false
	}
	n.Name = string(rest[:nameLength])
	rest = rest[nameLength:]
	if children > 0 {
		n.Children = make([]Node, children)
	}
	for i := range n.Children {
		rest, ok = n.Children[i].decode(rest)
		if !ok {
			return nil, false
		}
	}
	return rest, true
}

// Insert adds a path with an identity that nothing on disk can have.
func (n *Node) Insert(rel string, isDir bool) {
	name, rest, nested := strings.Cut(rel, "/")
	i, found := slices.BinarySearchFunc(n.Children, name, byName)
	if !found {
		child := Node{Name: name, Stat: Stat{Mode: unix.S_IFREG | 0o644, Size: -1}}
		if nested || isDir {
			child.Mode = unix.S_IFDIR | 0o755
		}
		n.Children = slices.Insert(n.Children, i, child)
	}
	if nested {
		n.Children[i].Insert(rest, isDir)
	}
}

func byName(n Node, name string) int { return strings.Compare(n.Name, name) }
