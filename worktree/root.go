package worktree

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
)

// projectName is what a repository is called: some tools name things after the
// folder that they run in.
func projectName(repo git.Repo) string {
	dir := repo.Common
	if strings.HasPrefix(filepath.Base(dir), ".") {
		dir = filepath.Dir(dir)
	}
	return text.Slug(strings.TrimSuffix(filepath.Base(dir), ".git"))
}

// Root is the folder, inside parent, for one repository's slots.
func Root(parent string, repo git.Repo) string {
	sum := sha256.Sum256([]byte(repo.Common))
	return filepath.Join(disk.Resolve(parent), fmt.Sprintf("%s-%x", projectName(repo), sum[:5]))
}

// Spare is the folder, in a root, for patches that a run's own folder did not take.
func Spare(root string) string { return filepath.Join(root, "rescued") }
