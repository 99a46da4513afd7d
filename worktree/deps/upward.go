package deps

import (
	"path/filepath"
)

// searchStops lists the names at which a tool ends its search upward for its project.
// It is empty for a tool that does not search, such as make, and for one whose command
// would cover less from a folder below, as `go test ./...` and pytest do.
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
		return append([]string{"package.json"}, toolNamed(tool).markers...)
	}
	if t := toolNamed(tool); t.searchesUp {
		return t.markers
	}
	return nil
}

// Reaches reports whether a tool that starts in the folder start, below dir, works on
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
