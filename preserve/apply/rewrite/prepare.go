package rewrite

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ignoreFile hides a directory of slots in the root from the user's tools.
const ignoreFile = ".gitignore"

// prepare does all that needs room on a disk, before any file is touched.
func (w *writer) prepare(ctx context.Context, plan Plan) error {
	bases, err := w.createBases()
	if err != nil {
		return err
	}
	staged, err := w.planEntries(ctx, plan.Changes, bases)
	if err = errors.Join(err, bases.Close()); err != nil {
		return err
	}
	w.planDirs(plan)
	if err = w.store(); err != nil {
		return err
	}
	for _, dir := range w.slotDirs() {
		if err = os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		if err = os.WriteFile(filepath.Join(dir, ignoreFile), []byte("*\n"), 0o600); err != nil {
			return err
		}
	}
	for i := range w.Entries {
		if err = w.fillSlot(i, staged[i]); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return w.enter(swapping)
}

// planEntries notes the changes that change something, and returns the staged file of each.
func (w *writer) planEntries(ctx context.Context, changes []Change, bases *baseWriter) (staged []string, err error) {
	near := map[string]string{}
	name := ".devtask-" + rand.Text()
	for _, change := range changes {
		if !filepath.IsLocal(change.Path) {
			return nil, fmt.Errorf("%q is not below %s", change.Path, w.Root)
		}
		e := entry{Path: change.Path, Old: change.Expect, Dated: change.Dated}
		switch {
		case change.Staged == "":
		case e.Old.IsFile():
			e.New, e.Base, err = bases.add(change.Staged)
		default:
			e.New, err = identify(change.Staged, nil)
		}
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		if change.Staged != "" && !e.New.IsFile() && e.New.Mode != fs.ModeSymlink {
			return nil, fmt.Errorf("the new %s is neither a file nor a symlink", change.Path)
		}
		if e.New == e.Old {
			continue
		}
		dir := filepath.Dir(e.Path)
		if _, known := near[dir]; !known {
			near[dir] = w.placeForSlots(dir, name)
		}
		e.Near = near[dir]
		w.Entries = append(w.Entries, e)
		staged = append(staged, change.Staged)
	}
	return staged, nil
}

func (w *writer) fillSlot(i int, staged string) error {
	e := w.Entries[i]
	if e.Near != "" && e.Old.Exists() {
		// A slot in the root is no safe place for the only copy.
		if err := copyDurably(filepath.Join(w.Root, e.Path), w.before(e.Path)); err != nil {
			return err
		}
		if !holds(w.before(e.Path), e.Old) {
			return &ChangedError{Path: e.Path}
		}
	}
	if staged == "" {
		return nil
	}
	return move(staged, w.slot(i))
}

// placeForSlots finds a directory from which files can be renamed into dir. It is empty
// if the journal's own will do.
func (w *writer) placeForSlots(dir, name string) string {
	for dir != "." && !w.isDir(dir) {
		dir = filepath.Dir(dir)
	}
	target := filepath.Join(w.Root, dir)
	if sameMount(w.Dir, target) {
		return ""
	}
	for dir != "." {
		above := filepath.Join(w.Root, filepath.Dir(dir))
		if !sameMount(above, target) || unix.Access(above, unix.W_OK) != nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, name)
}
