package worktree

import (
	"errors"
	"path/filepath"
	"syscall"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
)

// A copy of a repository has the leases of the runs that were under way in the
// original, and none of their locks. It differs from a repository that was moved
// in that the original is still there.

// IsLeaseCopied reports whether a run's lease came with a copy of its repository.
func IsLeaseCopied(home disk.Area, run string) bool {
	l, _ := openLease(leasePath(home, run), toInspect)
	if l == nil {
		return false
	}
	defer l.Unlock()
	return l.copied
}

func (l *Lease) home() disk.Area { return disk.Area(filepath.Dir(filepath.Dir(l.path))) }

// isCopy reports whether the home in which the lease was taken is another one,
// which still knows the run.
func (l *Lease) isCopy(origin string) bool {
	if origin == "" {
		origin = l.guessOrigin()
	}
	knows := disk.Exists(leasePath(disk.Area(origin), l.Run)) || disk.Exists(filepath.Join(origin, "runs", l.Run))
	return origin != "" && knows && !disk.SameDir(l.home(), origin)
}

// guessOrigin is for a lease that does not name its home.
func (l *Lease) guessOrigin() string {
	for _, s := range slotsIn(disk.Area(l.Root)) {
		if s.ownedBy(l) {
			return filepath.Dir(filepath.Dir(s.owner()))
		}
	}
	if runs := filepath.Dir(l.Dir); filepath.Base(runs) == "runs" && disk.Area(filepath.Dir(runs)).Marked() {
		return filepath.Dir(runs)
	}
	return ""
}

// detachFromOriginal removes the copy's traces of the run, and leaves a lease that leads to
// no process, slot or folder. A run's folder in output_dir is only a link here.
func (l *Lease) detachFromOriginal() error {
	home := l.home()
	l.Group = proc.Group{}
	l.Root = ""
	l.Repo = ""
	l.Dir = home.Path("runs", l.Run)
	admin := git.Repo{Common: filepath.Dir(string(home))}.AdminDir(l.Run)
	err := errors.Join(home.DiscardOutside(admin), home.Remove(home.Path("admin-"+l.Run)), home.Discard(l.Dir))
	_ = syscall.Rmdir(filepath.Dir(admin)) // as git does once it is empty
	return err
}
