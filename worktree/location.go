package worktree

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
)

// StateDir is devtask's folder by the XDG specification, in which earlier releases had every worktree.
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

// DefaultParents lists the folders that may hold a repository's root, the one to use first. All its
// checkouts get the same where they can, since the others are emptied.
//
// Servers and linters pass over what lies below a dot directory, so the path has none unless the checkout's
// has one. Of the rest, a folder is better if no search upward from it finds a project, and then if
// it is on the repository's file system, where files can be cloned.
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
	faults := func(parent string) (count int) {
		parent = disk.Resolve(parent)
		for _, isFault := range []bool{
			hasDotDir(parent) && !allowsDot,
			parent != disk.Resolve(state) || !filepath.IsAbs(env.Get("XDG_STATE_HOME")),
			disk.Within(checkout, parent) || isBelowProject(parent),
			!disk.OnOneFileSystem(parent, repo.Common),
		} {
			if count *= 2; isFault {
				count++
			}
		}
		return count
	}
	slices.SortStableFunc(parents, func(a, b string) int { return faults(a) - faults(b) })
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
