package scan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"devtask/internal/disk"
)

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
	data := n.encode(make([]byte, 0, n.encodedSize()+crc32.Size))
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

func (n *Node) encodedSize() int {
	size := nodeSize + len(n.Name)
	for i := range n.Children {
		size += n.Children[i].encodedSize()
	}
	return size
}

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
