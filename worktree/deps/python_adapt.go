package deps

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for the module that redirects imports
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// An editable install makes an environment import a project from the checkout, wherever Python is started. A
// module on PYTHONPATH redirects those imports to the worktree. A command may replace PYTHONPATH, so an active
// virtual environment also gets a proxy environment, and any other Python gets a user site directory with that
// module.

//go:embed python_redirect.py
var redirectSource string

func pythonAdapt(w Worktree) (Adaptation, error) {
	if len(w.DirsWith("*.py")) == 0 &&
		len(w.DirsWith(pyprojectToml))+len(w.DirsWith(pipfile)) == 0 {
		return Adaptation{}, nil
	}
	projects := slices.Concat(w.DirsWith(pyprojectToml), w.DirsWith(requirementsFile))
	a := pythonAdapter{worktree: w, adapted: Adaptation{Live: w.pathsOutside(projects, pythonPaths)}}
	if shared := w.Env.Get("UV_PROJECT_ENVIRONMENT"); filepath.IsAbs(shared) && !w.inTree(shared) {
		// uv would install the worktree there, in place of the checkout.
		a.set("UV_PROJECT_ENVIRONMENT=" + filepath.Join(w.ToolDir, "uv-environment"))
	}
	active, others := pythonPrefixes(w)
	managed := managedEnvironment(w)
	if managed != "" && w.Env.Get("VIRTUAL_ENV") == "" {
		// Its tool finds it by the project's path, and would make an empty one for the worktree.
		a.set("VIRTUAL_ENV=" + managed)
		active = append(active, managed)
	}
	if err := a.redirectAll(active, others); err != nil {
		return Adaptation{}, err
	}
	if a.hasEditables {
		a.addRedirect(slices.Concat(active, others))
	}
	return a.adapted, nil
}

// pythonAdapter collects what redirects each environment to the worktree.
type pythonAdapter struct {
	// worktree has the variables that were set so far.
	worktree     Worktree
	adapted      Adaptation
	hasEditables bool
}

func (a *pythonAdapter) set(variables ...string) {
	a.worktree.Env = a.worktree.Env.With(variables...)
	a.adapted.Variables = append(a.adapted.Variables, variables...)
}

func (a *pythonAdapter) redirectAll(active, others []string) error {
	for _, prefix := range active {
		if err := a.redirectActive(prefix); err != nil {
			return err
		}
	}
	for _, prefix := range others {
		if err := checkRedirect(a.inspect(prefix), a.worktree); err != nil {
			return err
		}
	}
	// A command that names one of the checkout's by its path gets past the counterpart.
	for _, prefix := range active {
		naming := a.worktree
		naming.Commands = slices.DeleteFunc(slices.Clone(naming.Commands), func(command string) bool {
			return !strings.Contains(command, prefix+"/bin/")
		})
		if len(naming.Commands) == 0 || !disk.Contains(a.worktree.Checkout, prefix) {
			continue
		}
		if err := checkRedirect(a.inspect(prefix), naming); err != nil {
			return err
		}
	}
	return nil
}

// redirectActive replaces an environment by its counterpart in the worktree, or by a proxy, where it can.
// The system's packages, if it sees them, are among the other prefixes.
func (a *pythonAdapter) redirectActive(prefix string) error {
	if own, has := a.worktree.counterpart(prefix); has && isVirtual(own) {
		a.set(activate(prefix, own, a.worktree.Env)...)
		prefix = own
	}
	editables := a.inspect(prefix)
	if len(editables) == 0 || a.worktree.inTree(prefix) || !isVirtual(prefix) {
		return checkRedirect(editables, a.worktree)
	}
	own := filepath.Join(a.worktree.ToolDir, fmt.Sprintf("python-%.4x", sha256.Sum256([]byte(prefix))))
	a.adapted.Files = append(a.adapted.Files, proxyEnvironment(prefix, own, a.worktree)...)
	a.set(activate(prefix, own, a.worktree.Env)...)
	return nil
}

// inspect prepares for the use of an environment, and returns its editable installs of the checkout.
func (a *pythonAdapter) inspect(prefix string) []editable {
	if disk.Contains(a.worktree.Checkout, prefix) && !a.worktree.inTree(prefix) && len(sitesOf(prefix)) > 0 {
		// Python would write its bytecode into the checkout.
		a.set("PYTHONPYCACHEPREFIX=" + filepath.Join(a.worktree.ToolDir, "bytecode"))
	}
	editables := editablesOf(prefix, a.worktree)
	a.hasEditables = a.hasEditables || len(editables) > 0
	return editables
}

// addRedirect puts the module where the Pythons of some prefixes find it.
func (a *pythonAdapter) addRedirect(prefixes []string) {
	dir := filepath.Join(a.worktree.ToolDir, "python-redirect")
	call := fmt.Sprintf("_redirect(%s, %s)\n", pythonPath(a.worktree.Checkout), pythonPath(a.worktree.Tree))
	module := File{Path: filepath.Join(dir, "sitecustomize.py"), Text: redirectSource + call}
	a.adapted.Files = append(a.adapted.Files, module)
	a.set("PYTHONPATH=" + strings.TrimSuffix(dir+":"+a.worktree.Env.Get("PYTHONPATH"), ":"))

	env, own := a.worktree.Env, filepath.Join(a.worktree.ToolDir, "python-user")
	users := cmp.Or(env.Get("PYTHONUSERBASE"), filepath.Join(env.Get("HOME"), ".local"))
	versions := map[string]bool{}
	for _, prefix := range prefixes {
		for _, library := range matching(prefix, "lib/python3.*") {
			versions[filepath.Base(library)] = true
		}
	}
	for _, version := range slices.Sorted(maps.Keys(versions)) {
		site := filepath.Join("lib", version, "site-packages")
		addUsers := fmt.Sprintf("import os, site; site.addsitedir(%s)\n", pythonPath(filepath.Join(users, site)))
		a.adapted.Files = append(a.adapted.Files,
			File{Path: filepath.Join(own, site, "user.pth"), Text: addUsers},
			File{Path: filepath.Join(own, site, "usercustomize.py"), Text: module.Text})
	}
	if len(versions) > 0 {
		a.set("PYTHONUSERBASE=" + own)
	}
}

// pythonPath is a Python expression for a path, whatever bytes it has.
func pythonPath(path string) string {
	return fmt.Sprintf("os.path.realpath(os.fsdecode(bytes.fromhex('%x')))", path)
}

// pythonPaths lists the directories that a project installs from.
func pythonPaths(dir string) []string {
	source := textOf(dir, pyprojectToml) + "\n" + textOf(dir, requirementsFile)
	if !strings.Contains(source, "../") {
		return nil
	}
	return append(captures(tomlPath, source), captures(`(?m)^(?:(?:-e|--editable)\s+)?(\.\./[^\s\[]+)`, source)...)
}
