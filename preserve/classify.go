package preserve

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/mirror"
)

// classified is what a scan found, sorted by how a save treats it.
type classified struct {
	changes scan.Changes
	// store and remove are the files to write to the tree and to take out of it.
	store  []scan.Entry
	remove []string
	// links are the submodules that the task added.
	links []git.IndexEntry

	// ignored are the new paths that an ignore rule matches. built has the same paths, merged into the entries
	// that a mirror uses.
	ignored, built, caches []string
	// special are FIFOs, sockets and devices; nested are .git directories.
	special, nested, empty []string
	// vanished is set when the whole worktree is gone.
	vanished bool
}

func (k *capture) classifyChanges(ctx context.Context, manifest *scan.Node) (err error) {
	k.changes, err = k.compare(ctx, manifest)
	if err != nil {
		return err
	}
	if disk.IsDir(filepath.Join(k.checkout.Dir, ".git")) && !k.checkout.HasGitDir() {
		k.nested = append(k.nested, ".git")
	}
	copied := scan.SetOf(k.checkout.Foreign())
	for _, entry := range k.changes.Deleted {
		if !copied[entry.Path] {
			k.remove = append(k.remove, entry.Path)
		}
	}
	for _, entry := range k.changes.Modified {
		switch {
		case copied[entry.Path]:
		case k.isStorable(entry):
			k.store = append(k.store, entry)
		default:
			k.remove = append(k.remove, entry.Path)
		}
	}
	if err = k.classifyNew(ctx, copied); err != nil {
		return err
	}
	k.addForced(manifest, copied)
	if err = k.leaveOutSaves(); err != nil {
		return err
	}
	if k.readOnly {
		return nil
	}
	for i := range k.store {
		if entry := &k.store[i]; entry.Now.IsRegular() && entry.Now.Mode&0o400 == 0 {
			file := filepath.Join(k.checkout.Dir, entry.Path)
			_ = os.Chmod(file, fs.FileMode(entry.Now.Mode&0o777|0o400))
			entry.Now = scan.Lstat(file)
		}
	}
	k.relocate()
	return nil
}

// relocate replaces the worktree's path in the files with that of the user's checkout, which an in-place run
// would have written.
func (k *capture) relocate() {
	for i := 0; i < len(k.store) && !k.relocation.IsZero(); i++ {
		file := filepath.Join(k.checkout.Dir, k.store[i].Path)
		_, _ = k.relocation.RelocateInPlace(context.Background(), file) // else it is saved as it is
		k.store[i].Now = scan.Lstat(file)
	}
}

// isStorable records a file that git cannot store. It removes one that git would block on for ever, such as a
// FIFO named .gitignore.
func (k *capture) isStorable(entry scan.Entry) bool {
	if entry.Now.Storable() || entry.Now.IsDir() {
		return true
	}
	k.special = append(k.special, entry.Path)
	if name := path.Base(entry.Path); !k.readOnly && (strings.HasPrefix(name, ".git") || name == ".lfsconfig") {
		_ = os.Remove(filepath.Join(k.checkout.Dir, entry.Path))
	}
	return false
}

// classifyNew asks git about the topmost new paths first, so that an ignored
// directory such as node_modules is never walked.
func (k *capture) classifyNew(ctx context.Context, copied scan.Set) error {
	foreign := func(p string) bool { return copied[p] || k.checkout.IsCache(p) }
	toCopied := scan.Parents(k.checkout.Foreign())
	top, err := k.expand(ctx, k.changes.Added, func(e scan.Entry) bool {
		return !foreign(e.Path) && (toCopied[e.Path] || k.checkout.LeadsToCache(e.Path))
	})
	if err != nil {
		return err
	}
	top, err = k.dropExcluded(ctx, top, foreign)
	if err != nil {
		return err
	}
	var dirs []scan.Entry
	for _, entry := range top {
		switch {
		case !entry.Now.IsDir():
			k.store = append(k.store, entry)
		case !k.addedAsSubmodule(ctx, entry.Path):
			dirs = append(dirs, entry)
		}
	}
	var mu sync.Mutex
	inner, err := k.expand(ctx, dirs, func(e scan.Entry) bool {
		mu.Lock()
		defer mu.Unlock()
		return !foreign(e.Path) && path.Base(e.Path) != ".git" && !k.isOutput(e) && !k.addedAsSubmodule(ctx, e.Path)
	})
	if err != nil {
		return err
	}
	inner, err = k.dropExcluded(ctx, inner, foreign)
	if err != nil {
		return err
	}
	for _, entry := range inner {
		if !entry.Now.IsDir() {
			k.store = append(k.store, entry)
		} else if !slices.ContainsFunc(k.links, func(link git.IndexEntry) bool { return link.Path == entry.Path }) {
			k.empty = append(k.empty, entry.Path)
		}
	}
	for _, p := range k.ignored {
		k.built = append(k.built, strings.TrimSuffix(p, "/"))
	}
	k.built = mirror.Entries(k.checkout.Dir, k.built, k.mixedDirs())
	return nil
}

// mixedDirs are those, among the directories with something new, that hold what is not ignored.
func (k *capture) mixedDirs() scan.Set {
	mixed := scan.Parents(scan.Paths(k.store))
	for _, dir := range k.changes.Touched {
		mixed[dir.Path] = true
	}
	return mixed
}

// isOutput reports whether a new path counts as ignored, though no rule may match it.
func (k *capture) isOutput(e scan.Entry) bool {
	if e.Now.IsDir() {
		return k.checkout.IsMirror && mirror.IsBuildDir(filepath.Join(k.checkout.Dir, e.Path))
	}
	return k.checkout.IsProduct(e.Path)
}

// dropExcluded returns the entries that belong in a result, and records why each other one does not.
func (k *capture) dropExcluded(
	ctx context.Context, entries []scan.Entry, foreign func(string) bool,
) ([]scan.Entry, error) {
	entries = slices.DeleteFunc(entries, func(e scan.Entry) bool {
		if k.checkout.IsCache(e.Path) {
			k.caches = append(k.caches, e.Path)
		}
		return foreign(e.Path) || !k.isStorable(e)
	})
	ignored, err := k.repo.Ignored(ctx, scan.Paths(entries))
	return slices.DeleteFunc(entries, func(e scan.Entry) bool {
		switch isIgnored := ignored[e.Path] || k.isOutput(e); {
		case isIgnored && e.Now.IsDir():
			k.ignored = append(k.ignored, e.Path+"/")
		case isIgnored:
			k.ignored = append(k.ignored, e.Path)
		case path.Base(e.Path) == ".git":
			k.nested = append(k.nested, e.Path)
		default:
			return false
		}
		return true
	}), err
}

// addForced stores the ignored files that the task added or committed all the same.
func (k *capture) addForced(manifest *scan.Node, copied scan.Set) {
	stored := scan.SetOf(scan.Paths(k.store))
	submodules := k.submodulePaths()
	for _, p := range slices.Concat(k.staged, k.checkout.Forced) {
		known := manifest.Find(p)
		if stored[p] || copied.Covers(p) || submodules.Covers(p) || known != nil && !known.IsDir() {
			continue
		}
		now := scan.Lstat(filepath.Join(k.checkout.Dir, p))
		if now.Storable() && !disk.IsBehindSymlink(k.checkout.Dir, p) && filepath.IsLocal(p) {
			k.store = append(k.store, scan.Entry{Path: p, Now: now})
			stored[p] = true
		}
	}
	k.ignored = slices.DeleteFunc(k.ignored, func(p string) bool { return stored[p] })
	k.built = slices.DeleteFunc(k.built, func(p string) bool { return stored[p] })
}
