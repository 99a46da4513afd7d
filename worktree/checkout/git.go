package checkout

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
)

// A tree's own git is the directory .git in it. Its objects and reflogs are beside the
// registration, and are linked from there, so that a task's commits survive the tree.

// GitDir is the git dir that the task sees, and may have changed or broken.
func (c *Checkout) GitDir() string {
	if c.HasOwnGit {
		return filepath.Join(c.Dir, ".git")
	}
	return c.Admin
}

// PersistentPath is a path in the part of the tree's own git that survives it. The task can write there.
func (c *Checkout) PersistentPath(name ...string) string {
	return filepath.Join(append([]string{c.Admin, "private"}, name...)...)
}

// GivenRefs is a file like packed-refs with the refs that the task began with.
func (c *Checkout) GivenRefs() string { return filepath.Join(c.Admin, "given-refs") }

// GivenLogs has the lines that the reflogs began with.
func (c *Checkout) GivenLogs() string { return filepath.Join(c.Admin, "given-logs") }

// HasGitDir is false once the task has deleted its own git, or has made another repository in its place.
func (c *Checkout) HasGitDir() bool {
	_, err := os.Readlink(filepath.Join(c.GitDir(), "objects"))
	return c.HasOwnGit && c.Dir != "" && err == nil
}

// GitStamp changes when a task stages, commits or changes a ref.
func (c *Checkout) GitStamp() []scan.Stat {
	var stamp []scan.Stat
	for _, name := range []string{"index", "HEAD", "logs/HEAD", "reftable/tables.list"} {
		stamp = append(stamp, scan.Lstat(filepath.Join(c.GitDir(), name)))
	}
	if c.HasOwnGit {
		stamp = append(stamp, scan.Lstat(c.GitDir()+"/packed-refs"), scan.Lstat(c.PersistentPath("logs/refs/stash")),
			scan.Lstat(filepath.Join(c.GitDir(), "worktrees")))
		_ = filepath.WalkDir(c.GitDir()+"/refs", func(path string, _ fs.DirEntry, _ error) error {
			stamp = append(stamp, scan.Lstat(path))
			return nil
		})
	}
	return stamp
}

// OwnRefs reads the refs of the tree's git. If the task has deleted that, it returns the refs that the task began
// with.
func (c *Checkout) OwnRefs() git.RefValues {
	if !c.HasGitDir() {
		return git.ReadPackedRefs(c.GivenRefs())
	}
	return git.ReadRefs(c.GitDir())
}

// OwnHead is the object that the HEAD of its own git leads to, given its refs. It may be empty.
func (c *Checkout) OwnHead(refs git.RefValues) git.Commit {
	if c.HasGitDir() {
		return git.Commit(refs.Resolve(git.ReadRefFile(filepath.Join(c.GitDir(), "HEAD"))))
	}
	if logged := c.Logged(c.PersistentPath("logs", "HEAD")); len(logged) > 0 {
		return git.Commit(logged[0])
	}
	return c.Start()
}

// Logged lists what the task has added to some reflogs of its own git, newest first in each.
func (c *Checkout) Logged(files ...string) (objects []string) {
	// The first field is the earlier value, which dropping a stash entry rewrites.
	given := scan.Set{}
	for _, line := range git.ReadLines(c.GivenLogs()) {
		_, entry, _ := strings.Cut(line, " ")
		given[entry] = true
	}
	for _, file := range files {
		for _, line := range slices.Backward(git.ReadLines(file)) {
			_, entry, _ := strings.Cut(line, " ")
			object, _, _ := strings.Cut(entry, " ")
			if !given[entry] && git.Commit(object).IsID() && strings.Trim(object, "0") != "" {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

// OtherLogs lists the reflogs of the stash, of the branches, and of the worktrees that the task has added.
func (c *Checkout) OtherLogs() []string {
	files := []string{c.PersistentPath("logs/refs/stash")}
	_ = filepath.WalkDir(c.PersistentPath("logs/refs/heads"), func(path string, _ fs.DirEntry, _ error) error {
		files = append(files, path)
		return nil
	})
	for _, entry := range disk.List(filepath.Join(c.GitDir(), "worktrees")) {
		files = append(files, filepath.Join(c.GitDir(), "worktrees", entry.Name(), "logs", "HEAD"))
	}
	return files
}

// ConfigDigest digests the config file of the tree's git.
func (c *Checkout) ConfigDigest() string {
	digest, _ := disk.Digest(filepath.Join(c.GitDir(), "config")) // one that is gone differs
	return digest
}

// HooksDigest digests the hooks of the tree's git.
func (c *Checkout) HooksDigest() string {
	sum, dir := sha256.New(), filepath.Join(c.GitDir(), "hooks")
	for _, entry := range disk.List(dir) {
		target, _ := os.Readlink(filepath.Join(dir, entry.Name()))
		content := ""
		if target == "" {
			content, _ = disk.Digest(filepath.Join(dir, entry.Name())) // a directory counts by its name
		}
		_, _ = fmt.Fprintln(sum, entry.Name(), target, content)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
