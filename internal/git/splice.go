package git

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"devtask/internal/text"
)

// Splice edits a tree at some paths. It reads and writes only the directories that lead to them, and no index.
type Splice struct {
	repo Repo
	from Tree
	top  *treeNode
	// sample is any id, for its length. It is empty while the tree is and always was.
	sample string
	// objects are the trees that are built and not yet stored.
	objects [][]byte
	// displaced is set once a file has taken the place of a directory, or the other way round.
	displaced bool
}

type treeNode struct {
	mode   Mode
	object string
	// children is nil for a directory that was not read. Edited is set while object is out of date.
	children map[string]*treeNode
	edited   bool
}

// Splice starts an edit of a tree. Its methods take only these paths.
func (r Repo) Splice(ctx context.Context, tree Tree, paths []string) (*Splice, error) {
	const fewDirs = 200 // each is an argument, which git compares with every entry
	args := []string{"-t", string(tree), "--", "."}
	if dirs := dirsAbove(paths); len(dirs) > fewDirs {
		args = []string{"-r", "-t", string(tree)}
	} else {
		for _, dir := range dirs {
			args = append(args, ":(literal)"+dir+"/")
		}
	}
	entries, err := r.lsTree(ctx, args...)
	s := &Splice{repo: r, from: tree, top: &treeNode{mode: ModeTree, edited: true}}
	dirs := map[string]*treeNode{"": s.top}
	for _, entry := range entries {
		node := &treeNode{mode: entry.Mode, object: entry.Object}
		if entry.Mode == ModeTree {
			dirs[entry.Path+"/"] = node
		}
		dir, name := path.Split(entry.Path)
		if dirs[dir] == nil {
			return nil, forbiddenPath(entry.Path)
		}
		dirs[dir].put(name, node)
		s.sample = entry.Object
	}
	return s, err
}

