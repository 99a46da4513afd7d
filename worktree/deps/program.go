package deps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// program is the words that start the tool in a directory.
func (e *Ecosystem) program(dir, root string) []string {
	if e.via == nil {
		return []string{e.Name}
	}
	return e.via(dir, root, e.Name)
}

// wrapper prefers the project's script of this name, which a subproject has above it.
func wrapper(script string) func(dir, root, program string) []string {
	return func(dir, root, program string) []string {
		for i, at := range upward(dir, root) {
			if path := cmp.Or(strings.Repeat("../", i), "./") + script; isProgram(filepath.Join(at, script)) {
				return []string{path}
			} else if disk.Exists(filepath.Join(at, script)) {
				return []string{"sh", path}
			}
		}
		return []string{program}
	}
}

// viaBundler runs a program from the project's bundle, if that has it.
func viaBundler(dir, _, program string) []string {
	files := append(matching(dir, "*.gemspec"), filepath.Join(dir, "Gemfile"), filepath.Join(dir, "Gemfile.lock"))
	names := func(file string) bool { return hasMatch(`["']`+program+`["']|\s`+program+` \(`, textOf(file)) }
	if hasAny(dir, "Gemfile") && slices.ContainsFunc(files, names) {
		return []string{"bundle", "exec", program}
	}
	return []string{program}
}

// viaPython runs a program from the project's environment, if that has it.
func viaPython(dir, root, program string) []string {
	d, _ := pythonDependencies(dir, root)
	manager := map[string]string{uvLock: "uv", poetryLock: "poetry"}[d.Lockfile]
	installed := filepath.Join(d.Dir, d.InstallDir, "bin", program)
	distribution := strings.Replace(program, "poe", "poethepoet", 1)
	switch {
	case manager != "" && strings.Contains(textOf(d.Dir, d.Lockfile), "\nname = \""+distribution+`"`):
		return []string{manager, "run", program}
	case d.Dir != "" && disk.Exists(installed):
		installed, _ = filepath.Rel(dir, installed)
		return []string{installed}
	default:
		return []string{program}
	}
}

// searchStops lists the names at which a tool ends its search upward for its project.
// It is empty for a tool that does not search, such as make, and for one whose command
// would cover less from a directory below, as `go test ./...` and pytest do.
func searchStops(tool string) []string {
	switch tool {
	case "npm", "pnpm", "yarn", "bun":
		return []string{"package.json", "node_modules", "package.json5", "package.yaml", "pnpm-workspace.yaml"}
	case "just":
		return []string{"justfile", "Justfile", "JUSTFILE", ".justfile"}
	case "task":
		return []string{
			"Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml",
			"Taskfile.dist.yml", "taskfile.dist.yml", "Taskfile.dist.yaml", "taskfile.dist.yaml",
		}
	case "deno":
		return append([]string{"package.json"}, named(tool).Markers...)
	}
	if e := named(tool); e.searchesUp {
		return e.Markers
	}
	return nil
}

// Reaches reports whether a tool that starts in the directory start, below dir, works on
// the project in dir.
func Reaches(tool, dir, start string) bool {
	stops := searchStops(tool)
	return len(stops) > 0 && meetsNoneOf(dir, start, stops...)
}

// meetsNoneOf reports whether a search upward from start, below dir, meets none of the stops before dir.
func meetsNoneOf(dir, start string, stops ...string) bool {
	if !filepath.IsLocal(start) {
		return false
	}
	for ; start != "."; start = filepath.Dir(start) {
		if hasAny(filepath.Join(dir, start), stops...) {
			return false
		}
	}
	return true
}
