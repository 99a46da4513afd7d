package apply

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/scan"
	"devtask/task/record"
)

// SummarizePaths lists paths for a message, the shallowest first, up to a limit. A directory replaces more
// than a few of them if, under each of the roots, it holds only files that are in own.
func SummarizePaths(paths []string, own scan.Set, roots ...string) []string {
	const few = 3
	below := map[string]int{}
	for _, name := range paths {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			below[dir]++
		}
	}
	dirs := ownDirs{own: own, roots: roots, known: scan.Set{}}
	var names []string
	for _, name := range paths {
		most := few
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if below[dir] <= most {
				continue
			}
			if !dirs.has(dir) {
				break
			}
			name, most = dir+"/", below[dir]
		}
		names = append(names, name)
	}
	depth := func(name string) int { return strings.Count(strings.TrimSuffix(name, "/"), "/") }
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) })
	names = slices.Compact(names)
	return names[:min(len(names), record.MostNamed)]
}

// ownDirs finds the directories that hold only files in own.
type ownDirs struct {
	own, known scan.Set
	roots      []string
}

func (f ownDirs) has(dir string) bool {
	isOwn, known := f.known[dir]
	if !known {
		isOwn = !slices.ContainsFunc(f.roots, func(root string) bool { return f.holdsOthers(root, dir) })
		f.known[dir] = isOwn
	}
	return isOwn
}

func (f ownDirs) holdsOthers(root, dir string) bool {
	entries, err := os.ReadDir(filepath.Join(root, dir))
	if err != nil {
		return !os.IsNotExist(err)
	}
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		name := path.Join(dir, entry.Name())
		return !f.own[name] && (!entry.IsDir() || !f.has(name))
	})
}
