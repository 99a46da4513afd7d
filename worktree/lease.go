package worktree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"devtask/internal/crash"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
)

const (
	leaseVersion = 1
	longestLease = 1 << 20
	// maxAge is how long a run whose owner cannot be told counts as alive, and
	// how long a cached tree may be idle.
	maxAge = 7 * 24 * time.Hour
)

// Lease says that a run is under way, and holds what a sweep needs to end it.
type Lease struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	// Dir is the run's directory.
	Dir string `json:"folder"`
	// Root is the directory of the slots; a run in place has none.
	Root string `json:"root,omitempty"`
	// Repo is set when the worktree is of another repository.
	Repo    string     `json:"repo,omitempty"`
	Group   proc.Group `json:"family"`
	Host    string     `json:"host"`
	Boot    string     `json:"boot,omitempty"`
	Started time.Time  `json:"started"`

	path string
	file *os.File
	// copied is set when the lease came with a copy of its repository.
	copied bool
}

// storedLease is the first line of a lease's file. The members of its process group may follow. A lease of an
// earlier release may lack the fields that are added here.
type storedLease struct {
	*Lease
	Home    string        `json:"home,omitempty"`
	File    string        `json:"file,omitempty"`
	Machine string        `json:"machine,omitempty"`
	Owner   proc.Identity `json:"owner,omitempty"`
}

func leasePath(home disk.Area, run string) string { return home.Path("leases", run+".json") }

// Acquire takes the lease of a new run. The file is locked before it has its
// name, so that no sweep ever sees it unlocked.
func Acquire(home disk.Area, run Lease) (*Lease, error) {
	l := &run
	l.Version = leaseVersion
	l.Group = proc.NewGroup()
	l.Started = time.Now()
	l.path = leasePath(home, l.Run)
	machine := proc.ThisMachine()
	err := os.MkdirAll(filepath.Dir(l.path), 0o700)
	if err == nil {
		l.file, err = os.CreateTemp(string(home), ".tmp-lease-")
	}
	if err != nil {
		return nil, err
	}
	// Where there are no locks the owner cannot be told, and the age limit applies.
	if lockErr := disk.TryLock(l.file); lockErr != nil {
		machine = proc.Machine{}
	}
	l.Host, l.Boot = machine.Host, machine.Boot
	line, err := json.Marshal(storedLease{
		Lease: l, Home: string(home), File: l.fileID(), Machine: machine.ID, Owner: proc.Self(),
	})
	if err == nil {
		_, err = l.file.Write(append(line, '\n'))
	}
	if err == nil {
		err = disk.Rename(l.file.Name(), l.path)
	}
	if err != nil {
		_ = os.Remove(l.file.Name())
		l.Unlock()
		return nil, err
	}
	// A shorter list of members leaves old bytes after it, which are never read.
	l.Group.StoreMembers(func(members []byte) { _, _ = l.file.WriteAt(members, int64(len(line)+1)) })
	return l, nil
}

// Release ends the lease: there is nothing left to sweep.
func (l *Lease) Release() {
	crash.Point("before releasing the lease")
	_ = os.Remove(l.path)
	l.Unlock()
}

// Unlock gives up the lease without ending it, so that the next sweep takes it.
func (l *Lease) Unlock() {
	l.Group.StoreMembers(nil)
	_ = l.file.Close()
}

// Leased reports whether a run is under way, or waits for a sweep.
func Leased(home disk.Area, run string) bool { return disk.Exists(leasePath(home, run)) }

// Alive reports whether a run has an owner, as far as that can be told.
func Alive(home disk.Area, run string) bool {
	l, err := openLease(leasePath(home, run), toInspect)
	if l != nil {
		l.Unlock()
	}
	return errors.Is(err, disk.ErrLocked)
}

// Orphans locks and returns the leases whose owners are gone. A damaged lease
// is reported and left alone. One that was copied leads to nothing of the original.
func Orphans(home disk.Area) (orphans []*Lease, problems []string) {
	for _, entry := range disk.List(home.Path("leases")) {
		path := home.Path("leases", entry.Name())
		switch l, err := openLease(path, toSweep); {
		case err == nil && l.copied:
			if err = l.detachFromOriginal(); err != nil {
				l.Unlock()
				problems = append(problems, fmt.Sprintf(
					"Run %s came with a copy of the repository, and stays: %v. To try again: devtask sweep",
					l.Run, err))
				continue
			}
			orphans = append(orphans, l)
		case err == nil:
			orphans = append(orphans, l)
		case !errors.Is(err, disk.ErrLocked) && !errors.Is(err, fs.ErrNotExist):
			problems = append(problems, fmt.Sprintf(
				"Skipped the lease %s: %v. If git worktree list shows a worktree of that run, "+
					"copy what you need from it; then delete the lease.", path, err))
		}
	}
	return orphans, problems
}

// purpose says why another process's lease is opened.
type purpose int

const (
	toInspect purpose = iota
	toSweep
)

// openLease returns ErrLocked unless the owner is gone.
func openLease(path string, why purpose) (*Lease, error) {
	file, err := os.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	l := &Lease{path: path, file: file}
	if err = l.read(why); err != nil {
		l.Unlock()
		return nil, err
	}
	return l, nil
}

func (l *Lease) read(why purpose) error {
	lock := disk.TryShare
	if why == toSweep {
		lock = disk.TryLock
	}
	lockErr := lock(l.file)
	if errors.Is(lockErr, disk.ErrLocked) {
		return lockErr
	}
	if !disk.Exists(l.path) { // released since we opened it
		return fs.ErrNotExist
	}
	stored := storedLease{Lease: l}
	lines := json.NewDecoder(io.LimitReader(l.file, longestLease))
	if err := lines.Decode(&stored); err != nil || l.Run+".json" != filepath.Base(l.path) {
		return errors.New("it is damaged")
	}
	if l.Version != leaseVersion {
		return errors.New("another version of devtask wrote it")
	}
	l.copied = l.isCopy(stored.Home)
	if l.copied {
		return nil
	}
	here, there := proc.ThisMachine(), proc.Machine{Host: l.Host, ID: stored.Machine, Boot: l.Boot}
	// A lock taken on another machine may not show here.
	canTell := lockErr == nil && here.Same(there)
	if !canTell && time.Since(l.Started) < maxAge {
		return disk.ErrLocked
	}
	if !here.SameBoot(there) {
		return nil
	}
	if stored.Owner.Alive() && stored.File != l.fileID() {
		return disk.ErrLocked // its owner has the lock of the file that this one was copied from
	}
	if why == toInspect {
		return nil
	}
	var members json.RawMessage
	if err := lines.Decode(&members); err == nil {
		l.Group.RestoreMembers(members, l.Root)
	}
	return nil
}

// fileID tells the lease's file from a copy of it.
func (l *Lease) fileID() string {
	var stat syscall.Stat_t
	_ = syscall.Fstat(int(l.file.Fd()), &stat)
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}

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

// detachFromOriginal removes the copy's traces of the run, and leaves a lease that refers to no process, slot or
// directory of the original. A run's directory in output_dir is only a link here.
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
