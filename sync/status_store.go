package sync

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devtask/internal/crash"
	"devtask/internal/disk"
	"devtask/internal/scan"
)

const (
	// statusesName is the directory, in devtask's own, with the stored status of each large checkout.
	statusesName = "statuses"
	// statusFormat is part of a file's name.
	statusFormat = 1
	// largeIndex is the size of an index with some 3,000 entries. Below it, a whole git status costs too little.
	largeIndex = 256 << 10
	// maxStatusAge is how long that of an idle checkout is kept.
	maxStatusAge = 14 * 24 * time.Hour
)

// storedStatus is stored as a gob without its Files, which follow as a manifest.
type storedStatus struct {
	Status
	Key string
	// Recent are the paths that changed after git began to look, so that its answer for them may be outdated.
	Recent []string
}

func (s Source) isLarge() bool {
	return scan.Lstat(s.Repo.UserIndex()).Size >= int64(crash.Threshold(largeIndex))
}

// statusKey digests the index, the config and the rules outside the checkout. It is empty if one of those files
// is so young that it may change again and keep its identity.
func (s Source) statusKey(ctx context.Context, index scan.Stat, began int64) (string, error) {
	config, err := s.Repo.Config(ctx) // s.Config may be unset, a parent repository's, or as old as a dashboard
	files := []scan.Stat{index}
	for _, file := range []string{
		s.Repo.GlobalIgnores(config), filepath.Join(s.Repo.Common, "info", "exclude"),
		s.Repo.GlobalAttributes(config), filepath.Join(s.Repo.Common, "info", "attributes"), "/etc/gitattributes",
	} {
		files = append(files, scan.Lstat(disk.Resolve(file)))
	}
	if err != nil || slices.ContainsFunc(files, func(file scan.Stat) bool { return file.CTime >= began }) {
		return "", err
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, files, config, s.Repo.Client().CheckoutVariables()))), nil
}

func (s Source) statusFile() string {
	key := sha256.Sum256(fmt.Append(nil, statusFormat, s.Repo.Root))
	return s.Home.Path(statusesName, fmt.Sprintf("%x", key[:8]))
}

func (s Source) loadStatus() (stored storedStatus, err error) {
	file, err := os.Open(s.statusFile())
	if err != nil {
		return stored, err
	}
	defer file.Close()
	from := bufio.NewReader(file) // from which gob takes no more than its own bytes
	if err = gob.NewDecoder(from).Decode(&stored); err == nil {
		stored.Files, err = scan.Decode(from, scan.Lstat(file.Name()).Size)
	}
	return stored, err
}

// storeStatus ignores errors, since the next status can do without.
func (r *statusReader) storeStatus(now Status) {
	stored := storedStatus{Status: now, Key: r.key}
	stored.Files = nil
	stored.Recent = now.Files.Select(func(n *scan.Node) bool { return n.CTime >= r.began })
	if now.Files.CTime >= r.began {
		stored.Recent = append(stored.Recent, ".")
	}
	file := r.statusFile()
	for _, other := range disk.List(filepath.Dir(file)) {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > maxStatusAge {
			_ = os.Remove(r.Home.Path(statusesName, other.Name()))
		}
	}
	_ = os.MkdirAll(filepath.Dir(file), 0o700)
	_ = os.Remove(file) // to replace a file makes ext4 start writing it out
	_ = disk.Replace(file, func(to io.Writer) error {
		return errors.Join(gob.NewEncoder(to).Encode(stored), now.Files.Encode(to))
	})
}

// ForgetStatuses deletes those that are stored for the checkouts of a repository.
func ForgetStatuses(home disk.Area) error { return home.Remove(home.Path(statusesName)) }
