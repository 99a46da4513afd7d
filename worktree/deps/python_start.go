package deps

import (
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// Unmanaged is a command of uv or Poetry, made to run without that tool.
type Unmanaged struct {
	Command, Tool string
	// Environment is the folder that has Tool, and Variables activate it.
	Environment string
	Variables   []string
}

// WithoutManager runs a found task in the project's environment, or else in the active
// one, if its manager is not installed. A program from elsewhere would lack the project's packages.
func WithoutManager(tool, command, dir, root string, env proc.Env) (Unmanaged, bool) {
	command, isManaged := strings.CutPrefix(command, tool+" run ")
	if !isManaged || !isPythonManager(tool) {
		return Unmanaged{}, false
	}
	if _, err := env.Find(tool, dir); err == nil {
		return Unmanaged{}, false
	}
	var own string
	if d, found := (python{}).Dependencies(dir, root); found {
		own = filepath.Join(d.Dir, d.InstallDir)
	}
	program, _, _ := strings.Cut(command, " ")
	for _, prefix := range []string{own, env.Get("VIRTUAL_ENV"), env.Get("CONDA_PREFIX")} {
		bin := filepath.Join(prefix, "bin")
		if _, err := env.Find(filepath.Join(bin, program), dir); err != nil || !filepath.IsAbs(prefix) {
			continue
		}
		variables := []string{"PATH=" + bin + ":" + env.Get("PATH")}
		if prefix == own {
			variables = append(variables, "VIRTUAL_ENV="+own)
		}
		return Unmanaged{Command: command, Tool: program, Environment: prefix, Variables: variables}, true
	}
	return Unmanaged{}, false
}

func isPythonManager(tool string) bool { return tool == "uv" || tool == "poetry" }

// IsPythonTool reports whether a found task's tool is, or runs, pytest, ruff or mypy.
// These take paths from the folder in which they start, and cover only that when given none.
func IsPythonTool(tool string) bool {
	return isPythonManager(tool) || slices.Contains([]string{"pytest", "ruff", "mypy"}, filepath.Base(tool))
}

// ReachesPython reports whether the folder start, below dir, belongs to the Python project in dir.
func ReachesPython(dir, start string) bool { return meetsNoneOf(dir, start, python{}.Manifest()) }

// PythonCommandFrom fits a found task of the project in dir to the folder in which it
// starts, and to its arguments.
func PythonCommandFrom(tool, command, dir, start string, args []string) (newTool, newCommand string) {
	isSource := func(arg string) bool {
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(start, arg)
		}
		return strings.HasSuffix(arg, ".py") || strings.HasSuffix(arg, ".pyi") || disk.IsDir(arg)
	}
	if before, isMypy := strings.CutSuffix(command, `mypy . "$@"`); isMypy && slices.ContainsFunc(args, isSource) {
		command = before + `mypy "$@"` // it refuses a module that is named twice
	}
	if !strings.Contains(tool, "/") {
		return tool, command
	}
	up, _ := filepath.Rel(start, dir)
	moved := filepath.Join(up, tool)
	return moved, moved + strings.TrimPrefix(command, tool)
}
