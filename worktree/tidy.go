package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"devtask/internal/disk"
	"devtask/worktree/mirror"
)

// Tidied is what Tidy did and saw.
type Tidied struct {
	// Dropped counts the cached trees that were removed.
	Dropped int
	// Abandoned are directories with unsaved work whose lease is gone.
	Abandoned []string
}

// Tidy bounds the pool. It keeps at most keep trees in the root own. There, and in the other repositories' roots
// next to it, it removes the trees that have been idle too long or whose repository is gone.
func Tidy(own string, keep int) (tidied Tidied, err error) {
	entries, _ := os.ReadDir(filepath.Dir(own))
	for _, entry := range entries {
		area := disk.Area(filepath.Join(filepath.Dir(own), entry.Name()))
		repo, linkErr := os.Readlink(area.Path(repoName))
		if !entry.IsDir() || linkErr != nil {
			continue
		}
		_, statErr := os.Lstat(repo)
		gone := errors.Is(statErr, os.ErrNotExist)
		isOwn := ofOneRepository(string(area), own)
		busy := false
		for _, s := range slotsIn(area) {
			info, cachedErr := os.Lstat(s.path(cachedName))
			surplus := isOwn && s.number >= keep
			if cachedErr == nil && (gone || surplus || time.Since(info.ModTime()) > maxAge) {
				// The rename is atomic, so a reusing run gets all of it or nothing.
				err = errors.Join(err, area.DiscardOutside(s.path(cachedName)))
				tidied.Dropped++
			}
			abandoned := s.reap()
			if abandoned && (isOwn || gone) {
				tidied.Abandoned = append(tidied.Abandoned, s.path())
			}
			s.removeIfEmpty()
			busy = busy || s.owner() != "" || disk.Held(s.path())
		}
		if isOwn {
			dropped, trimErr := trimPrivate(area, keep)
			tidied.Dropped, err = tidied.Dropped+dropped, errors.Join(err, trimErr)
		}
		err = errors.Join(err, tidyCaches(area, isOwn && keep == 0), area.EmptyTrash())
		if gone && !busy && area.Marked() && !disk.Exists(RescueDir(string(area))) {
			err = errors.Join(err, area.Remove(string(area)))
		}
		// A run may be about to claim a slot in own.
		if string(area) != own || keep == 0 {
			err = errors.Join(err, removeIfVacant(area))
		}
	}
	return tidied, err
}

// tidyCaches removes the lists of earlier runs that no mirror has used for too long, or else all.
func tidyCaches(area disk.Area, all bool) (err error) {
	for _, entry := range disk.List(area.Path(mirror.CachesName)) {
		if info, statErr := entry.Info(); statErr == nil && (all || time.Since(info.ModTime()) > maxAge) {
			err = errors.Join(err, area.Discard(area.Path(mirror.CachesName, entry.Name())))
		}
	}
	return err
}

// reap frees a slot whose lease no longer exists, unless it holds unsaved work.
func (s slot) reap() (abandoned bool) {
	// An owner gives up its slot before its lease, so the claim is read again.
	stale := func() bool {
		owner := s.owner()
		if owner == "" {
			return false
		}
		_, err := os.Lstat(owner)
		return errors.Is(err, os.ErrNotExist) && s.owner() == owner
	}
	if !stale() {
		return false
	}
	if disk.Held(s.path()) {
		return true
	}
	if lock, err := os.Open(s.path()); err == nil {
		defer lock.Close()
		lockErr := disk.TryLock(lock)
		if lockErr == nil && stale() {
			_ = s.free() // what is left is trash, which Tidy reports
		}
	}
	return false
}

// Mirrors counts the cached trees in a root that are mirrors.
func Mirrors(root string) (count int) {
	for _, s := range slotsIn(disk.Area(root)) {
		if cached, _ := readLabel(s.path(cachedName)); cached.Checkout != "" {
			count++
		}
	}
	return count
}

// Usage counts the cached trees in a root, and lists the slots with unsaved work whose run has died.
func Usage(root string, home disk.Area) (cached int, unsaved []string) {
	for _, s := range slotsIn(disk.Area(root)) {
		if disk.Exists(s.path(cachedName)) {
			cached++
		}
		if disk.Held(s.path()) && !Alive(home, s.ownerRun()) {
			unsaved = append(unsaved, s.path())
		}
	}
	return cached, unsaved
}
