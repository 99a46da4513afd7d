package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/ecosystem"
	"devtask/task/internal/site"
)

// dependenciesOf lists those that the workspace does not look after itself.
func dependenciesOf(repo *site.Repo, w Workspace) []ecosystem.Dependencies {
	if repo.Root == "" || len(w.Setup) > 0 {
		return nil
	}
	var all []ecosystem.Dependencies
	for _, e := range ecosystem.All() {
		found, has := e.Dependencies(filepath.Join(repo.Root, repo.Folder), repo.Root)
		mentions := func(glob string) bool { return strings.Contains(glob, found.Folder) }
		if has && !slices.ContainsFunc(slices.Concat(w.Copy, w.Cache), mentions) {
			found.Dir, _ = filepath.Rel(repo.Root, found.Dir)
			all = append(all, found)
		}
	}
	return all
}
