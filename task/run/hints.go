package run

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/disk"
	"devtask/internal/pathswap"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/worktree/mirror"
)

// This file looks in a failed stage's output for causes that come from running in a worktree.

func (w *workspace) explainFailure(ctx context.Context, failed record.Stage) {
	tree := w.tree
	output := ansi.Strip(failed.Stdout + "\n" + failed.Stderr)
	w.feed.NoticeAll(trustHints(output, w.Plan.Tree.Root))
	if m := tree.Mirror(); m != nil {
		// A shell names the file that it cannot run, and a linker or a loader the one that it cannot read.
		stubs := slices.DeleteFunc(m.Stubs(), func(stub string) bool {
			return !strings.Contains(output, filepath.Base(stub)) ||
				!mirror.IsStub(scan.Lstat(filepath.Join(tree.Dir, stub)))
		})
		if len(stubs) > 0 {
			w.feed.Notice("%s was built for another path, so it fails in a worktree. Have the task build it, "+
				"or run with -i.", text.List(stubs))
		}
	}
	if !w.Plan.Base.Mirror && w.Plan.Place.Repo == "" && w.Project.Repo.Root != "" {
		w.hintAtIgnored(ctx, pathMapper{checkout: w.Project.Repo.Root, tree: tree.Dir}, failed, output)
	}
}

// trustHints are for the tools that trust a file by its path. They name the directory of the slots, since
// the worktree is gone by the time that the user reads them.
func trustHints(output, slots string) []string {
	var hints []string
	if regexp.MustCompile(`(?s)not trusted.*mise trust|mise\b[^\n]*not trusted`).MatchString(output) {
		hints = append(hints, "mise does not trust the worktree's config. Run `mise trust` in your checkout. "+
			"Or, to trust every worktree of this repository: "+
			"mise settings add trusted_config_paths "+text.Quote(slots))
	}
	if regexp.MustCompile(`is blocked\. Run .direnv allow`).MatchString(output) {
		hints = append(hints, "direnv does not trust the worktree's path. Put `direnv allow &&` before the command, "+
			"or trust every worktree of this repository in ~/.config/direnv/direnv.toml: "+
			"whitelist.prefix = ["+strconv.Quote(slots)+"]")
	}
	return hints
}

func (w *workspace) hintAtIgnored(ctx context.Context, places pathMapper, failed record.Stage, output string) {
	lacking := places.missingPaths(output, filepath.Join(w.Plan.Place.Folder, failed.Cwd))
	if len(lacking) == 0 {
		return
	}
	ignored, _ := w.Project.Repo.Ignored(ctx, lacking) // without an answer there is no hint
	var paths []string
	for _, path := range lacking {
		if ignored[path] {
			fromConfig, _ := filepath.Rel(w.Plan.Place.Folder, path)
			paths = append(paths, fromConfig)
		}
	}
	if len(paths) == 0 {
		return
	}
	advice := "add it to workspace.copy in devtask.yaml"
	if w.Plan.Repeatable() && w.Plan.Kind != record.KindEach {
		advice += ", or run on your own work with --mirror"
	}
	w.feed.Notice("The output names %s, which your checkout has and git ignores, so a clean worktree lacks it. "+
		"To bring it in, %s.", text.List(paths), advice)
}

// missingPaths lists the paths in output that exist in the checkout but not in the tree. dir is where the
// stage ran. All are relative to the root.
func (c pathMapper) missingPaths(output, dir string) []string {
	const maxBases = 8
	// The tree's own path may hold a space.
	const top = "/WORKTREE"
	names := namesIn(pathswap.New(c.tree, top).String(output))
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
		info, err := os.Lstat(filepath.Join(c.tree, path))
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

func (c pathMapper) isOnlyInCheckout(path string) bool {
	if !filepath.IsLocal(path) || !disk.Exists(filepath.Join(c.checkout, path)) {
		return false
	}
	_, linked := disk.SymlinkOnWay(c.checkout, filepath.Dir(path)) // git check-ignore rejects a path through a symlink
	return !linked && !disk.Exists(filepath.Join(c.tree, path))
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
