package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/internal/disk"
	"devtask/internal/scan"
)

// setupStamp records that a setup command passed in this tree.
type setupStamp struct {
	Key string `json:"key"`
	// Globs match the files that the key covers.
	Globs []string `json:"globs"`
	// Caches are the directories that it left, and that must still be there.
	Caches []string `json:"caches"`
	// Filled are those of them that it wrote to, and whose seals must hold.
	Filled []string `json:"filled"`
}

// sealPath is where the seal of a cache is. Setup commands may share a cache, so it
// is that of the last one to write there.
func (t *Tree) sealPath(cache string) string { return t.stateFile("seal", cache) }

func (t *Tree) isSealBroken(ctx context.Context, cache string) bool {
	var seal scan.Seal
	return disk.ReadJSON(t.sealPath(cache), &seal) != nil || !seal.Intact(ctx, t.Dir, []string{cache})
}

// DropAltered deletes the caches in which a task changed what a setup command had left, except those that spare
// matches. A setup command that finds its files there would not fix them.
func (t *Tree) DropAltered(ctx context.Context, spare func(cache string) bool) error {
	var errs []error
	for _, cache := range t.kept {
		isSealed := !spare(cache) && !slices.Contains(t.Copied, cache) && disk.Exists(t.sealPath(cache))
		if isSealed && t.isSealBroken(ctx, cache) && ctx.Err() == nil {
			errs = append(errs, t.delete(cache), os.Remove(t.sealPath(cache)))
		}
	}
	return cmp.Or(context.Cause(ctx), errors.Join(errs...))
}

// sealIfFilled seals a cache that the last setup command wrote to.
func (t *Tree) sealIfFilled(ctx context.Context, cache string, ended scan.Moment) (filled bool, err error) {
	entries, err := scan.Below(ctx, t.Dir, []string{cache})
	if err != nil {
		return false, err
	}
	// A command that finds its cache up to date may write nothing. An existing seal is then renewed.
	if !scan.WrittenSince(entries, t.setupBegan) && !disk.Exists(t.sealPath(cache)) {
		return false, nil
	}
	return true, disk.WriteJSON(t.sealPath(cache), scan.SealOf(entries, ended))
}

// forgetOtherSetups drops the stamps of the commands that this run has not reached. One that comes later, or in
// another config, may depend on what is about to change.
func (t *Tree) forgetOtherSetups() {
	files, _ := t.stampFiles()
	for _, file := range files {
		if !slices.Contains(t.setups, file) {
			_ = os.Remove(file)
		}
	}
}

func (t *Tree) stampPath(name string) string { return t.stateFile("setup", name) }

func (t *Tree) stampFiles() (files []string, err error) {
	entries, err := os.ReadDir(t.State)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "setup-") {
			files = append(files, filepath.Join(t.State, entry.Name()))
		}
	}
	return files, err
}

// SetupKey digests a setup command's definition and the files that it depends on.
func (t *Tree) SetupKey(ctx context.Context, definition string, globs []string) (string, error) {
	matches, err := Matching(ctx, t.Dir, globs)
	if err != nil {
		return "", err
	}
	outsideCaches := slices.DeleteFunc(matches, scan.SetOf(t.kept).Covers)
	digest, err := DigestPaths(ctx, t.Dir, outsideCaches)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(definition+digest))), err
}

// SetupIsCurrent reports whether a setup command can be skipped. If not, its
// stamp is gone until it has passed again.
func (t *Tree) SetupIsCurrent(ctx context.Context, name, key string) bool {
	isGone := func(cache string) bool {
		present := slices.Contains(t.kept, cache) && disk.Exists(filepath.Join(t.Dir, cache))
		return !present || slices.Contains(t.Copied, cache)
	}
	isBroken := func(cache string) bool { return t.isSealBroken(ctx, cache) }
	var was setupStamp
	current := disk.ReadJSON(t.stampPath(name), &was) == nil && was.Key == key &&
		!slices.ContainsFunc(was.Caches, isGone) && !slices.ContainsFunc(was.Filled, isBroken)
	if !current {
		t.forgetOtherSetups()
		t.setupBegan, _ = scan.Now(t.State) // without it, every cache counts as filled
	}
	t.setups = append(t.setups, t.stampPath(name))
	return current
}

// SetupPassed stamps a setup command, unless the tree has changed outside the
// caches: that would not survive, so the command must run again.
func (t *Tree) SetupPassed(ctx context.Context, name, key string, globs []string) {
	changes, err := scan.Compare(t.Dir, t.manifest, t.SubmodulePaths())
	if err != nil {
		return
	}
	copied := scan.SetOf(t.Copied)
	toCopied := scan.Parents(t.Foreign())
	added, err := scan.Expand(t.Dir, changes.Added, func(e scan.Entry) bool {
		return !t.IsCache(e.Path) && (t.LeadsToCache(e.Path) || toCopied[e.Path])
	})
	if err != nil || len(changes.Deleted) > 0 || t.wroteTo(ctx, t.keptCopiesAmong(t.CopiedCaches())) {
		return
	}
	now := setupStamp{Key: key, Globs: globs}
	for _, entry := range slices.Concat(added, changes.Modified) {
		switch {
		case copied[entry.Path]:
		case t.IsCache(entry.Path):
			now.Caches = append(now.Caches, entry.Path)
		case !t.IsMirror || t.wroteTo(ctx, []string{entry.Path}): // a mirror has more than its manifest
			return
		}
	}
	ended, err := scan.Now(t.State)
	if err != nil {
		return
	}
	for _, cache := range now.Caches {
		filled, sealErr := t.sealIfFilled(ctx, cache, ended)
		if sealErr != nil {
			return
		}
		if filled {
			now.Filled = append(now.Filled, cache)
		}
	}
	_ = disk.WriteJSON(t.stampPath(name), now) // without it the command runs again
}

// dropStaleStamps forgets the setups whose key files a task changed. An upgrade
// changes the cache along with the lockfile, and only the lockfile is put back.
func (t *Tree) dropStaleStamps(changes scan.Changes) error {
	copied := scan.SetOf(t.Copied)
	changed := scan.Paths(slices.Concat(changes.Modified, changes.Deleted, changes.Added))
	files, err := t.stampFiles()
	for _, file := range files {
		var was setupStamp
		decodeErr := disk.ReadJSON(file, &was)
		isInput := func(path string) bool {
			return !copied[path] && slices.ContainsFunc(was.Globs, func(glob string) bool {
				return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path)
			})
		}
		if decodeErr != nil || slices.ContainsFunc(changed, isInput) {
			err = errors.Join(err, os.Remove(file))
		}
	}
	return err
}

// wroteTo reports whether the last setup command changed anything at or below some paths. The next run
// undoes that, if they are copies of the user's.
func (t *Tree) wroteTo(ctx context.Context, paths []string) bool {
	entries, err := scan.Below(ctx, t.Dir, paths)
	return err != nil || scan.WrittenSince(entries, t.setupBegan)
}
