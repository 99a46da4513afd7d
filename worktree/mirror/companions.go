package mirror

import (
	"encoding/binary"
	"hash/fnv"
	"path"
	"slices"
	"strings"

	"devtask/internal/scan"
)

// separators come between the name of a file and the suffix of a companion, as in dev.db-wal.
const separators = ".-"

func isSeparator(b byte) bool { return strings.IndexByte(separators, b) >= 0 }

// withoutSuffix is the path up to its last separator, and empty if it has none.
func withoutSuffix(rel string) string { return rel[:max(0, strings.LastIndexAny(rel, separators))] }

func isData(stat scan.Stat) bool { return stat.IsRegular() && !isExecutable(stat) }

// Companions lists the files of a directory that must be of the same version as the named one, as dev.db and
// dev.db-wal must: those whose names start with its name, or with that of a file which its name starts with. A
// program has none.
func Companions(dir []scan.Node, name string) (companions []scan.Node) {
	if i, found := indexOf(dir, name); found && !isData(dir[i].Stat) {
		return nil
	}
	stem := name
	for end := 1; end < len(name) && stem == name; end++ {
		if isSeparator(name[end]) {
			if i, found := indexOf(dir, name[:end]); found && isData(dir[i].Stat) {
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
		if file.Name != name && isData(file.Stat) && (rest == "" || isSeparator(rest[0])) {
			companions = append(companions, file)
		}
	}
	return companions
}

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

// resolveCompanions finds each data file of a whose name is that of a data file of b plus a suffix, as db-wal and
// db. It adds the one from the run that began earlier to the paths that its layer loses.
func resolveCompanions(a, b *Layer, lostByA, lostByB scan.Set) {
	isPlainData := func(file Output) bool { return file.Kind == Plain && isData(file.Now) }
	for _, file := range a.Files {
		stem := b.find(withoutSuffix(file.Path))
		switch {
		case stem == nil || !isPlainData(file) || !isPlainData(*stem):
		case stem.Began > file.Began:
			lostByA[file.Path] = true
		default:
			lostByB[stem.Path] = true
		}
	}
}

// removePaths takes the paths that another run has won out of a layer. With companions, the rest of their package
// directories goes too, and so does each file whose name is one of them plus a suffix. Unlike [Companions], that
// includes programs and deletions, and never the file with the shorter name.
func (l *Layer) removePaths(paths scan.Set, withCompanions bool) {
	packages, stems := scan.Set{}, scan.Set{}
	for _, file := range l.Files {
		if withCompanions && paths[file.Path] && !file.Now.IsDir() {
			packages[file.Root] = packages[file.Root] || file.Kind == Installed
			stems[file.Path] = true
		}
	}
	l.Files = slices.DeleteFunc(l.Files, func(file Output) bool {
		return paths[file.Path] || stems[withoutSuffix(file.Path)] || file.Kind == Installed && packages[file.Root]
	})
}
