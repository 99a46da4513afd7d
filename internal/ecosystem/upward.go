package ecosystem

import (
	"path/filepath"
	"slices"

	"devtask/internal/disk"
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
	case "cargo":
		return []string{"Cargo.toml"}
	case "deno":
		return append(deno{}.manifests(), "package.json")
	case "mise":
		return mise{}.manifests()
	default:
		return nil
	}
}

// Reaches reports whether a tool that starts in the folder start, below dir, works on
// the project in dir.
func Reaches(tool, dir, start string) bool {
	stops := searchStops(tool)
	if len(stops) == 0 || !filepath.IsLocal(start) {
		return false
	}
	for ; start != "."; start = filepath.Dir(start) {
		if hasAny(filepath.Join(dir, start), stops) {
			return false
		}
	}
	return true
}

// SeeksGitFolder reports whether dir, in the tree at root, belongs to a project whose
// tools take the nearest .git folder for its repository, and pass over a .git file.
func SeeksGitFolder(dir, root string) bool {
	for ; disk.Within(root, dir); dir = filepath.Dir(dir) {
		if hasAny(dir, []string{"go.mod", "go.work"}) {
			return true
		}
	}
	return false
}

func hasAny(dir string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return disk.Exists(filepath.Join(dir, name)) })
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
