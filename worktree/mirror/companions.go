package mirror

import (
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
