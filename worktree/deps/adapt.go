package deps

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// Worktree is a worktree in which commands are about to run.
type Worktree struct {
	// Checkout is the top of the user's files, and Tree that of the worktree.
	Checkout, Tree string
	// IsForeign is set when the tree has the code of a pull request.
	IsForeign bool
	// Dirs are the directories in which the commands start, from the top.
	Dirs []string
	// DirsWith lists, from the top, the directories that have a source file whose name
	// matches a glob. It does not read the disk.
	DirsWith func(glob string) []string
	// ToolDir is a directory for files that go with this worktree, and are no part of it.
	ToolDir string
	// Env is what all the commands get. Commands are their text, with the variables that
	// only some of them get.
	Env      proc.Env
	Commands []string
}

// Adaptation is what a tool needs in order to work in a worktree.
type Adaptation struct {
	// Variables are NAME=value pairs.
	Variables []string
	// Live are the paths outside the checkout that the project uses.
	Live []string
	// Files are to be made in the ToolDir.
	Files []File
	// Notice is for the user, or empty.
	Notice string
}

// File is a file with this text, or a link if it has a Target.
type File struct{ Path, Text, Target string }

// counterpart maps a path in the checkout to the worktree, and reports whether it exists there.
func (w Worktree) counterpart(path string) (string, bool) {
	rel, err := filepath.Rel(w.Checkout, disk.Resolve(path))
	if err != nil || !filepath.IsLocal(rel) || w.inTree(path) {
		return "", false
	}
	own := filepath.Join(w.Tree, rel)
	return own, disk.Exists(own)
}

func (w Worktree) inTree(path string) bool { return disk.Within(w.Tree, path) }

// pathsOutside lists the places outside the checkout that the manifests in these directories of the
// tree name by relative paths, and those that the manifests there name in turn.
func (w Worktree) pathsOutside(dirs []string, named func(dir string) []string) []string {
	const most = 1000
	var found []string
	note := func(read, base string, leaves func(rel string) bool) {
		for _, rel := range named(read) {
			path := filepath.Join(base, rel)
			if !filepath.IsAbs(rel) && leaves(rel) && !slices.Contains(found, path) && disk.Exists(path) {
				found = append(found, path)
			}
		}
	}
	for _, start := range dirs {
		leaves := func(rel string) bool { return !filepath.IsLocal(filepath.Join(start, rel)) }
		note(filepath.Join(w.Tree, start), filepath.Join(w.Checkout, start), leaves)
	}
	for i := 0; i < min(len(found), most); i++ {
		if !disk.Within(w.Checkout, found[i]) {
			note(found[i], found[i], func(rel string) bool { return !filepath.IsLocal(rel) })
		}
	}
	slices.Sort(found)
	return found
}

// LoadsCode reports whether a variable lists places from which tools load code.
func LoadsCode(variable string) bool {
	switch variable {
	case "PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH", "MYPYPATH", "NODE_PATH", "GOWORK",
		"LD_LIBRARY_PATH", "LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH",
		"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH",
		"CLASSPATH", "PERL5LIB", "RUBYLIB", "BUNDLE_GEMFILE":
		return true
	default:
		return false
	}
}

// Adapters lists the functions that each say what one tool needs in a worktree.
func Adapters() []func(Worktree) (Adaptation, error) {
	adapters := []func(Worktree) (Adaptation, error){separateCaches}
	for _, e := range All() {
		if e.code.adapt != nil {
			adapters = append(adapters, e.code.adapt)
		}
	}
	return adapters
}

// toolCache is a cache that holds the paths of a checkout, or that its tool would share with one.
type toolCache struct {
	// marker is the name of a file in the projects of its tool.
	marker, variable string
	// inProject is its usual place, for a cache that is safe to share if the user has chosen to: by the
	// variable, or by this key in the marker. Any other is outside the tree.
	inProject, key string
}

func separateCaches(w Worktree) (adapted Adaptation, _ error) {
	for _, cache := range []toolCache{
		{marker: "go.mod", variable: "GOLANGCI_LINT_CACHE"},
		{marker: "turbo.json", variable: "TURBO_CACHE_DIR", inProject: ".turbo/cache", key: `"cacheDir"`},
		{marker: "turbo.jsonc", variable: "TURBO_CACHE_DIR", inProject: ".turbo/cache", key: `"cacheDir"`},
	} {
		dirs := w.DirsWith(cache.marker)
		hasKey := func(dir string) bool { return strings.Contains(textOf(w.Tree, dir, cache.marker), cache.key) }
		isChosen := cache.inProject != "" &&
			(w.Env.Get(cache.variable) != "" || slices.ContainsFunc(dirs, hasKey))
		if len(dirs) > 0 && !isChosen {
			dir := cmp.Or(cache.inProject, filepath.Join(w.ToolDir, strings.ToLower(cache.variable)))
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
func (w Worktree) NamedByTasks() []string {
	return w.pathsOutside(w.startDirs(), func(dir string) []string {
		var texts []string
		if w.inTree(dir) {
			texts = slices.Clone(w.Commands)
		}
		return upwardPaths(strings.Join(append(texts, taskFilesIn(dir)...), "\n"))
	})
}

// AbsolutePaths lists the absolute paths in the commands and in the task files where they start, also those that
// come from a variable or from ~.
func (w Worktree) AbsolutePaths() []string {
	const most, longestWritten = 1000, 64 << 10
	texts := slices.Clone(w.Commands)
	for _, dir := range w.startDirs() {
		isGenerated := func(text string) bool { return len(text) > longestWritten }
		texts = append(texts, slices.DeleteFunc(taskFilesIn(filepath.Join(w.Tree, dir)), isGenerated)...)
		for _, presets := range []string{"CMakePresets.json", "CMakeUserPresets.json"} {
			texts = append(texts, strings.ReplaceAll(textOf(w.Tree, dir, presets), "$env{", "${"))
		}
	}
	var lines []string
	for line := range strings.Lines(strings.Join(texts, "\n")) {
		if strings.ContainsAny(line, "/$") && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			lines = append(lines, line)
		}
	}
	variable := regexp.MustCompile(`\$\w+|\$[({]\w+[)}]`)
	source := strings.ReplaceAll(strings.Join(lines, ""), "~/", "$HOME/")
	source = variable.ReplaceAllStringFunc(source, func(use string) string {
		if value := w.Env.Get(strings.Trim(use, "$(){}")); value != "" && !strings.Contains(value, ":") {
			return value
		}
		return use
	})
	paths := captures(`(?:^|[\s="':]|\s-[A-Z])(/[\pL\pN_.@+/-]+)`, source)
	for i := range paths {
		paths[i] = filepath.Clean(paths[i])
	}
	return paths[:min(len(paths), most)]
}

func (w Worktree) startDirs() (dirs []string) {
	for _, dir := range append([]string{"."}, w.Dirs...) {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// taskFilesIn returns the text of each task file in a directory.
func taskFilesIn(dir string) (texts []string) {
	for _, entry := range disk.List(dir) {
		if isTaskFile(entry.Name()) {
			texts = append(texts, textOf(dir, entry.Name()))
		}
	}
	return texts
}

// upwardPaths finds the paths that start with ../ in a text, as far as the first name in each.
func upwardPaths(text string) []string {
	if !strings.Contains(text, "../") {
		return nil
	}
	return captures(`(?:^|[^\w./]|[)}]/|-[A-Z])((?:\.\./)+[\pL\pN_.@+-]+)`, text)
}
