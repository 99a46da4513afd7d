package mirror

import (
	"encoding/binary"
	"hash/fnv"
	"path"
	"strings"

	"devtask/internal/scan"
)

// Companions lists the files of a directory that must be of one version with the named one:
// those that start with its name, or with that of a file which it starts with. A program has none.
func Companions(dir []scan.Node, name string) (companions []scan.Node) {
	isData := func(n scan.Node) bool { return n.IsRegular() && n.Mode&0o111 == 0 }
	if i, found := indexOf(dir, name); found && !isData(dir[i]) {
		return nil
	}
	stem := name
	for end := 1; end < len(name) && stem == name; end++ {
		if isSeparator(name[end]) {
			if i, found := indexOf(dir, name[:end]); found && isData(dir[i]) {
				stem = name[:end]
			}
		}
	}
	first, _ := indexOf(dir, stem)
	for _, file := range dir[first:] {
		rest, starts := strings.CutPrefix(file.Name, stem)
		if !starts {
			break
		}
		if file.Name != name && isData(file) && (rest == "" || isSeparator(rest[0])) {
			companions = append(companions, file)
		}
	}
	return companions
}

func isSeparator(b byte) bool { return b == '.' || b == '-' }

// fingerprinter computes Output.Seen from a checkout's manifest.
type fingerprinter struct {
	classifier
	checkout *scan.Node
	packages map[string]uint64
}

func newFingerprinter(listing *Listing) *fingerprinter {
	return &fingerprinter{classifier: classifier{root: listing.Root}, checkout: listing.top, packages: map[string]uint64{}}
}

func (o *fingerprinter) fingerprint(file Output) (sum uint64) {
	switch file.Kind {
	case Installed:
		if _, isKnown := o.packages[file.Root]; !isKnown {
			in := scope{kind: Installed, inPackages: true}
			o.packages[file.Root] = o.digest(location{path: file.Root, in: in}, o.checkout.Find(file.Root))
		}
		return o.packages[file.Root]
	case Built:
		return statOf(o.checkout.Find(file.Root)).Inode
	case Plain, Metadata:
	}
	dir := o.checkout
	if parent := path.Dir(file.Path); parent != "." {
		dir = dir.Find(parent)
	}
	if isData := file.IsDeleted() || file.Now.IsRegular() && file.Now.Mode&0o111 == 0; isData {
		for _, companion := range Companions(childrenOf(dir), path.Base(file.Path)) {
			sum += digestOf(companion.Name, companion.Stat)
		}
	}
	return sum
}

// digest stands for the files in a directory, apart from caches.
func (o *fingerprinter) digest(at location, dir *scan.Node) (sum uint64) {
	for i := range childrenOf(dir) {
		child := &dir.Children[i]
		if !hasChildren(child) {
			stat := child.Stat
			if at.in.inPackages {
				stat.CTime = 0 // pnpm's files are hard links, which every other install changes
			}
			sum += digestOf(child.Name, stat)
			continue
		}
		inner := at.child(child.Name)
		if inner.in = o.enter(at.in, inner.path, child); !inner.in.build.IsCache {
			if below := o.digest(inner, child); below != 0 {
				sum += digestOf(child.Name, scan.Stat{Inode: below})
			}
		}
	}
	return sum
}

func digestOf(name string, stat scan.Stat) uint64 {
	var buffer [40]byte
	fields := buffer[:0]
	for _, field := range []int64{int64(stat.Mode), stat.Size, stat.MTime, stat.CTime, int64(stat.Inode)} {
		fields = binary.LittleEndian.AppendUint64(fields, uint64(field))
	}
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(name))
	_, _ = sum.Write(fields)
	return sum.Sum64()
}
