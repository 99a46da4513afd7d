package deps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// Adapters lists all that fits a scene to its tools.
func Adapters() []func(Worktree) (Adaptation, error) {
	adapters := []func(Worktree) (Adaptation, error){separateCaches}
	for _, e := range All() {
		adapters = append(adapters, e.Adapt)
	}
	return adapters
}

// toolCache is a cache that holds the paths of a checkout, or that its tool would share with one.
type toolCache struct {
	// marker is the name of a file in the projects of its tool.
	marker, variable string
	// inProject is its usual place, for a cache that is safe to share if the user has chosen to: by the
	// variable, or by this key in the marker. Any other lies outside the tree.
	inProject, key string
}

func separateCaches(scene Worktree) (adapted Adaptation, _ error) {
	for _, cache := range []toolCache{
		{marker: "go.mod", variable: "GOLANGCI_LINT_CACHE"},
		{marker: "turbo.json", variable: "TURBO_CACHE_DIR", inProject: ".turbo/cache", key: `"cacheDir"`},
		{marker: "turbo.jsonc", variable: "TURBO_CACHE_DIR", inProject: ".turbo/cache", key: `"cacheDir"`},
	} {
		folders := scene.DirsWith(cache.marker)
		hasKey := func(dir string) bool { return strings.Contains(textOf(scene.Tree, dir, cache.marker), cache.key) }
		isChosen := cache.inProject != "" &&
			(scene.Env.Get(cache.variable) != "" || slices.ContainsFunc(folders, hasKey))
		if len(folders) > 0 && !isChosen {
			dir := cmp.Or(cache.inProject, filepath.Join(scene.ToolDir, strings.ToLower(cache.variable)))
			adapted.Variables = append(adapted.Variables, cache.variable+"="+dir)
		}
	}
	return adapted, nil
}

// isTaskFile is true of the files, beside the manifests that Adapt reads, in which a project names its siblings.
func isTaskFile(name string) bool {
	stem, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(name, ".")), ".")
	return strings.HasSuffix(name, ".mk") || slices.Contains([]string{
		"makefile", "gnumakefile", "justfile", "taskfile", "mise", "package", "deno", "tsconfig", "cmakelists", "meson",
		"compose", "docker-compose", "settings", "pom", "gemfile", "pipfile", "composer", "mix", "pubspec",
		"build", "rakefile", "tox", "noxfile",
	}, stem)
}

// NamedByTasks lists the paths outside the checkout that the commands name, or the task files where they start.
func (s Worktree) NamedByTasks() []string {
	var folders []string
	for _, dir := range append([]string{"."}, s.Dirs...) {
		if !slices.Contains(folders, dir) {
			folders = append(folders, dir)
		}
	}
	return s.pathsOutside(folders, func(dir string) []string {
		var texts []string
		if s.inTree(dir) {
			texts = slices.Clone(s.Commands)
		}
		for _, entry := range disk.List(dir) {
			if isTaskFile(entry.Name()) {
				texts = append(texts, textOf(dir, entry.Name()))
			}
		}
		return upwardPaths(strings.Join(texts, "\n"))
	})
}

// upwardPaths finds the paths that start with ../ in a text, as far as the first name in each.
func upwardPaths(text string) []string {
	if !strings.Contains(text, "../") {
		return nil
	}
	return captures(`(?:^|[^\w./]|[)}]/|-[A-Z])((?:\.\./)+[\pL\pN_.@+-]+)`, text)
}
