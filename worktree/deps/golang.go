package deps

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/text"
)

const goWork = "go.work"

const goMod = "go.mod"

func goTasks(dir, _ string) ([]Task, error) {
	tasks := guessedTasks("go", []guess{
		{name: "build", args: `build "$@" ./...`, desc: "Compile every package"},
		{name: "test", args: `test "$@" ./...`, desc: runTests},
		{name: "vet", args: `vet "$@" ./...`, desc: reportMistakes},
		{name: "fmt", args: `fmt "$@" ./...`, desc: formatCode},
		{name: "generate", args: `generate "$@" ./...`, desc: "Run the code generators"},
		{name: "tidy", args: "mod tidy", desc: "Tidy go.mod and go.sum"},
	})
	tasks[0].Products = goProgram(dir)
	return tasks, nil
}

// goProgram names the file that `go build ./...` writes. It only writes one for a module
// whose one package is a main package, so the search ends at the second.
func goProgram(dir string) []string {
	const mostDirs = 200
	var only string
	queue := []string{"."}
	for i := 0; i < min(len(queue), mostDirs); i++ {
		pkgDir := filepath.Join(dir, queue[i])
		if i > 0 && disk.Exists(filepath.Join(pkgDir, goMod)) {
			continue
		}
		entries, _ := os.ReadDir(pkgDir)
		if pkg := goPackageIn(pkgDir, entries); pkg != "" {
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
	module := captures(`(?m)^\s*module\s+"?([^\s"]+)`, textOf(dir, goMod))
	if len(module) == 0 {
		return nil
	}
	importPath := regexp.MustCompile(`/v([2-9]|[1-9]\d+)$`).ReplaceAllString(path.Join(module[0], only), "")
	return []string{literal(path.Base(importPath))}
}

// goPackageIn is the name of the package in a directory, if it has one.
func goPackageIn(dir string, entries []os.DirEntry) string {
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		source := "\n" + textOf(dir, entry.Name())
		head, rest, found := strings.Cut(source, "\npackage ")
		if found && !strings.Contains(head, "//go:build ignore") && !strings.Contains(head, "//go:build tools") {
			return rest[:max(0, strings.IndexAny(rest, " \t\r\n;/"))]
		}
	}
	return ""
}

func goAdapt(w Worktree) (Adaptation, error) {
	modules := w.DirsWith(goMod)
	if len(modules) == 0 {
		return Adaptation{}, nil
	}
	named := func(dir string) []string { return goPaths(textOf(dir, goMod) + "\n" + textOf(dir, goWork)) }
	// A go.work is often ignored, and so may be in a mirror without being among its sources.
	live := w.pathsOutside(slices.Concat([]string{"."}, modules, w.DirsWith(goWork)), named)

	around := filepath.Dir(w.Checkout)
	used := goPaths(textOf(around, goWork))
	for i := range used {
		used[i] = disk.From(around, used[i])
	}
	usesCheckout := slices.ContainsFunc(used, func(dir string) bool { return disk.Within(w.Checkout, dir) })
	if usesCheckout && w.Env.Get("GOWORK") == "" && !disk.Exists(filepath.Join(w.Tree, goWork)) {
		live = slices.Concat(live, used, []string{filepath.Join(around, goWork)})
	}
	return Adaptation{Live: live}, nil
}

// goPaths lists the relative directories of the replace and use lines in a go.mod or a go.work.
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

func goStarter(_, _ string) Starter {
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

// GoCommandFor fits a found task of Go to its arguments: a package among them replaces ./...
// Below is the directory of the module in which they were typed, from its top.
func GoCommandFor(command, below string, args []string) string {
	start, coversAll := strings.CutSuffix(command, ` "$@" ./...`)
	if !coversAll {
		return command
	}
	packages, isClosed := goPackagesIn(args, start == "go test")
	switch {
	case len(packages) == 0 && isClosed:
		return start + ` ./... "$@"` // at the end it would be lost, and one package would pass for all
	case len(packages) == 0:
		return command
	case filepath.IsLocal(below) && below != "." && slices.ContainsFunc(packages, isRelativePackage):
		return "cd " + text.SingleQuote("./"+below) + " && " + start + ` "$@"`
	default:
		return start + ` "$@"`
	}
}

// goPackagesIn reads arguments as the go command does. isClosed is set if they leave
// no room for a package after them.
func goPackagesIn(args []string, isTest bool) (packages []string, isClosed bool) {
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			packages = append(packages, args[i])
			continue
		}
		flag, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if isTest {
			flag = strings.TrimPrefix(flag, "test.")
		}
		switch {
		case goFlagTakesValue(flag) && !hasValue:
			i++
			if i == len(args) {
				return packages, isTest
			}
		case isTest && !goFlagTakesValue(flag) && !isGoTestSwitch(flag):
			return packages, true // -args, or a flag of the test's own: the rest is for the test
		}
	}
	return packages, false
}

func goFlagTakesValue(flag string) bool {
	switch flag {
	case "C", "p", "o", "asmflags", "buildmode", "compiler", "covermode", "coverpkg", "gccgoflags", "gcflags",
		"installsuffix", "ldflags", "mod", "modfile", "overlay", "pgo", "pkgdir", "tags", "toolexec",
		"bench", "benchtime", "blockprofile", "blockprofilerate", "count", "coverprofile", "cpu", "cpuprofile", "exec",
		"fuzz", "fuzzminimizetime", "fuzztime", "list", "memprofile", "memprofilerate", "mutexprofile",
		"mutexprofilefraction", "outputdir", "parallel", "run", "shuffle", "skip", "timeout", "trace", "vet",
		"debug-actiongraph", "debug-runtime-trace", "debug-trace",
		"vettool", "printf.funcs", "printfuncs", "unusedresult.funcs", "unusedresult.stringmethods":
		return true
	default:
		return false
	}
}

func isGoTestSwitch(flag string) bool {
	switch flag {
	case "a", "n", "v", "x", "c", "race", "msan", "asan", "cover", "work", "buildvcs", "json", "linkshared",
		"modcacherw", "trimpath", "artifacts", "benchmem", "failfast", "fullpath", "short":
		return true
	default:
		return false
	}
}

func isRelativePackage(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".go") && !filepath.IsAbs(name)
}
