package worktree

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/worktree/checkout"
)

// backupNoteName, in the admin directory, is a copy of the hold's note. With it a sweep
// can save the task's commits when the slot has been deleted.
const backupNoteName = "devtask-hold.json"

// Hold protects the tree from deletion. It must precede the first command.
func (t *Tree) Hold(ctx context.Context) (err error) {
	if err = t.setTimes(ctx); err != nil {
		return err
	}
	t.lockDirectories()
	t.CopiedWas = t.CopiedStamp()
	copies, _ := t.CopiedFiles() // without a time, each counts as written
	for _, file := range copies {
		t.CopiedUntil = max(t.CopiedUntil, file.Now.CTime)
	}
	t.note, err = json.Marshal(t.Checkout)
	if err != nil {
		return err
	}
	// While it is open, no other directory can get its inode.
	t.dirHandle, err = os.Open(t.Dir)
	if err != nil {
		return err
	}
	if err = disk.Hold(t.slot.path(), t.note); err != nil {
		return err
	}
	t.held, t.Files = true, t.manifest
	_ = os.WriteFile(filepath.Join(t.Admin, backupNoteName), t.note, 0o600) // the hold itself is in place
	return nil
}

// Held reports whether the tree may hold work that is not saved.
func (t *Tree) Held() bool { return t.held }

// Saved releases the hold.
func (t *Tree) Saved() error {
	_ = os.Remove(filepath.Join(t.Admin, backupNoteName)) // else it goes with the admin directory
	_ = t.dirHandle.Close()
	if t.slot.area != "" {
		if err := disk.Release(t.slot.path()); err != nil {
			return err
		}
		for _, path := range t.besideSlot {
			_ = t.slot.area.Remove(path) // else the next run keeps it again
		}
	}
	t.held = false
	return nil
}

// Recheck makes sure that the tree is still the one that was checked out, before it
// is looked at. The user or a cleaner may have deleted it, with or without its slot,
// and another run may have that slot by now. Lost is set if so.
func (t *Tree) Recheck() {
	if t.dirHandle == nil || t.slot.area == "" {
		return
	}
	opened, openErr := t.dirHandle.Stat()
	present, statErr := os.Lstat(t.Dir)
	same := openErr == nil && statErr == nil && os.SameFile(opened, present)
	t.Lost = t.Lost || !same
	if !same && openErr == nil {
		t.moveBack(opened)
	}
	if t.slot.ownedBy(t.spec.Lease) && disk.Held(t.slot.path()) && t.slot.area.Marked() {
		return
	}
	if t.slot.owner() != "" && !t.slot.ownedBy(t.spec.Lease) || !disk.IsDir(t.Dir) {
		t.giveUpSlot()
		return
	}
	// There are files to save, so what protects them is put back.
	_ = t.slot.area.Mark()
	_ = os.Symlink(t.spec.Lease.path, t.slot.path(ownerName))
	_ = disk.Hold(t.slot.path(), t.note)
}

// moveBack finds a tree that the task renamed within its directory, and puts it where the
// save looks: in its place, or else inside what is there now.
func (t *Tree) moveBack(tree fs.FileInfo) {
	parent := filepath.Dir(t.Dir)
	for _, entry := range disk.List(parent) {
		if info, err := entry.Info(); err != nil || !os.SameFile(tree, info) {
			continue
		}
		to := t.Dir
		if disk.IsDir(t.Dir) {
			to = filepath.Join(t.Dir, entry.Name())
		} else {
			_ = os.Remove(t.Dir) // a link to it, if anything
		}
		_ = os.Rename(filepath.Join(parent, entry.Name()), to)
	}
}

// giveUpSlot forgets the tree's files, so that only the task's commits remain to be saved.
func (t *Tree) giveUpSlot() {
	if t.slot.area != "" && t.slot.ownedBy(t.spec.Lease) {
		_ = errors.Join(disk.Release(t.slot.path()), t.slot.free()) // a sweep finds what is left
	}
	t.slot = slot{}
	t.Lost = true
	t.Dir = ""
	t.State = ""
	t.Submodules = nil
}

// Reclaim finds what is left of a dead run's tree, which may be nothing. Only a
// tree that is Held has its Checkout filled in.
func Reclaim(repo git.Repo, lease *Lease) (*Tree, error) {
	t := &Tree{spec: Spec{Repo: repo, Lease: lease}}
	for _, s := range slotsIn(disk.Area(lease.Root)) {
		if !s.ownedBy(lease) {
			continue
		}
		// A run that died while it skipped a slot owns several. Only the last has a tree.
		if t.slot.area != "" {
			_ = t.slot.free()
		}
		t.slot = s
	}
	admin := repo.AdminDir(lease.Run)
	if t.slot.area == "" {
		t.Checkout, t.held = readBackupNote(admin)
		t.giveUpSlot()
	} else if disk.Held(t.slot.path()) {
		note, err := disk.HoldNote(t.slot.path())
		if err == nil {
			err = json.Unmarshal(note, &t.Checkout)
		}
		if err != nil || !disk.Within(t.slot.path(), t.Dir) {
			return nil, fmt.Errorf("the description of the worktree in %s is damaged; "+
				"copy what you need from there, then delete that folder", t.slot.path())
		}
		t.held = true
	}
	t.Admin = admin
	return t, nil
}

func readBackupNote(admin string) (c checkout.Checkout, found bool) {
	const longest = 16 << 20
	note, err := disk.ReadRegular(filepath.Join(admin, backupNoteName), longest)
	if err == nil {
		err = json.Unmarshal(note, &c)
	}
	if err != nil || c.Base == "" {
		return checkout.Checkout{}, false
	}
	return c, true
}

// CheckoutOf describes a run's tree to a process other than its owner, from the first command until the save has
// been checked. It changes nothing, and takes no lock.
func CheckoutOf(home disk.Area, run string) (c checkout.Checkout, found bool) {
	lease := &Lease{path: leasePath(home, run)}
	stored, err := disk.ReadRegular(lease.path, longestLease)
	if err != nil || json.NewDecoder(bytes.NewReader(stored)).Decode(lease) != nil || lease.Root == "" {
		return c, false
	}
	for _, s := range slotsIn(disk.Area(lease.Root)) {
		if !s.ownedBy(lease) {
			continue
		}
		note, err := disk.HoldNote(s.path())
		if err == nil && json.Unmarshal(note, &c) == nil && c.Run == run && disk.Within(s.path(), c.Dir) {
			return c, true
		}
	}
	return checkout.Checkout{}, false
}
