package mirror

import (
	"encoding/binary"
	"hash/fnv"
	"path"

	"devtask/internal/scan"
)

// fingerprinter computes Output.Seen from a checkout's manifest.
type fingerprinter struct {
	classifier
	checkout *scan.Node
	packages map[string]uint64
}

func newFingerprinter(listing *Listing) *fingerprinter {
	return &fingerprinter{
		classifier: classifier{root: listing.Root}, checkout: listing.top, packages: map[string]uint64{},
	}
}

// fingerprint changes when the user changes a file that goes with an output: one of its companions, any file of
// its package directory, or its build directory by replacing it.
func (f *fingerprinter) fingerprint(file Output) (sum uint64) {
	switch file.Kind {
	case Installed:
		if _, isKnown := f.packages[file.Root]; !isKnown {
			in := scope{kind: Installed, inPackages: true}
			f.packages[file.Root] = f.digest(location{path: file.Root, in: in}, f.checkout.Find(file.Root))
		}
		return f.packages[file.Root]
	case Built:
		return statOf(f.checkout.Find(file.Root)).Inode
	case Plain, Metadata:
	}
	dir := f.checkout
	if parent := path.Dir(file.Path); parent != "." {
		dir = dir.Find(parent)
	}
	if file.IsDeleted() || isData(file.Now) {
		for _, companion := range Companions(childrenOf(dir), path.Base(file.Path)) {
			sum += hashEntry(companion.Name, companion.Stat, companion.Inode)
		}
	}
	return sum
}

// digest hashes the identities of the files below a directory, apart from caches.
func (f *fingerprinter) digest(at location, dir *scan.Node) (sum uint64) {
	if isFolded(dir) {
		return foldOf(dir).digest
	}
	for i := range childrenOf(dir) {
		child := &dir.Children[i]
		if !hasChildren(child) {
			stat := child.Stat
			if at.in.inPackages {
				stat.CTime = 0 // pnpm's files are hard links, which every other install changes
			}
			sum += hashEntry(child.Name, stat, stat.Inode)
			continue
		}
		inner := at.child(child.Name)
		if inner.in = f.enter(at.in, inner.path, child); !inner.in.build.IsCache {
			if below := f.digest(inner, child); below != 0 {
				sum += hashEntry(child.Name, scan.Stat{}, below)
			}
		}
	}
	return sum
}

// hashEntry hashes one entry of a directory. The id of a file is its inode, and that of a directory is its digest.
// Layers store the result, so the formula must not change.
func hashEntry(name string, stat scan.Stat, id uint64) uint64 {
	var buffer [40]byte
	fields := buffer[:0]
	for _, field := range []int64{int64(stat.Mode), stat.Size, stat.MTime, stat.CTime, int64(id)} {
		fields = binary.LittleEndian.AppendUint64(fields, uint64(field))
	}
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(name))
	_, _ = sum.Write(fields)
	return sum.Sum64()
}
