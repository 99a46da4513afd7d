package scan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"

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
	return disk.Replace(path, n.Encode)
}

// Encode writes what Decode reads.
func (n *Node) Encode(to io.Writer) error {
	e := encoder{to: to, data: make([]byte, 0, 2*encoderBuffer)}
	e.add(n)
	e.flush()
	e.data = binary.LittleEndian.AppendUint32(e.data, e.checksum)
	e.flush()
	return e.err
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

// encoderBuffer is how much is written at a time. Memory for a whole manifest would cost more than the writes.
const encoderBuffer = 32 << 10

type encoder struct {
	to       io.Writer
	data     []byte
	checksum uint32
	err      error
}

func (e *encoder) add(n *Node) {
	e.data = appendFields(e.data,
		int64(n.Mode), n.Size, n.MTime, n.CTime, int64(n.Inode), int64(len(n.Name)), int64(len(n.Children)))
	if e.data = append(e.data, n.Name...); len(e.data) > encoderBuffer {
		e.flush()
	}
	for i := range n.Children {
		e.add(&n.Children[i])
	}
}

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = e.to.Write(e.data)
	}
	e.data, e.checksum = e.data[:0], crc32.Update(e.checksum, crc32.IEEETable, e.data)
}

var errDamaged = errors.New("the manifest is damaged")

// Load reads a manifest that Save wrote.
func Load(path string) (*Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	root, err := Decode(file, Lstat(path).Size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return root, nil
}

// Decode reads a manifest up to the end of its source, which is at most so many bytes away.
func Decode(from io.Reader, size int64) (*Node, error) {
	d := decoder{from: from, nodesLeft: uint64(size) / nodeSize, buffer: make([]byte, 2*encoderBuffer)}
	root := new(Node)
	if !d.read(root) {
		return nil, errDamaged
	}
	// Data that ends in its own CRC-32 always has this one.
	const residue = 0x2144df1c
	if d.take(crc32.Size) == nil || d.take(1) != nil || d.checksum != residue {
		return nil, errDamaged
	}
	return root, nil
}

type decoder struct {
	from io.Reader
	// data is the part of buffer that has not been taken yet.
	buffer, data []byte
	checksum     uint32
	// nodesLeft bounds what a damaged count can allocate.
	nodesLeft uint64
	// Nodes and names are cut from larger blocks, in place of one allocation each.
	nodes []Node
	names strings.Builder
}

// take returns the next bytes, which are valid until the next call, or nil if there are too few.
func (d *decoder) take(count uint64) []byte {
	if uint64(len(d.data)) < count {
		kept := copy(d.buffer, d.data)
		n, _ := io.ReadFull(d.from, d.buffer[kept:]) // a short read shows below
		d.data, d.checksum = d.buffer[:kept+n], crc32.Update(d.checksum, crc32.IEEETable, d.buffer[kept:kept+n])
	}
	if uint64(len(d.data)) < count {
		return nil
	}
	taken := d.data[:count]
	d.data = d.data[count:]
	return taken
}

// read reads one node and all below it. It fails if a length leads past the end.
func (d *decoder) read(n *Node) (ok bool) {
	fields := d.take(nodeSize)
	if fields == nil {
		return false
	}
	field := func(i int) uint64 { return binary.LittleEndian.Uint64(fields[8*i:]) }
	n.Stat = Stat{
		Mode: uint32(field(0)), Size: int64(field(1)), MTime: int64(field(2)), CTime: int64(field(3)), Inode: field(4),
	}
	children := field(6)
	name := d.take(field(5))
	if name == nil || children > d.nodesLeft {
		return false
	}
	n.Name, n.Children = d.keep(name), d.allocate(children)
	for i := range n.Children {
		if !d.read(&n.Children[i]) {
			return false
		}
	}
	return true
}

func (d *decoder) keep(name []byte) string {
	const block = 4 << 10
	if d.names.Cap()-d.names.Len() < len(name) {
		d.names = strings.Builder{}
		d.names.Grow(block)
	}
	start := d.names.Len()
	d.names.Write(name)
	return d.names.String()[start:]
}

func (d *decoder) allocate(count uint64) []Node {
	const block = 1024
	if count == 0 {
		return nil
	}
	if uint64(len(d.nodes)) < count {
		d.nodes = make([]Node, max(count, min(block, d.nodesLeft)))
	}
	nodes := d.nodes[:count:count]
	d.nodes, d.nodesLeft = d.nodes[count:], d.nodesLeft-count
	return nodes
}
