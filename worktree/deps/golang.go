package deps

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devtask/internal/disk"
)

const goWork = "go.work"

type golang struct{ plain }

func (golang) Manifest() string { return "go.mod" }

func (g golang) Tasks(dir, _ string) ([]Task, error) {
	tasks := guessesOf("go")
	tasks[0].Products = g.program(dir)
	return tasks, nil
}

func (golang) Call(_, _, prefix, name string) (Task, bool) {
	return ViaTool("go", "", name, "", ""), prefix == "go"
}

// program names the file that `go build ./...` writes. It only writes one for a module
// whose one package is a main package, so the search ends at the second.
func (g golang) program(dir string) []string {
	const mostFolders = 200
	var only string
	queue := []string{"."}
	for i := 0; i < min(len(queue), mostFolders); i++ {
		folder := filepath.Join(dir, queue[i])
		if i > 0 && disk.Exists(filepath.Join(folder, g.Manifest())) {
			continue
		}
		entries, _ := os.ReadDir(folder)
		if pkg := goPackageIn(folder, entries); pkg != "" {
			if only != "" || pkg != "main" {
				return nil
			}
			only = queue[i]
		}
		for _, entry := range entries {
			name := entry.Name()
			isPassedOver := name[0] == '.' || name[0] == '_' || name == "testdata" || name == "vendor"
			if entry.IsDir() && !isPassedOver && name != nodeModules {
				queue = append(queue, path.Join(queue[i], name))
			}
		}
	}
	if only == "" {
		return nil
	}
	module := captures(`(?m)^\s*module\s+"?([^\s"]+)`, textOf(dir, g.Manifest()))
	if len(module) == 0 {
		return nil
	}
	importPath := regexp.MustCompile(`/v([2-9]|[1-9]\d+)$`).ReplaceAllString(path.Join(module[0], only), "")
	return []string{literal(path.Base(importPath))}
}

// goPackageIn is the name of the package in a folder, if it has one.
func goPackageIn(folder string, entries []os.DirEntry) string {
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		source := "\n" + textOf(folder, entry.Name())
		head, rest, found := strings.Cut(source, "\npackage ")
		if found && !strings.Contains(head, "//go:build ignore") && !strings.Contains(head, "//go:build tools") {
			return rest[:max(0, strings.IndexAny(rest, " \t\r\n;/"))]
		}
	}
	return ""
}

func (g golang) Adapt(scene Worktree) (Adaptation, error) {
	modules := scene.DirsWith(g.Manifest())
	if len(modules) == 0 {
		return Adaptation{}, nil
	}
	named := func(dir string) []string { return goPaths(textOf(dir, g.Manifest()) + "\n" + textOf(dir, goWork)) }
	// A go.work is often ignored, and so may be in a mirror without being among its sources.
	live := scene.pathsOutside(slices.Concat([]string{"."}, modules, scene.DirsWith(goWork)), named)

	around := filepath.Dir(scene.Checkout)
	used := goPaths(textOf(around, goWork))
	for i := range used {
		used[i] = disk.From(around, used[i])
	}
	usesCheckout := slices.ContainsFunc(used, func(dir string) bool { return disk.Within(scene.Checkout, dir) })
	if usesCheckout && scene.Env.Get("GOWORK") == "" && !disk.Exists(filepath.Join(scene.Tree, goWork)) {
		live = slices.Concat(live, used, []string{filepath.Join(around, goWork)})
	}
	return Adaptation{Live: live}, nil
}

// goPaths lists the relative folders of the replace and use lines in a go.mod or a go.work.
func goPaths(source string) []string {
	if !strings.Contains(source, "./") {
		return nil
	}
	paths := captures(`(?m)^\s*(?:use\s+|(?:[^/\n]|/[^/\n])*=>\s*)?("\.\.?/[^"\n]*"|\.\.?/\S*)`, source)
	for i := range paths {
		paths[i] = strings.Trim(paths[i], `"`)
	}
	return paths
}

func (golang) Caches(_, cache string) []Cache {
	return []Cache{{Variable: "GOCACHE", Dir: filepath.Join(cache, "go-build")}}
}

func (golang) Starter(_, _ string) Starter {
	return Starter{Policy: `  rules:
    - paths: ["**/*.go"]
      test: | # the changed packages, and those that import them
        changed=$(for f in "$@"; do go list -e -find "./$(dirname "$f")" 2>/dev/null || true; done | sort -u)
        packages=$(go list -test -f '{{or .ForTest .ImportPath}} {{join .Deps " "}}' ./... |
          { grep -wF "$changed" || true; } | cut -d' ' -f1 | sed 's/\.test$//' | sort -u)
        go test ${packages:-./...}
  fallback:
    compile: go build ./...
    test: go test ./...
    startup: none
`}
}
