package project

import (
	"cmp"
	"path/filepath"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/task/record"
	"devtask/worktree"
)

// FormerRoots are the other folders in which a repository may have slots by default.
func (proj *Project) FormerRoots(repo *Repo) (roots []string) {
	for _, parent := range worktree.DefaultParents(repo.Repo, proj.Env)[1:] {
		if root := worktree.Root(parent, repo.Repo); disk.Exists(root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// WorktreeRoot is the folder of a repository's slots.
func (proj *Project) WorktreeRoot(repo *Repo, settings config.Settings) string {
	return worktree.Root(cmp.Or(settings.WorktreeDir, worktree.DefaultParents(repo.Repo, proj.Env)[0]), repo.Repo)
}

// CheckWorktreeRoot refuses to put worktrees inside the repository.
func (proj *Project) CheckWorktreeRoot(repo *Repo, settings config.Settings) error {
	root := proj.WorktreeRoot(repo, settings)
	// A home folder that is itself a repository must still be able to run tasks.
	inHomeRepo := settings.WorktreeDir == "" && disk.Same(repo.Root, proj.Env.Get("HOME"))
	isInside := repo.Root != "" && disk.Contains(repo.Root, root) || disk.Contains(repo.Common, root)
	if isInside && !inHomeRepo {
		return record.CodeUsage.Errorf("worktrees cannot go in %s: inside the repository, tools would search "+
			"upward and find your own files. Set --worktree-dir to a folder outside", filepath.Dir(root))
	}
	return nil
}
