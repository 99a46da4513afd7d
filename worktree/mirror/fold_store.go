package mirror

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// fold stands for all that is in a folded directory. It is that directory's only child, has no name, and is of a
// type that is never copied, so that a walk passes it like an unchanged file.
type fold struct {
	sum scan.Sum
	// offset is where the foldStore has the directory's children.
	offset int64
	// newest is the latest modification time below the directory, and digest is the fingerprinter's. Both are zero
	// for the tree's side.
	newest int64
	digest uint64
	holds  contents
}

// contents says which kinds of file are in a fold, for the walks that look for them.
type contents uint32

const (
	aLink contents = 1 << iota
	aSecret
	aBuildState
)

func (f fold) children() []scan.Node {
	return []scan.Node{{Stat: scan.Stat{
		Mode: unix.S_IFIFO | uint32(f.holds), Size: f.offset, MTime: f.newest, CTime: int64(f.digest),
		Inode: uint64(f.sum),
	}}}
}

func isFolded(dir *scan.Node) bool {
	return dir != nil && len(dir.Children) == 1 && dir.Children[0].Name == ""
}

// foldOf is the zero fold for a directory that is not folded.
func foldOf(dir *scan.Node) fold {
	if !isFolded(dir) {
		return fold{}
	}
	s := dir.Children[0].Stat
	return fold{
		sum: scan.Sum(s.Inode), offset: s.Size, newest: s.MTime, digest: uint64(s.CTime),
		holds: contents(s.Mode &^ unix.S_IFMT),
	}
}

// foldStore is a file with a record for each folded directory. It only grows, until no manifest refers to it.
type foldStore struct {
	path string
	// size is how much of the file is in use, and pending are the records that will follow.
	size    int64
	pending []byte

	mu sync.Mutex
	// err is set once a record could not be read. From then on the manifests lack files.
	err error
}

// A record starts with the length of its body and a checksum, which also covers the fold's sum.
const recordHeader = 8

func checksum(body []byte, sum scan.Sum) uint32 {
	return crc32.Update(uint32(sum), crc32.IEEETable, body)
}

// add returns the children of a folded directory, given the real ones.
func (s *foldStore) add(f fold, children []scan.Node) []scan.Node {
	start := len(s.pending)
	f.offset = s.size + int64(start)
	s.pending = appendNodes(append(s.pending, make([]byte, recordHeader)...), children)
	header, body := s.pending[start:], s.pending[start+recordHeader:]
	binary.LittleEndian.PutUint32(header, uint32(len(body)))
	binary.LittleEndian.PutUint32(header[4:], checksum(body, f.sum))
	return f.children()
}

func (s *foldStore) flush() error {
	data, offset := s.pending, s.size
	s.pending, s.size = nil, s.size+int64(len(data))
	if offset == 0 {
		return disk.Write(s.path, data)
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, offset)
	return errors.Join(err, file.Close())
}

func (s *foldStore) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// childrenOf returns the real children of a directory, whose subdirectories may be folded in turn.
func (s *foldStore) childrenOf(dir *scan.Node) []scan.Node {
	if !isFolded(dir) {
		return childrenOf(dir)
	}
	children, isIntact := s.read(foldOf(dir))
	if !isIntact {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = fmt.Errorf("%s is damaged", s.path)
	}
	return children
}

func (s *foldStore) read(f fold) (_ []scan.Node, isIntact bool) {
	file, err := openToRead(s.path)
	if err != nil {
		return nil, false
	}
	defer file.close()
	var header [recordHeader]byte
	n, _ := unix.Pread(file.fd, header[:], f.offset)
	length := int64(binary.LittleEndian.Uint32(header[:]))
	if n != recordHeader || length == 0 || length > s.size {
		return nil, false
	}
	body := make([]byte, length)
	n, _ = unix.Pread(file.fd, body, f.offset+recordHeader)
	if n != len(body) || checksum(body, f.sum) != binary.LittleEndian.Uint32(header[4:]) {
		return nil, false
	}
	r := recordReader{rest: body}
	if children := r.nodes(); !r.isCutShort {
		return children, true
	}
	return nil, false
}

// unfold gives directories their real children. The manifests that share one of the nodes still mean the same.
func (s *foldStore) unfold(dirs ...*scan.Node) {
	for _, dir := range dirs {
		if isFolded(dir) {
			dir.Children = s.childrenOf(dir)
		}
	}
}

// unfoldPath unfolds the directories at a path and on the way to it.
func (s *foldStore) unfoldPath(rel string, manifests ...*scan.Node) {
	for _, dir := range manifests {
		for name := range strings.SplitSeq(rel, "/") {
			dir = dir.Child(name)
			s.unfold(dir)
		}
	}
}

// unfoldWhere unfolds the directories at or below one whose folds match.
func (s *foldStore) unfoldWhere(dir *scan.Node, matches func(fold) bool) {
	if isFolded(dir) && matches(foldOf(dir)) {
		s.unfold(dir)
	}
	for i := range childrenOf(dir) {
		if child := &dir.Children[i]; len(child.Children) > 0 {
			s.unfoldWhere(child, matches)
		}
	}
}

func appendNodes(data []byte, nodes []scan.Node) []byte {
	data = binary.AppendVarint(data, int64(len(nodes)))
	for i := range nodes {
		n := &nodes[i]
		for _, field := range [...]int64{int64(n.Mode), n.Size, n.MTime, n.CTime, int64(n.Inode), int64(len(n.Name))} {
			data = binary.AppendVarint(data, field)
		}
		data = appendNodes(append(data, n.Name...), n.Children)
	}
	return data
}

type recordReader struct {
	rest       []byte
	isCutShort bool
}

func (r *recordReader) number() int64 {
	value, n := binary.Varint(r.rest)
	r.rest, r.isCutShort = r.rest[max(n, 0):], r.isCutShort || n <= 0
	return value
}

// length reads a number of things that take at least a byte each.
func (r *recordReader) length() int64 {
	n := r.number()
	if n < 0 || n > int64(len(r.rest)) || r.isCutShort {
		r.isCutShort = true
		return 0
	}
	return n
}

func (r *recordReader) nodes() []scan.Node {
	count := r.length()
	if count == 0 {
		return nil
	}
	nodes := make([]scan.Node, count)
	for i := range nodes {
		n := &nodes[i]
		n.Mode, n.Size, n.MTime, n.CTime = uint32(r.number()), r.number(), r.number(), r.number()
		n.Inode = uint64(r.number())
		length := r.length()
		n.Name, r.rest = string(r.rest[:length]), r.rest[length:]
		n.Children = r.nodes()
	}
	return nodes
}
