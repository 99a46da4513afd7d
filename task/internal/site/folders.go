package site

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/task/record"
	"devtask/worktree"
)

func (s *Site) stateDir() string {
	dir, home := s.Env.Get("XDG_STATE_HOME"), s.Env.Get("HOME")
	switch {
	case filepath.IsAbs(dir):
		return filepath.Join(dir, "devtask")
	case filepath.IsAbs(home):
		return filepath.Join(home, ".local", "state", "devtask")
	default:
		return filepath.Join(os.TempDir(), fmt.Sprintf("devtask-%d", os.Getuid()))
	}
}

// WorktreeRoot is the folder of a repository's slots.
func (s *Site) WorktreeRoot(repo *Repo, settings config.Settings) string {
	return worktree.Root(cmp.Or(settings.WorktreeDir, s.stateDir()), repo.Repo)
}

// CheckWorktreeRoot refuses to put worktrees inside the repository.
func (s *Site) CheckWorktreeRoot(repo *Repo, settings config.Settings) error {
	root := s.WorktreeRoot(repo, settings)
	// A home folder that is itself a repository must still be able to run tasks.
	inHomeRepo := settings.WorktreeDir == "" && disk.Same(repo.Root, s.Env.Get("HOME"))
	isInside := repo.Root != "" && disk.Holds(repo.Root, root) || disk.Holds(repo.Common, root)
	if isInside && !inHomeRepo {
		return record.CodeUsage.Errorf("worktrees cannot go in %s: inside the repository, tools would search "+
			"upward and find your own files. Set --worktree-dir to a folder outside", filepath.Dir(root))
	}
	return nil
}
