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
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

// checkoutMatch is the state of a tree whose tracked files have the checkout's content, and are about to get their
// times.
type checkoutMatch struct {
	times *mirror.Retiming
	// originals is the manifest of those files in the checkout, and replaced are the ones that were changed.
	originals *scan.Node
	replaced  []string
}

// matchCheckout gives the files of a snapshot the content and modes that the checkout has and git does not store.
// It also begins to put their times in the checkout's order.
func (t *Tree) matchCheckout(ctx context.Context) (m checkoutMatch, err error) {
	m.originals = t.originals()
	if m.replaced, err = t.copyContent(ctx, t.top(), m.originals); err != nil {
		return m, err
	}
	listCopies := t.copiedSources
	if t.IsMirror {
		listCopies = t.matchSubmodules
	}
	copies, err := listCopies(ctx)
	if err != nil {
		return m, err
	}
	m.times, err = mirror.Timeline{
		Tree: t.Dir, State: t.State, Tracked: t.manifest, Originals: m.originals, Copies: copies,
		BuiltUntil: t.builtUntil,
	}.Begin()
	return m, err
}

// matchSubmodules is copyContent for the submodules. Each run writes their files again, so it returns them to be
// timed like copies.
func (t *Tree) matchSubmodules(ctx context.Context) (files []scan.Entry, err error) {
	unlike, now := scan.SetOf(t.spec.Work.Unlike), time.Now().UnixNano()
	for _, sub := range t.submodules {
		originals := scan.Counterparts(filepath.Join(t.Origin, sub.path), sub.manifest)
		if _, err = t.copyContent(ctx, sub, originals); err != nil {
			return nil, err
		}
		originals.Walk(".", func(dir string, original *scan.Node) {
			rel := scan.Join(dir, original.Name)
			file := scan.Entry{Path: sub.path + "/" + rel, Now: sub.manifest.Find(rel).Stat, Was: original.Stat}
			if unlike.Covers(sub.path) {
				file.Was.MTime = now
			}
			files = append(files, file)
		})
	}
	slices.SortFunc(files, func(a, b scan.Entry) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}

// saveManifestAndIndex updates our index and the saved manifest to match the files.
func (t *Tree) saveManifestAndIndex(ctx context.Context) error {
	saved := make(chan error)
	go func() { saved <- t.manifest.Save(t.Manifest()) }()
	return errors.Join(t.spec.Repo.OnTree(t.Dir, t.Index()).Refresh(ctx), <-saved)
}

// originals returns a manifest that has the tree's files as the checkout has them. A file that cannot be read there
// keeps the time at which it was checked out, which is safe.
func (t *Tree) originals() *scan.Node {
	work := t.spec.Work
	top := work.Files
	if top == nil || len(work.Unlike) > 0 {
		top = scan.Counterparts(work.Root, t.manifest)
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
	return top
}

// makeEmptyDirs creates the directories that only the checkout has, since git tracks nothing in them.
func (t *Tree) makeEmptyDirs(dir string, ours, theirs *scan.Node) {
	for i := range theirs.Children {
		original := &theirs.Children[i]
		if !original.IsDir() {
			continue
		}
		switch rel, counterpart := scan.Join(dir, original.Name), ours.ChildNear(i, original.Name); {
		case counterpart == nil:
			t.makeEmptyDir(rel)
		case len(counterpart.Children) > 0: // else it is a submodule
			t.makeEmptyDirs(rel, counterpart, original)
		}
	}
}

// makeEmptyDir creates an empty directory of the checkout, and its subdirectories.
func (t *Tree) makeEmptyDir(dir string) {
	root, excludes := t.spec.Work.Root, t.spec.Mirror.Excludes
	_, isIgnored := slices.BinarySearch(t.spec.Work.Ignored, dir)
	if isIgnored || excludes != nil && excludes(dir) {
		return
	}
	_ = os.Mkdir(filepath.Join(t.Dir, dir), 0o777) // it may be there, with what is ignored in it
	entries, _ := os.ReadDir(filepath.Join(root, dir))
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != ".git" && disk.IsDir(filepath.Join(t.Dir, dir)) {
			t.makeEmptyDir(dir + "/" + entry.Name())
		}
	}
}

// copyContent copies from the checkout the files that git would write differently: an LFS file that git leaves as
// a pointer, and in a mirror any file with other line endings or modes. In a mirror, it also replaces the
// checkout's path by the tree's in untracked files.
func (t *Tree) copyContent(ctx context.Context, p subtree, originals *scan.Node) (changed []string, err error) {
	root := filepath.Join(t.spec.Work.Root, p.path)
	relocation := mirror.FromCheckout(t.spec.Work.Root, t.Dir)
	untracked := p.below(t.spec.Work.Untracked)
	var copied []string
	var visit func(dir string, ours, theirs *scan.Node)
	visit = func(dir string, ours, theirs *scan.Node) {
		for i := range ours.Children {
			file := &ours.Children[i]
			original := theirs.ChildNear(i, file.Name)
			if original == nil || original.Mode == file.Mode && original.Size == file.Size && !file.IsDir() {
				continue
			}
			rel := scan.Join(dir, file.Name)
			path := filepath.Join(p.Dir, rel)
			switch {
			case ctx.Err() != nil:
				return
			case file.IsDir():
				if t.IsMirror && original.IsDir() && original.Mode != file.Mode {
					t.copyDirectoryMode(scan.Join(p.path, rel), file, original.Mode)
				}
				visit(rel, file, original)
			case !file.IsRegular() || !original.IsRegular():
			case untracked[rel] && relocation.Same(filepath.Join(root, rel), path):
			case original.Size != file.Size && (t.IsMirror || isLFSPointer(path, file.Size)):
				_ = disk.CopyFileContext(ctx, filepath.Join(root, rel), path) // it is checked below
				_ = os.Chmod(path, fs.FileMode(file.Mode&0o777))
				copied = append(copied, rel)
			case t.IsMirror:
				changed = append(changed, rel)
			}
		}
	}
	visit(".", p.manifest, originals)
	view := p.view()
	if t.IsMirror && p.path == "." && len(copied) > 0 {
		t.rewritten = append(t.rewritten, copied...)
		if view, err = t.smallIndex(ctx, copied); err != nil {
			return nil, err
		}
	}
	if err = cmp.Or(context.Cause(ctx), restoreEditedSince(ctx, view, copied)); err != nil {
		return nil, err
	}
	changed = append(changed, copied...)
	for i := 0; t.IsMirror && i < len(changed); i++ {
		// If that fails, it keeps git's.
		_ = os.Chmod(filepath.Join(p.Dir, changed[i]), fs.FileMode(originals.Find(changed[i]).Mode&0o777|0o400))
	}
	for rel := range untracked {
		if file := p.manifest.Find(rel); file == nil || !file.Storable() {
			continue
		}
		switch isRelocated, relocateErr := relocation.RelocateInPlace(ctx, filepath.Join(p.Dir, rel)); {
		case relocateErr != nil:
			return nil, relocateErr
		case isRelocated:
			changed = append(changed, rel)
		}
	}
	for _, rel := range changed {
		p.manifest.Find(rel).Stat = scan.Lstat(filepath.Join(p.Dir, rel))
	}
	for dir := range scan.Parents(changed) {
		if node := p.manifest.Find(dir); node != nil {
			node.CTime = 0
		}
	}
	return changed, nil
}

// copyDirectoryMode leaves a directory writable until the task starts.
func (t *Tree) copyDirectoryMode(rel string, node *scan.Node, mode uint32) {
	if open := mode | 0o700; open != mode {
		if t.readOnly == nil {
			t.readOnly = map[string]uint32{}
		}
		t.readOnly[rel], mode = mode, open
	}
	if mode != node.Mode && unix.Chmod(filepath.Join(t.Dir, rel), mode&0o7777) == nil { // else it keeps git's
		node.Mode, node.CTime = mode, 0
		t.manifestUnsaved = true
	}
}

func (t *Tree) lockDirectories() {
	for rel, mode := range t.readOnly {
		_ = unix.Chmod(filepath.Join(t.Dir, rel), mode&0o7777) // else it stays writable
	}
}

// restoreEditedSince restores the snapshot's version of each copied file that the user has edited since the snapshot.
func restoreEditedSince(ctx context.Context, view git.Repo, copied []string) error {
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

// copiedSources lists, sorted, the files of workspace.copy. Was is each one's original.
func (t *Tree) copiedSources(ctx context.Context) ([]scan.Entry, error) {
	files, err := scan.Below(ctx, t.Dir, slices.DeleteFunc(slices.Clone(t.Copied), t.IsCache))
	files = slices.DeleteFunc(files, func(e scan.Entry) bool { return !e.Now.IsRegular() })
	for i := range files {
		files[i].Was = scan.Lstat(disk.Resolve(filepath.Join(t.spec.Work.Root, files[i].Path)))
		files[i].Was.MTime = files[i].Now.MTime
	}
	return files, err
}
