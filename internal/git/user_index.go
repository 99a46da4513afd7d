package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/crash"
	"devtask/internal/disk"
)

// IndexUpdate replaces the user's index under git's own lock. The next index is a file beside it until Install.
// The caller sees to it that one devtask at a time does this, so a lock with lockMark is its own or a dead one's.
type IndexUpdate struct{ repo Repo }

const (
	lockMark = "devtask is applying a result. If it was killed, run: devtask sweep\n"
	// indexLockWait outlasts the git status of an editor or a prompt.
	indexLockWait = 2 * time.Second
)

// UpdateOfIndex changes nothing yet.
func (r Repo) UpdateOfIndex() IndexUpdate { return IndexUpdate{r} }

func (u IndexUpdate) file(suffix string) string { return filepath.Join(u.repo.GitDir, "index"+suffix) }

// Next is the repository with the next index.
func (u IndexUpdate) Next() Repo { return u.repo.OnIndex(u.file(".devtask")) }

// IsPending reports whether there is a next index that has not been installed.
func (u IndexUpdate) IsPending() bool { return disk.Exists(u.file(".devtask")) }

func (u IndexUpdate) isLocked() bool {
	content, err := disk.ReadRegular(u.file(".lock"), int64(len(lockMark))+1)
	return err == nil && string(content) == lockMark
}

// Begin takes the lock, and makes the next index a copy of the user's.
func (u IndexUpdate) Begin(ctx context.Context) error {
	for started := time.Now(); !u.isLocked(); {
		err := u.lock()
		if err == nil {
			break
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if ctx.Err() != nil || time.Since(started) > indexLockWait {
			return fmt.Errorf("another git process has locked your index; if none is running, delete %s",
				u.file(".lock"))
		}
		time.Sleep(20 * time.Millisecond)
	}
	_ = os.Remove(u.file(".devtask.lock")) // a killed git's
	index, err := os.Open(u.file(""))
	if err != nil {
		return err
	}
	defer index.Close()
	info, err := index.Stat()
	if err != nil {
		return err
	}
	// Written in place, so that IsPending stays true if this is a second attempt.
	next, err := os.OpenFile(u.file(".devtask"), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(next, index)
	// From the time of an index git tells which entries to distrust.
	return errors.Join(err, next.Close(), os.Chtimes(next.Name(), info.ModTime(), info.ModTime()))
}

// lock uses a link, so that the lock never exists without its mark.
func (u IndexUpdate) lock() error {
	crash.Point("before index lock")
	defer crash.Point("after index lock")
	mark := u.file(".devtask-mark")
	defer os.Remove(mark) //nolint:errcheck // End tries again
	if err := os.WriteFile(mark, []byte(lockMark), 0o666); err != nil {
		return err
	}
	err := os.Link(mark, u.file(".lock"))
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	lock, err := os.OpenFile(u.file(".lock"), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	if _, err = lock.WriteString(lockMark); err != nil {
		_ = os.Remove(lock.Name())
	}
	return errors.Join(err, lock.Close())
}

// Change sets some entries of the next index. They keep skip-worktree and assume-unchanged, and those among
// sparse get skip-worktree.
func (u IndexUpdate) Change(ctx context.Context, changes []Change, sparse []string) error {
	next := u.Next()
	before, err := next.Entries(ctx)
	if err != nil {
		return err
	}
	var removed, set []IndexEntry
	isSet := map[string]bool{}
	for _, change := range changes {
		if change.New == ModeAbsent {
			removed = append(removed, Removal(change.Path, Commit(change.Was)))
			continue
		}
		set = append(set, change.Entry())
		isSet[change.Path] = true
	}
	var assumed []string
	skipped := slices.DeleteFunc(slices.Clone(sparse), func(path string) bool { return !isSet[path] })
	for _, entry := range before {
		if isSet[entry.Path] && entry.Sparse {
			skipped = append(skipped, entry.Path)
		} else if isSet[entry.Path] && entry.Hidden {
			assumed = append(assumed, entry.Path)
		}
	}
	if err = next.SetEntries(ctx, append(removed, set...)); err != nil {
		return err
	}
	return errors.Join(
		next.feedIndex(ctx, skipped, "update-index", "--skip-worktree", "-z", "--stdin"),
		next.feedIndex(ctx, assumed, "update-index", "--assume-unchanged", "-z", "--stdin"),
	)
}

// Install makes the next index the user's. Like is any commit of the repository.
func (u IndexUpdate) Install(like Commit) error {
	next := u.file(".devtask")
	if err := errors.Join(SealIndex(next, like), disk.SyncPath(next)); err != nil {
		return err
	}
	return disk.Rename(next, u.file(""))
}

// End drops a next index that was not installed, and gives up the lock. It leaves another program's lock alone.
func (u IndexUpdate) End() error {
	for _, suffix := range []string{".devtask", ".devtask.lock", ".devtask-mark"} {
		_ = os.Remove(u.file(suffix))
	}
	if !u.isLocked() {
		return nil
	}
	return os.Remove(u.file(".lock"))
}
