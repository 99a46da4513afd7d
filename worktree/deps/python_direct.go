package deps

import (
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// Direct is a found task's command, made to run from a Python environment with no manager.
type Direct struct {
	// Command starts Tool, which is Program or else the Python that runs Program as a module.
	Command, Tool, Program string
	// Missing is the project's manager, if it has one.
	Missing string
	// Variables activate Environment.
	Environment string
	Variables   []string
}

// FromEnvironment runs a found task in the project's environment, or else in the active one, unless the project's
// manager is there to do so. A program from elsewhere would lack the project's packages, and might test an
// installed release of the project in place of its code.
func FromEnvironment(tool, command, dir, root string, env proc.Env) (direct Direct, found bool) {
	if rest, isManaged := strings.CutPrefix(command, tool+" run "); isManaged && isPythonManager(tool) {
		if _, err := env.Find(tool, dir); err == nil {
			return Direct{}, false
		}
		command, direct.Missing = rest, tool
	} else if !isPythonChecker(tool) {
		return Direct{}, false
	}
	var own string
	if d, has := pythonDependencies(dir, root); has {
		own = filepath.Join(d.Dir, d.InstallDir)
	}
	direct.Program, _, _ = strings.Cut(command, " ")
	for _, prefix := range []string{own, env.Get("VIRTUAL_ENV"), env.Get("CONDA_PREFIX")} {
		if !filepath.IsAbs(prefix) {
			continue
		}
		bin := filepath.Join(prefix, "bin")
		switch _, err := env.Find(filepath.Join(bin, direct.Program), dir); {
		case err == nil && direct.Missing == "":
			return Direct{}, false // the command names it, or the user's PATH has it
		case err == nil:
			direct.Command, direct.Tool = command, direct.Program
		case isPythonChecker(direct.Program) && inheritsModule(prefix, direct.Program, env):
			direct.Command, direct.Tool = "python -m "+command, "python"
		default:
			continue
		}
		direct.Environment, direct.Variables = prefix, []string{"PATH=" + bin + ":" + env.Get("PATH")}
		if prefix == own {
			direct.Variables = append(direct.Variables, "VIRTUAL_ENV="+own)
		}
		return direct, true
	}
	return Direct{}, false
}

// inheritsModule reports whether a virtual environment that was made with --system-site-packages gets a module from
// its base or from the user's site. It then has no script for that module.
func inheritsModule(prefix, module string, env proc.Env) bool {
	homes := captures(`(?m)^home\s*=\s*(.*\S)`, textOf(prefix, venvConfig))
	if len(homes) == 0 || isSelfContained(prefix) {
		return false
	}
	base, user := filepath.Dir(disk.Resolve(homes[0])), filepath.Join(env.Get("HOME"), ".local")
	sites := slices.Concat(sitesOf(base), sitesOf(user))
	return slices.ContainsFunc(sites, func(site string) bool { return disk.IsDir(filepath.Join(site, module)) })
}
