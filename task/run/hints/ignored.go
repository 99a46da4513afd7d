package hints

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/pathswap"
	"devtask/task/record"
)

// Places are the roots of the user's checkout and of the worktree, and the project's folder below each.
type Places struct{ Checkout, Tree, Folder string }

// MissingIgnored lists the ignored files that a stage's output names, and that the checkout has and the tree
// lacks. They are relative to the project's folder.
func (c Places) MissingIgnored(ctx context.Context, repo git.Repo, failed record.Stage) (paths []string) {
	lacking := c.missingPaths(OutputOf(failed), filepath.Join(c.Folder, failed.Cwd))
	if len(lacking) == 0 {
		return nil
	}
	ignored, _ := repo.Ignored(ctx, lacking) // without an answer there is no hint
	for _, path := range lacking {
		if ignored[path] {
			fromConfig, _ := filepath.Rel(c.Folder, path)
			paths = append(paths, fromConfig)
		}
	}
	return paths
}

// missingPaths lists the paths in output that exist in the checkout but not in the tree. dir is where the
// stage ran. All are relative to the root.
func (c Places) missingPaths(output, dir string) []string {
	const maxBases = 8
	// The tree's own path may hold a space.
	const top = "/WORKTREE"
	names := namesIn(pathswap.New(c.Tree, top).String(output))
	from := func(base, name string) string {
		if rel, isInTree := strings.CutPrefix(name, top+"/"); isInTree {
			return filepath.Clean(rel)
		}
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(base, name)
	}
	// An import is relative to the file that contains it, which the output names too.
	bases := []string{dir, "."}
	for _, name := range names {
		path := from(dir, name)
		info, err := os.Lstat(filepath.Join(c.Tree, path))
		if err != nil { // the tree may be on a runner
			info, err = os.Lstat(filepath.Join(c.Checkout, path))
		}
		isSource := filepath.IsLocal(path) && err == nil && info.Mode().IsRegular()
		if isSource && len(bases) < maxBases && !slices.Contains(bases, filepath.Dir(path)) {
			bases = append(bases, filepath.Dir(path))
		}
	}
	var lacking []string
	for _, name := range names {
		for _, base := range bases {
			if path := from(base, name); c.isOnlyInCheckout(path) {
				lacking = append(lacking, path)
				break
			}
		}
	}
	slices.Sort(lacking)
	return slices.Compact(lacking)
}

func (c Places) isOnlyInCheckout(path string) bool {
	if !filepath.IsLocal(path) || !disk.Exists(filepath.Join(c.Checkout, path)) {
		return false
	}
	_, linked := disk.SymlinkOnWay(c.Checkout, filepath.Dir(path)) // git check-ignore rejects a path through a symlink
	return !linked && !disk.Exists(filepath.Join(c.Tree, path))
}

// namesIn lists the words that may be paths, from the last line up. A plain word such as "build" counts only
// in a line that says something is missing.
func namesIn(output string) []string {
	const limit = 1000
	words := regexp.MustCompile("[^\\s\"'`‘’“”:;,=()<>\\[\\]]+")
	quoted := regexp.MustCompile(`'[^']+'|"[^"]+"`)
	misses := regexp.MustCompile(`(?i)no such|not found|not exist|(cannot|can't|could not) (find|open)|missing|ENOENT`)
	var names []string
	seen := map[string]bool{}
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		missesSomething := misses.MatchString(line)
		for _, word := range slices.Concat(words.FindAllString(line, -1), quoted.FindAllString(line, -1)) {
			name := strings.TrimRight(strings.Trim(word, `'"`), ".")
			if name == "" || seen[name] || !missesSomething && !strings.ContainsAny(name, "./") {
				continue
			}
			seen[name] = true
			names = append(names, name)
		}
	}
	return names[:min(len(names), limit)]
}
