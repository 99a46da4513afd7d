package worktree

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
)

// StateDir is devtask's directory by the XDG specification, in which earlier releases had every worktree.
func StateDir(env proc.Env) string {
	switch dir, home := env.Get("XDG_STATE_HOME"), env.Get("HOME"); {
	case filepath.IsAbs(dir):
		return filepath.Join(dir, "devtask")
	case filepath.IsAbs(home):
		return filepath.Join(home, ".local", "state", "devtask")
	default:
		return filepath.Join(os.TempDir(), fmt.Sprintf("devtask-%d", os.Getuid()))
	}
}

// DefaultParents lists the directories that may hold a repository's root, the best first. All its checkouts get
// the same one where possible, since the roots in the others are emptied.
//
// Servers and linters skip what is below a dot directory, so the path has none unless the checkout's has one. Next
// best is an XDG_STATE_HOME that the user has set, then a directory from which no upward search finds a project,
// and then one on the repository's file system, where files can be cloned.
func DefaultParents(repo git.Repo, env proc.Env) []string {
	checkout, state := cmp.Or(repo.Root, repo.Common), StateDir(env)
	allowsDot := hasDotDir(checkout) && hasDotDir(filepath.Dir(repo.Common))
	var parents []string
	if home := env.Get("HOME"); filepath.IsAbs(home) && disk.IsDir(disk.Resolve(home)) {
		parents = append(parents, filepath.Join(home, "devtask-trees"))
	}
	if shared := fmt.Sprintf("/var/tmp/devtask-%d", os.Getuid()); disk.CanBePrivate(shared) {
		parents = append(parents, shared)
	}
	parents = append(parents, state)
	// Each drawback outweighs all those after it.
	rank := map[string]int{}
	for _, candidate := range parents {
		parent := disk.Resolve(candidate)
		count := 0
		for _, isDrawback := range []bool{
			hasDotDir(parent) && !allowsDot,
			parent != disk.Resolve(state) || !filepath.IsAbs(env.Get("XDG_STATE_HOME")),
			disk.Within(checkout, parent) || isBelowProject(parent),
			!disk.OnOneFileSystem(parent, repo.Common),
		} {
			if count *= 2; isDrawback {
				count++
			}
		}
		rank[candidate] = count
	}
	slices.SortStableFunc(parents, func(a, b string) int { return rank[a] - rank[b] })
	return parents
}

func hasDotDir(path string) bool { return strings.Contains(path, "/.") }

func isBelowProject(path string) bool {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if disk.Exists(dir+"/.git") || disk.Exists(dir+"/node_modules") {
			return true
		}
	}
	return false
}

// NameOf is what a repository is called: some tools name things after the
// directory that they run in. It keeps the dots of a name such as three.js.
func NameOf(repo git.Repo) string {
	name := baseName(repo)
	if slug := text.Slug(name); slug != strings.ReplaceAll(name, ".", "-") {
		return slug
	}
	return name
}

func baseName(repo git.Repo) string {
	dir := repo.Common
	if strings.HasPrefix(filepath.Base(dir), ".") {
		dir = filepath.Dir(dir)
	}
	return strings.TrimSuffix(filepath.Base(dir), ".git")
}

// keyLength is that of the digest which ends a root's name.
const keyLength = 10

// Root is the directory, inside parent, for one repository's slots. Its name is short, since
// the path of a Unix socket has room for about 100 bytes. A root with the longer name that
// earlier versions gave stays in use while it holds anything: build caches know its path.
func Root(parent string, repo git.Repo) string {
	parent = disk.Resolve(parent)
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(repo.Common)))[:keyLength]
	long := disk.Area(filepath.Join(parent, text.Slug(baseName(repo))+"-"+key))
	if long.Marked() && !isVacant(long) {
		return string(long)
	}
	return filepath.Join(parent, key)
}

// ofOneRepository reports whether two roots differ at most in the length of their names.
func ofOneRepository(a, b string) bool {
	return a[max(0, len(a)-keyLength):] == b[max(0, len(b)-keyLength):]
}

// isVacant reports whether a root has no directories but empty ones.
func isVacant(root disk.Area) bool {
	return !slices.ContainsFunc(disk.List(string(root)), func(entry fs.DirEntry) bool {
		return entry.IsDir() && len(disk.List(root.Path(entry.Name()))) > 0
	})
}

// removeIfVacant removes a vacant root with a long name. A slot goes only while it is empty, so
// a run that has just claimed one keeps the root.
func removeIfVacant(root disk.Area) error {
	if len(filepath.Base(string(root))) <= keyLength || !root.Marked() || !isVacant(root) {
		return nil
	}
	for _, s := range slotsIn(root) {
		_ = syscall.Rmdir(s.path())
	}
	if slices.ContainsFunc(disk.List(string(root)), fs.DirEntry.IsDir) {
		return nil
	}
	return root.Remove(string(root))
}

// RescueDir is the directory, in a root, for patches that could not be written to a run's own directory.
func RescueDir(root string) string { return filepath.Join(root, "rescued") }