// dirsAbove lists the directories that lead to those of some paths which git allows.
func dirsAbove(paths []string) []string {
	dirs := map[string]bool{}
	for _, file := range paths {
		for dir := path.Dir(file); dir != "." && !dirs[dir] && isAllowed(dir, ModeTree); dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

func (n *treeNode) put(name string, child *treeNode) {
	if n.children == nil {
		n.children = map[string]*treeNode{}
	}
	n.children[name] = child
}

func (s *Splice) find(file string) *treeNode {
	node := s.top
	for name := range strings.SplitSeq(file, "/") {
		if node = node.children[name]; node == nil {
			break
		}
	}
	return node
}

// Entry is what the tree has at a path now. A directory counts as absent, as it does in an index.
func (s *Splice) Entry(file string) IndexEntry {
	node := s.find(file)
	if node == nil || node.mode == ModeTree {
		return IndexEntry{Path: file, Mode: ModeAbsent}
	}
	return IndexEntry{Path: file, Mode: node.mode, Object: node.object}
}

// Entries is Entry for each of some paths, sorted and without repeats.
func (s *Splice) Entries(paths []string) []IndexEntry {
	entries := make([]IndexEntry, 0, len(paths))
	for _, file := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		entries = append(entries, s.Entry(file))
	}
	return entries
}

// Since lists which of some earlier Entries have changed.
func (s *Splice) Since(earlier []IndexEntry) (changes []Change) {
	none := strings.Repeat("0", len(s.sample))
	for _, was := range earlier {
		if now := s.Entry(was.Path); now != was {
			changes = append(changes, Change{
				Path: was.Path, Old: was.Mode, New: now.Mode,
				Was: cmp.Or(was.Object, none), Object: cmp.Or(now.Object, none),
			})
		}
	}
	return changes
}

// Diff is Repo.Diff from the first tree to the stored one. First are the Entries of all paths, before any edit.
func (s *Splice) Diff(ctx context.Context, first []IndexEntry) ([]Change, error) {
	if s.displaced { // then other paths have changed too
		return s.repo.Diff(ctx, s.from, s.Tree())
	}
	return s.Since(first), nil
}

// Dirs lists the new side of the directories above some paths, as Tree or Store last built them.
func (s *Splice) Dirs(paths []string) (changes []Change) {
	for _, dir := range dirsAbove(paths) {
		if node := s.find(dir); node != nil && node.mode == ModeTree {
			changes = append(changes, Change{Path: dir, New: ModeTree, Object: node.object})
		}
	}
	return changes
}

// Set does to the tree what SetEntries does to an index, except that a name which git forbids is an error.
func (s *Splice) Set(entries []IndexEntry) error {
	for _, entry := range entries {
		was := s.Entry(entry.Path)
		switch {
		case was.Mode == entry.Mode && (was.Mode == ModeAbsent || was.Object == entry.Object):
		case entry.Mode == ModeAbsent:
			s.set(s.top, entry.Path, nil)
		case !isAllowed(entry.Path, entry.Mode) || entry.Mode == ModeTree || !Commit(entry.Object).IsID():
			return forbiddenPath(entry.Path)
		default:
			s.set(s.top, entry.Path, &treeNode{mode: entry.Mode, object: entry.Object})
			s.sample = entry.Object
		}
	}
	return nil
}

// set puts a file below a directory, in place of whatever is in its way. Nil removes it, with the directories
// that it leaves empty.
func (s *Splice) set(n *treeNode, file string, to *treeNode) {
	n.edited = true
	name, rest, isDeeper := strings.Cut(file, "/")
	dir := n.children[name]
	if dir != nil && (dir.mode == ModeTree) != isDeeper {
		dir, s.displaced = nil, true
	}
	if isDeeper {
		if dir == nil {
			dir = &treeNode{mode: ModeTree}
		}
		s.set(dir, rest, to)
		if len(dir.children) > 0 {
			to = dir
		}
	}
	if to == nil {
		delete(n.children, name)
	} else {
		n.put(name, to)
	}
}

func forbiddenPath(file string) error {
	return fmt.Errorf("git does not allow the path %s", text.Quote(file))
}

// isAllowed is git's rule for the paths of an index.
func isAllowed(file string, mode Mode) bool {
	if runtime.GOOS == "darwin" {
		file = strings.Map(func(r rune) rune { // HFS+ ignores these
			if r >= 0x200c && r <= 0x200f || r >= 0x202a && r <= 0x202e || r >= 0x206a && r <= 0x206f || r == 0xfeff {
				return -1
			}
			return r
		}, file)
	}
	is := func(name, special string) bool { return len(name) == len(special) && strings.EqualFold(name, special) }
	for name := range strings.SplitSeq(file, "/") {
		if name == "" || name == "." || name == ".." || is(name, ".git") ||
			mode == ModeSymlink && is(name, ".gitmodules") {
			return false
		}
	}
	return !strings.Contains(file, "\x00")
}

// Tree is the id of the tree as it is now, which the repository has only after Store.
func (s *Splice) Tree() Tree {
	if s.sample == "" {
		return s.from
	}
	s.build(s.top)
	return Tree(s.top.object)
}

func (s *Splice) build(dir *treeNode) {
	if !dir.edited {
		return
	}
	// Git sorts a directory as if its name ended in a slash.
	keys := make([]string, 0, len(dir.children))
	for name, child := range dir.children {
		if child.mode == ModeTree {
			s.build(child)
			name += "/"
		}
		keys = append(keys, name)
	}
	slices.Sort(keys)
	var content []byte
	for _, key := range keys {
		name := strings.TrimSuffix(key, "/")
		child := dir.children[name]
		content = append(content, strings.TrimPrefix(string(child.mode), "0")+" "+name+"\x00"...)
		content, _ = hex.AppendDecode(content, []byte(child.object)) // git gave it, or Set checked it
	}
	sum := hashLike(s.sample)
	_, _ = fmt.Fprintf(sum, "tree %d\x00%s", len(content), content)
	dir.object, dir.edited = hex.EncodeToString(sum.Sum(nil)), false
	s.objects = append(s.objects, content)
}

// Store writes the tree as it is now, and each earlier one that Tree has named.
func (s *Splice) Store(ctx context.Context) (Tree, error) {
	tree := s.Tree()
	if len(s.objects) == 0 {
		return tree, nil
	}
	_, err := s.repo.run(ctx, call{args: []string{"unpack-objects", "-q"}, input: packOfTrees(s.objects, s.sample)})
	s.objects = nil
	return tree, err
}

func packOfTrees(trees [][]byte, sample string) []byte {
	const treeType, more = 2 << 4, 0x80
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(trees))))
	deflate, _ := zlib.NewWriterLevel(pack, zlib.NoCompression) // the level is valid
	for _, tree := range trees {
		header := []byte{treeType | byte(len(tree)&0xf)}
		if rest := uint64(len(tree)) >> 4; rest > 0 {
			header = binary.AppendUvarint([]byte{header[0] | more}, rest)
		}
		pack.Write(header)
		deflate.Reset(pack)
		_, _ = deflate.Write(tree) // a buffer takes everything
		_ = deflate.Close()
	}
	sum := hashLike(sample)
	_, _ = sum.Write(pack.Bytes())
	return sum.Sum(pack.Bytes())
}

// TreeWith stores a tree with some entries replaced.
func (r Repo) TreeWith(ctx context.Context, tree Tree, entries []IndexEntry) (Tree, error) {
	if len(entries) == 0 {
		return tree, nil
	}
	s, err := r.Splice(ctx, tree, EntryPaths(entries))
	if err == nil {
		err = s.Set(entries)
	}
	if err != nil {
		return tree, err
	}
	return s.Store(ctx)
}

// EntryPaths lists the paths of entries.
func EntryPaths(entries []IndexEntry) []string {
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	return paths
}
