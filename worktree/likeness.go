package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

// matchCheckout gives the files of a snapshot what git does not keep of them: their
// order in time, and content that only the checkout has. It lists what it changed, after which
// the tree must be recorded.
func (t *Tree) matchCheckout(ctx context.Context) (changed []string, err error) {
	originals, emptyFolders := t.originals()
	view := t.spec.Repo.OnTree(t.Dir, t.Index())
	replaced, err := t.copyContent(ctx, view, originals)
	if err != nil {
		return nil, err
	}
	for _, folder := range emptyFolders {
		t.makeEmpty(folder)
	}
	copies, err := t.copiesToDate()
	if err != nil {
		return nil, err
	}
	dated, err := mirror.Dating{
		Tree: t.Dir, State: t.State, Tracked: t.manifest, Originals: originals, Copies: copies,
		Mirror: t.mirror, BuiltUntil: t.builtUntil,
	}.Date()
	return append(dated, replaced...), err
}

// record brings our index and the saved manifest up to date with the files.
func (t *Tree) record(ctx context.Context) error {
	saved := make(chan error)
	go func() { saved <- t.manifest.Save(t.Manifest()) }()
	return errors.Join(t.spec.Repo.OnTree(t.Dir, t.Index()).Refresh(ctx), <-saved)
}

// originals is the manifest of the tree's files in the checkout. What cannot be read
// there keeps the time of its checkout, which is the safe one. For a mirror, it also finds
// the folders there that git has no word for.
func (t *Tree) originals() (top *scan.Node, others []string) {
	work := t.spec.Work
	if t.mirror == nil {
		top = scan.Counterparts(work.Root, t.manifest)
	} else {
		top, others = t.originalsAndOthers()
	}
	// The checkout's builds may be of other code than these files, so they count as just saved.
	now := time.Now().UnixNano()
	for _, path := range work.Unlike {
		if ours := t.manifest.Find(path); ours != nil {
			top.Insert(path, false)
			original := top.Find(path)
			original.Stat, original.MTime = ours.Stat, now
		}
	}
	return top, others
}

func (t *Tree) originalsAndOthers() (top *scan.Node, others []string) {
	work := t.spec.Work
	ignored := scan.SetOf(work.Ignored)
	var mu sync.Mutex
	found, _ := scan.Outline(work.Root, []string{"."}, func(dir string, folder *scan.Node) bool {
		ours := t.manifest
		if dir != "." {
			ours = ours.Find(dir)
		}
		if ours == nil || dir != "." && len(ours.Children) == 0 { // a submodule
			return false
		}
		folder.Children = slices.DeleteFunc(folder.Children, func(child scan.Node) bool {
			if ours.Child(child.Name) != nil {
				return false
			}
			if path := scan.Join(dir, child.Name); child.IsDir() && !ignored[path] {
				mu.Lock()
				defer mu.Unlock()
				others = append(others, path)
			}
			return true
		})
		return true
	})
	return cmp.Or(found.Child("."), &scan.Node{}), others
}

// makeEmpty makes a folder of the checkout that holds no file, and those in it.
func (t *Tree) makeEmpty(folder string) {
	root, excludes := t.spec.Work.Root, t.spec.Mirror.Excludes
	_, isIgnored := slices.BinarySearch(t.spec.Work.Ignored, folder)
	if isIgnored || excludes != nil && excludes(folder) {
		return
	}
	_ = os.Mkdir(filepath.Join(t.Dir, folder), 0o777) // it may be there, with what is ignored in it
	entries, _ := os.ReadDir(filepath.Join(root, folder))
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != ".git" && disk.IsDir(filepath.Join(t.Dir, folder)) {
			t.makeEmpty(folder + "/" + entry.Name())
		}
	}
}

// copyContent takes from the checkout the files that git would write otherwise: an LFS
// file that it leaves a pointer, and in a mirror any with other line endings or modes.
func (t *Tree) copyContent(ctx context.Context, view git.Repo, originals *scan.Node) (changed []string, err error) {
	var copied, touched []string
	var visit func(dir string, ours, theirs *scan.Node)
	visit = func(dir string, ours, theirs *scan.Node) {
		for i := range ours.Children {
			file := &ours.Children[i]
			original := theirs.ChildNear(i, file.Name)
			if original == nil || original.Mode == file.Mode && original.Size == file.Size && !file.IsDir() {
				continue
			}
			rel := scan.Join(dir, file.Name)
			path := filepath.Join(t.Dir, rel)
			switch {
			case file.IsDir():
				visit(rel, file, original)
			case !file.IsRegular() || !original.IsRegular():
			case original.Size != file.Size && (t.mirror != nil || isLFSPointer(path, file.Size)):
				_ = disk.CopyFile(filepath.Join(t.spec.Work.Root, rel), path) // it is checked below
				_ = os.Chmod(path, fs.FileMode(file.Mode&0o777))
				copied = append(copied, rel)
			case t.mirror != nil && original.Mode&0o500 == file.Mode&0o500:
				_ = os.Chmod(path, fs.FileMode(original.Mode&0o777)) // else it keeps git's
				touched = append(touched, rel)
			}
		}
	}
	visit(".", t.manifest, originals)
	if err = undoNewer(ctx, view, copied); err != nil {
		return nil, err
	}
	changed = slices.Concat(copied, touched)
	for _, rel := range changed {
		t.manifest.Find(rel).Stat = scan.Lstat(filepath.Join(t.Dir, rel))
	}
	for dir := range scan.Parents(copied) {
		if folder := t.manifest.Find(dir); folder != nil {
			folder.CTime = 0
		}
	}
	return changed, nil
}

// undoNewer puts back the snapshot's version of each copy that git would not store as
// that version: the user has saved it since.
func undoNewer(ctx context.Context, view git.Repo, copied []string) error {
	if len(copied) == 0 {
		return nil
	}
	entries, err := view.Entries(ctx)
	if err != nil {
		return err
	}
	wanted := scan.SetOf(copied)
	entries = slices.DeleteFunc(entries, func(e git.IndexEntry) bool { return !wanted[e.Path] })
	if err = view.SetEntries(ctx, entries); err != nil {
		return err
	}
	differing, err := view.Differing(ctx)
	if err != nil {
		return err
	}
	return view.CheckOutPaths(ctx, slices.DeleteFunc(differing, func(path string) bool { return !wanted[path] }))
}

func isLFSPointer(path string, size int64) bool {
	const longest = 1024
	if size >= longest {
		return false
	}
	text, _ := disk.ReadRegular(path, longest)
	return bytes.HasPrefix(text, []byte("version https://git-lfs."))
}

// copiesToDate lists, sorted, the files of workspace.copy. Was is each one's original.
func (t *Tree) copiesToDate() ([]scan.Entry, error) {
	files, err := scan.Below(t.Dir, slices.DeleteFunc(slices.Clone(t.Copied), t.IsCache))
	files = slices.DeleteFunc(files, func(e scan.Entry) bool { return !e.Now.IsRegular() })
	for i := range files {
		files[i].Was = scan.Lstat(disk.Resolve(filepath.Join(t.spec.Work.Root, files[i].Path)))
	}
	return files, err
}
