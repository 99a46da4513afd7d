package mirror

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/scan"
)

// What runs write in build directories stays in their worktree. The cache has a list of it
// for each worktree, from which the others copy what is later than their own.

type buildList struct {
	// The files are in Tree while a run has it, and else in Parked.
	Tree, Parked string
	Builds       map[string]*build
	// Builders has when each task last wrote to them, by its key.
	Builders map[string]int64
}

// build is what runs have written in one build directory.
type build struct {
	Folder ecosystem.BuildFolder
	Files  []Output
}

// imported says how far a worktree has gone through another's list.
type imported struct {
	List  scan.Stat
	Until int64
}

func (c Cache) buildListOf(tree string) string {
	return filepath.Join(c.dir, buildsName, fmt.Sprintf("%x", sha256.Sum256([]byte(tree)))[:16])
}

func (m *Mirror) publishBuilds(written map[string]*build, o *observer, parked string) error {
	if len(written) == 0 {
		return nil
	}
	file := m.run.Cache.buildListOf(m.tree)
	list := buildList{Builds: map[string]*build{}, Builders: map[string]int64{}}
	_ = loadGob(file, &list) // there is none before the first build
	list.Tree, list.Parked = m.tree, parked
	list.Builders[m.run.Key] = m.run.Began
	for root, b := range written {
		for i := range b.Files {
			b.Files[i].Seen = o.seen(b.Files[i])
		}
		if earlier := list.Builds[root]; earlier != nil {
			// A deletion is listed once, or the list would only grow.
			b.Files = append(b.Files, slices.DeleteFunc(earlier.Files, Output.IsDeleted)...)
		}
		b.Files = SortOutputs(b.Files)
		list.Builds[root] = b
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return storeGob(file, list)
}

// lastBuildBesides is when another task than the one with a key last wrote to a build directory.
func (c Cache) lastBuildBesides(key string) (last int64) {
	for _, entry := range disk.List(filepath.Join(c.dir, buildsName)) {
		var list struct{ Builders map[string]int64 }
		_ = loadGob(filepath.Join(c.dir, buildsName, entry.Name()), &list) // what cannot be read was not imported
		for builder, when := range list.Builders {
			if builder != key {
				last = max(last, when)
			}
		}
	}
	return last
}

// writtenAt is when a run wrote or deleted a file, as near as is known.
func writtenAt(file Output) int64 { return max(file.Now.CTime, file.Began) }

// foreignFile is a file of a build directory in another worktree.
type foreignFile struct {
	Output
	in   scope
	list *buildList
}

// laterBuilds finds what runs in other worktrees have built since this one last looked.
func (m *Mirror) laterBuilds(o *observer, tracked *scan.Node) map[string]foreignFile {
	latest := map[string]foreignFile{}
	dir := filepath.Join(m.run.Cache.dir, buildsName)
	for _, entry := range disk.List(dir) {
		file, list := filepath.Join(dir, entry.Name()), &buildList{}
		was := m.notes.Imported[entry.Name()]
		now := imported{List: scan.Lstat(file), Until: was.Until}
		if file == m.run.Cache.buildListOf(m.tree) || now.List == was.List || loadGob(file, list) != nil ||
			!disk.IsDir(list.Tree) && !disk.IsDir(list.Parked) {
			continue
		}
		for root, b := range list.Builds {
			in := scope{kind: Built, root: root, build: b.Folder}
			for _, f := range b.Files {
				when := writtenAt(f)
				now.Until = max(now.Until, when)
				isLatest := when > was.Until && when > writtenAt(latest[f.Path].Output) &&
					when > statOf(m.checkout.Find(f.Path)).CTime
				if isLatest && o.seen(f) == f.Seen && hasPlace(tracked, f.Path) {
					latest[f.Path] = foreignFile{Output: f, in: in, list: list}
				}
			}
		}
		m.notes.Imported[entry.Name()] = now
	}
	return latest
}

// importBuilds copies those, and returns them by path.
func (m *Mirror) importBuilds(
	ctx context.Context, o *observer, tracked, have *scan.Node,
) (map[string]foreignFile, error) {
	files := m.laterBuilds(o, tracked)
	maps.DeleteFunc(files, func(rel string, f foreignFile) bool {
		ours := have.Find(rel)
		_, isLedAway := disk.SymlinkOnWay(m.tree, path.Dir(rel))
		return isLedAway || ours != nil && (ours.MTime > writtenAt(f.Output) || f.in.isPrivate(rel))
	})
	t := m.newTransfer(plan{}, func(rel string) origin {
		f := files[rel]
		from := origin{Relocation: FromWorktree(f.list.Tree, m.tree)}
		for _, root := range []string{f.list.Parked, f.list.Tree} {
			if scan.Lstat(root+"/"+rel) == f.Now {
				from.path = root + "/" + rel
			}
		}
		return from
	})
	var copied []string
	for _, rel := range slices.Sorted(maps.Keys(files)) {
		f := files[rel]
		t.remove = append(t.remove, rel)
		if !f.IsDeleted() {
			t.files = append(t.files,
				fileStep{path: rel, want: f.Now, result: &scan.Node{}, in: f.in, entry: f.in.root})
			copied = append(copied, rel)
			m.notes.Entries = append(m.notes.Entries, f.in.root)
		}
	}
	if leftOut, _ := t.admit(); len(leftOut) > 0 || len(files) == 0 {
		return nil, nil // their tools make them again
	}
	for _, dir := range slices.Sorted(maps.Keys(scan.Parents(copied))) {
		t.directories = append(t.directories, directoryStep{path: dir})
	}
	if err := t.prepare(); err != nil {
		return nil, err
	}
	return files, t.copyFiles(ctx, t.files)
}
