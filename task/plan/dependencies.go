package plan

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/config"
	"devtask/task/project"
	"devtask/worktree/deps"
)

// dependenciesOf lists the dependencies of the project's directory that the workspace does not provide. The
// run finds those of other directories in the worktree.
func dependenciesOf(repo *project.Repo, w Workspace) []deps.Dependencies {
	if repo.Root == "" {
		return nil
	}
	var all []deps.Dependencies
	for _, e := range deps.All() {
		found, has := e.Dependencies(filepath.Join(repo.Root, repo.Folder), repo.Root)
		if !has {
			continue
		}
		found.Dir, _ = filepath.Rel(repo.Root, found.Dir)
		if !w.Provides(e, found, repo) {
			all = append(all, found)
		}
	}
	return all
}

// Provides reports whether the workspace clearly provides these dependencies: it names their directory, or a
// setup command installs them.
func (w Workspace) Provides(e *deps.Ecosystem, d deps.Dependencies, repo *project.Repo) bool {
	isTheirs := func(dir string) bool {
		found, has := e.Dependencies(filepath.Join(repo.Root, dir), repo.Root)
		return dir == d.Dir || has && found.Dir == filepath.Join(repo.Root, d.Dir)
	}
	globs := slices.Concat(w.Copy, w.Cache)
	for _, setup := range w.Setup {
		globs = append(globs, setup.Cache...)
		command := setup.Stage.Command()
		dirs := workingDirs(command, path.Join(repo.Folder, setup.Stage.Dir))
		if e.Installs(command) && slices.ContainsFunc(dirs, isTheirs) {
			return true
		}
	}
	return slices.ContainsFunc(config.Rooted(repo.Folder, globs), func(glob string) bool {
		parts := strings.Split(glob, "/")
		at := slices.Index(parts, d.InstallDir)
		if at < 0 {
			return strings.Contains(glob, "{") && strings.Contains(glob, d.InstallDir)
		}
		above := path.Join(parts[:at]...)
		return doublestar.MatchUnvalidated(path.Join(above, d.InstallDir), path.Join(d.Dir, d.InstallDir)) ||
			!strings.ContainsAny(above, "*?[{") && isTheirs(path.Clean(above))
	})
}

// workingDirs lists the directories that a command changes to, or else dir, where it starts.
func workingDirs(command, dir string) []string {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()=\"'", r) })
	moves := []string{"cd", "pushd", "-C", "--prefix", "--cwd", "--dir", "--directory", "--project"}
	var dirs []string
	for i, word := range words {
		if slices.Contains(moves, word) && i+1 < len(words) {
			dirs = append(dirs, path.Join(dir, words[i+1]))
		}
	}
	if len(dirs) == 0 {
		return []string{dir}
	}
	return dirs
}
