package ecosystem

import (
	"path/filepath"
	"strings"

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
		own = filepath.Join(d.Dir, d.Folder)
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
