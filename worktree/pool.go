package worktree

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/hot"
)

// The state directory of a cached tree holds these.
const (
	cachedTreeName = "tree"
	labelName      = "label.json"
)

// label says what a cached tree was checked out from, and under which rules.
type label struct {
	Run   string     `json:"run"`
	Base  git.Commit `json:"base"`
	Rules string     `json:"rules"`
	Jail  bool       `json:"untrusted"`
	Index scan.Stat  `json:"index"`
	// Staged is the tree in that index, unless it is the base's.
	Staged git.Tree `json:"staged,omitempty"`
	// Time is when it was cached.
	Time int64 `json:"time,omitempty"`
	// Checkout is the one that a mirror belongs to, and Format that of the mirror's state.
	Checkout string `json:"checkout,omitempty"`
	Format   int    `json:"format,omitempty"`
}

// mirrorFormat is zero in the label of a mirror that held the only copy of its runs' outputs.
const mirrorFormat = 2

func readLabel(state string) (l label, err error) {
	err = disk.ReadJSON(filepath.Join(state, labelName), &l)
	return l, err
}

func (t *Tree) label() label {
	l := label{
		Run: t.spec.Lease.Run, Base: t.Base, Rules: t.rules(), Jail: t.Jail, Index: scan.Lstat(t.Index()),
		Time: time.Now().UnixNano(),
	}
	if t.mirror != nil {
		l.Checkout, l.Format, l.Staged = t.spec.Mirror.Root, mirrorFormat, t.spec.Work.Staged
	}
	return l
}

// WillBeCached reports whether the pool has room for the tree.
func (t *Tree) WillBeCached() bool {
	return t.slot.number < t.spec.PoolSize && !t.Lost && !t.isUncacheable && disk.IsDir(t.Dir)
}

// DisableCaching keeps the tree out of the pool.
func (t *Tree) DisableCaching() { t.isUncacheable = true }

// ReturnToPool unregisters the worktree and keeps its files for the next run, if the
// pool has room. Changes is what the save found.
func (t *Tree) ReturnToPool(changes scan.Changes) error {
	if t.Held() {
		return disk.ErrUnsaved
	}
	if t.WillBeCached() {
		hasFiles := func(_ string, dir *scan.Node) bool { return len(dir.Children) > 0 } // a submodule has none
		scan.Watch(t.spec.Journal, t.Dir, t.manifest, hasFiles)
		// Each directory that is deleted may wait for the disk. What fails here, Remove tries again.
		var group sync.WaitGroup
		group.Go(func() { _ = t.unregister() })
		if old := t.slot.path(newGitName); os.Rename(t.GitDir(), old) == nil {
			group.Go(func() { _ = t.slot.area.Remove(old) })
		}
		_ = t.cache(changes)
		group.Wait()
		defer trimPrivate(t.slot.area, t.spec.PoolSize) //nolint:errcheck // Tidy tries again, and reports it
	}
	return t.Remove()
}

// cache removes what the run added and all secrets, and moves the tree into the pool.
func (t *Tree) cache(changes scan.Changes) error {
	if _, err := t.clean(changes); err != nil {
		return err
	}
	if err := t.dropStaleStamps(changes); err != nil {
		return err
	}
	temporary := slices.DeleteFunc(slices.Clone(t.Copied), t.isKeptCopy)
	for _, secret := range append(temporary, ".git") {
		if err := t.delete(secret); err != nil {
			return err
		}
	}
	if err := errors.Join(t.emptySubmodules(), t.slot.area.Remove(hot.Dir(&t.Checkout))); err != nil {
		return err
	}
	data, err := json.Marshal(t.label())
	if err == nil && t.mirror != nil {
		err = errors.Join(t.mirror.WithholdSecrets(t.spec.Secrets, t.spec.Work.Untracked), t.mirror.Save())
	}
	if err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(t.State, labelName)) // to write over a file makes ext4 wait for the disk
	for i := range t.Submodules {
		err = errors.Join(err, t.slot.area.Remove(t.Submodules[i].State))
	}
	if err = errors.Join(err, os.WriteFile(filepath.Join(t.State, labelName), data, 0o600)); err != nil {
		return err
	}
	if err = disk.Rename(t.Dir, filepath.Join(t.State, cachedTreeName)); err != nil {
		return err
	}
	return disk.Rename(t.State, t.slot.path(cachedName))
}

