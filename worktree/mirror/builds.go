package mirror

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// buildList lists what runs have written in one worktree's build directories. The files stay in that worktree, and
// other worktrees copy those that are later than their own. A file that is KeptOnly was built from other sources
// than theirs, and only tells them that their program is outdated. The list is stored under these field names.
type buildList struct {
	// The files are in Tree while a run uses it, and in Parked while it is in the pool.
	Tree, Parked string
	Builds       map[string]*build
	// Builders has when each task last wrote to them, by its key.
	Builders map[string]int64
}

func (l *buildList) isGone() bool { return !disk.IsDir(l.Tree) && !disk.IsDir(l.Parked) }

// build is what runs have written in one build directory. It is stored under these field names.
type build struct {
	Folder deps.BuildDir
	Files  []Output
}

// importCursor records how much of another worktree's list has been imported.
type importCursor struct {
	List  scan.Stat
	Until int64
}

func (c Cache) buildListOf(tree string) string {
	return filepath.Join(c.dir, buildsName, fmt.Sprintf("%x", sha256.Sum256([]byte(tree)))[:16])
}

func (m *Mirror) publishBuilds(
	written map[string]*build, fingerprints *fingerprinter, cachedDir string, isShared bool,
) error {
	if len(written) == 0 {
		return nil
	}
	file := m.run.Cache.buildListOf(m.tree)
	list := buildList{Builds: map[string]*build{}, Builders: map[string]int64{}}
	_ = disk.ReadGob(file, &list) // there is none before the first build
	list.Tree, list.Parked = m.tree, cachedDir
	list.Builders[m.run.Key] = m.run.Began
	m.meta.Imported[filepath.Base(file)] = importCursor{}
	for root, b := range written {
		for i, f := range b.Files {
			b.Files[i].Seen, b.Files[i].KeptOnly = fingerprints.fingerprint(f), !isShared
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
	m.run.Cache.expireBuildLists()
	return disk.WriteGob(file, list)
}

// expireBuildLists deletes the old lists of worktrees that are gone. Each interactive run has a path of its own, and
// so leaves one.
func (c Cache) expireBuildLists() {
	const maxAge = 7 * 24 * time.Hour
	for _, entry := range disk.List(filepath.Join(c.dir, buildsName)) {
		file := filepath.Join(c.dir, buildsName, entry.Name())
		var list buildList
		isOld := time.Since(time.Unix(0, scan.Lstat(file).MTime)) > maxAge
		if isOld && (disk.ReadGob(file, &list) != nil || list.isGone()) {
			_ = os.Remove(file) // the next build tries again
		}
	}
}

func isExecutable(stat scan.Stat) bool { return stat.IsRegular() && stat.Mode&0o111 != 0 }

// eachBuildList skips a list that cannot be read, as an import does.
func eachBuildList[List any](c Cache, visit func(file string, list List)) {
	for _, entry := range disk.List(filepath.Join(c.dir, buildsName)) {
		var list List
		if file := filepath.Join(c.dir, buildsName, entry.Name()); disk.ReadGob(file, &list) == nil {
			visit(file, list)
		}
	}
}

// stopSharingBuilds keeps what may have been built from a dropped layer in its own worktree.
func (c Cache) stopSharingBuilds() (err error) {
	eachBuildList(c, func(file string, list buildList) {
		for _, b := range list.Builds {
			for i := range b.Files {
				b.Files[i].KeptOnly = true
			}
		}
		err = errors.Join(err, disk.WriteGob(file, list))
	})
	return err
}

// LastBuild is when the last run began that wrote to a build directory, and whether this task ever did.
func (m *Mirror) LastBuild() (began int64, hasBuilt bool) {
	if m.run.Use == Off {
		return 0, false
	}
	eachBuildList(m.run.Cache, func(_ string, list struct{ Builders map[string]int64 }) {
		for builder, when := range list.Builders {
			began, hasBuilt = max(began, when), hasBuilt || builder == m.run.Key
		}
	})
	return began, hasBuilt
}

// writtenAt estimates when a run wrote or deleted a file.
func writtenAt(file Output) int64 { return max(file.Now.CTime, file.Began) }

// importedFile is a file of a build directory in another worktree.
type importedFile struct {
	Output
	in   scope
	list *buildList
}

// laterBuilds finds what runs in other worktrees have built since this one last looked.
func (m *Mirror) laterBuilds(fingerprints *fingerprinter, tracked *scan.Node) map[string]importedFile {
	latest := map[string]importedFile{}
	dir := filepath.Join(m.run.Cache.dir, buildsName)
	maps.DeleteFunc(m.meta.Imported, func(name string, _ importCursor) bool { return !disk.Exists(dir + "/" + name) })
	for _, entry := range disk.List(dir) {
		file, list := filepath.Join(dir, entry.Name()), &buildList{}
		was, isKnown := m.meta.Imported[entry.Name()]
		// A new tree may find the list of the one that had its path before.
		isOwn := file == m.run.Cache.buildListOf(m.tree)
		now := importCursor{List: scan.Lstat(file), Until: was.Until}
		if isOwn && isKnown || now.List == was.List || disk.ReadGob(file, list) != nil {
			continue
		}
		isGone := isOwn || list.isGone()
		for root, b := range list.Builds {
			in := scope{kind: Built, root: root, build: b.Folder}
			for _, f := range b.Files {
				m.unfoldPath(f.Path)
				when := writtenAt(f)
				now.Until = max(now.Until, when)
				isLatest := when > was.Until && when > writtenAt(latest[f.Path].Output) &&
					when > statOf(m.checkout.Find(f.Path)).CTime
				if isLatest && fingerprints.fingerprint(f) == f.Seen && isUntrackedPath(tracked, f.Path) {
					f.KeptOnly = f.KeptOnly || isGone
					latest[f.Path] = importedFile{Output: f, in: in, list: list}
				}
			}
		}
		m.meta.Imported[entry.Name()] = now
	}
	return latest
}

// importBuilds copies the laterBuilds, and returns them by path.
func (m *Mirror) importBuilds(
	ctx context.Context, fingerprints *fingerprinter, tracked, have *scan.Node,
) (map[string]importedFile, error) {
	files := m.laterBuilds(fingerprints, tracked)
	maps.DeleteFunc(files, func(rel string, f importedFile) bool {
		m.unfoldPath(rel, have)
		ours := have.Find(rel)
		return disk.IsBehindSymlink(m.tree, rel) || f.KeptOnly && !isExecutable(f.Now) ||
			ours != nil && (f.Now.IsDir() || ours.MTime > writtenAt(f.Output) || f.in.isPrivate(rel))
	})
	t := m.newTransfer(plan{}, func(rel string) origin {
		f := files[rel]
		from := origin{Relocation: FromWorktree(f.list.Tree, m.tree)}
		for _, root := range []string{f.list.Parked, f.list.Tree} {
			// A run there may have written it again. The tool needs some version, and must not trust this one.
			now := scan.Lstat(root + "/" + rel)
			if !f.KeptOnly && (now == f.Now || now.IsRegular() && !isExecutable(now)) {
				from.path, from.isOutdated = root+"/"+rel, now != f.Now
			}
		}
		return from
	})
	for _, rel := range slices.Sorted(maps.Keys(files)) {
		if f := files[rel]; f.Now.Storable() {
			step := fileStep{path: rel, want: f.Now, result: &scan.Node{}, in: f.in, entry: f.in.root}
			t.files = append(t.files, step)
		}
	}
	// The tool of a directory that does not fit builds it again. Until then, no older version of a program may run.
	leftOut, _ := t.reserveSpace()
	t.files = slices.DeleteFunc(t.files, func(step fileStep) bool { return leftOut[step.entry] })
	maps.DeleteFunc(files, func(_ string, f importedFile) bool { return leftOut[f.in.root] && !isExecutable(f.Now) })
	var copied []string
	directories := scan.Set{}
	for _, rel := range slices.Sorted(maps.Keys(files)) {
		if files[rel].Now.IsDir() {
			directories[rel], copied = true, append(copied, rel)
		} else {
			t.remove = append(t.remove, rel)
		}
	}
	for _, step := range t.files {
		copied, m.meta.Entries = append(copied, step.path), append(m.meta.Entries, step.entry)
	}
	maps.Copy(directories, scan.Parents(copied))
	for _, dir := range slices.Sorted(maps.Keys(directories)) {
		t.directories = append(t.directories, directoryStep{path: dir})
	}
	if err := t.prepare(ctx); err != nil {
		return nil, err
	}
	return files, t.copyFiles(ctx, t.files)
}