// emptySubmodules leaves nothing in them but a mirror's entries.
func (t *Tree) emptySubmodules() error {
	for dir := range t.SubmodulePaths() {
		if _, viaSymlink := disk.SymlinkOnWay(t.Dir, dir); t.mirror == nil || viaSymlink {
			if err := t.delete(dir); err != nil {
				return err
			}
			continue
		}
		var inside scan.Changes
		entries, _ := os.ReadDir(filepath.Join(t.Dir, dir))
		for _, entry := range entries {
			rel := dir + "/" + entry.Name()
			inside.Added = append(inside.Added, scan.Entry{Path: rel, Now: scan.Lstat(filepath.Join(t.Dir, rel))})
		}
		if _, err := t.clean(inside); err != nil {
			return err
		}
	}
	return nil
}

// clean deletes all that differs from the manifest, except the caches and a mirror's entries, whose paths it
// returns.
func (t *Tree) clean(changes scan.Changes) (kept []string, err error) {
	var mirrored []string
	if t.mirror != nil {
		mirrored = t.mirror.Entries()
	}
	stays := scan.SetOf(mirrored)
	added, err := t.expandToKept(changes.Added, mirrored)
	if err != nil {
		return nil, err
	}
	for _, entry := range added {
		if stays[entry.Path] || t.IsCache(entry.Path) && entry.Now.Mode&unix.S_IFMT != unix.S_IFLNK {
			kept = append(kept, entry.Path)
		}
	}
	keep := scan.SetOf(kept)
	onWay := scan.Parents(kept)
	for _, entry := range slices.Concat(changes.Modified, changes.Added, added) {
		if !keep[entry.Path] && !onWay[entry.Path] {
			if err = t.delete(entry.Path); err != nil {
				return nil, err
			}
		}
	}
	for _, dir := range changes.Touched {
		if err = unix.Chmod(filepath.Join(t.Dir, dir.Path), dir.Was.Mode&0o7777); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// CachedDir is where the tree's files are while it is cached.
func (t *Tree) CachedDir() string { return t.slot.path(cachedName, cachedTreeName) }

// CheckoutRules digests all that decides the bytes of a checkout, apart from the commit.
func (s Spec) CheckoutRules() string { return s.rules("") }

func (s Spec) rules(more string) string {
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, s.Config.CheckoutRules()+s.Repo.Client().CheckoutVariables()+more)
	for _, file := range []string{filepath.Join(s.Repo.Common, "info", "attributes"), s.GlobalAttributes} {
		digest, _ := disk.Digest(file)
		_, _ = fmt.Fprintln(sum, digest)
	}
	if digest, err := disk.Digest("/etc/gitattributes"); err == nil {
		_, _ = fmt.Fprintln(sum, digest)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// rules adds what decides the files' modes and their owner.
func (t *Tree) rules() string {
	probe := t.slot.path(".umask")
	_ = os.Mkdir(probe, 0o777)
	mode := scan.Lstat(probe).Mode
	_ = os.Remove(probe)
	place := t.spec.Above.path() + "/" + NameOf(t.spec.Repo)
	return t.spec.rules(fmt.Sprintf(" %d %d", mode, os.Getuid()) + place + t.spec.mirrorRules())
}

// mirrorRules returns the settings that decide which files a mirror can have.
func (s Spec) mirrorRules() string {
	if s.Mirror == nil {
		return ""
	}
	return fmt.Sprintln(s.Mirror.Limit)
}
