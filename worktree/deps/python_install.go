package deps

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/text"
)

func venvNames() []string { return []string{".venv", "venv", "env", ".env"} }

func eggInfoGlobs() []string { return []string{"*.egg-info", "src/*.egg-info"} }

// environmentIn is the name of the virtual environment in dir, if it has one.
func environmentIn(dir string) string {
	for _, name := range venvNames() {
		if disk.Exists(filepath.Join(dir, name, venvConfig)) {
			return name
		}
	}
	return ""
}

// pythonDependencies finds the nearest environment or lockfile, which a workspace has at its top.
func pythonDependencies(dir, root string) (Dependencies, bool) {
	for _, at := range upward(dir, root) {
		venv, lockfile := environmentIn(at), firstOf(at, uvLock, poetryLock)
		if venv != "" || lockfile != "" {
			return Dependencies{
				Dir: at, Manifest: pyprojectToml, Lockfile: cmp.Or(lockfile, firstOf(at, requirementsFile)),
				InstallDir: cmp.Or(venv, ".venv"), Others: eggInfoGlobs(), Single: true,
			}, true
		}
	}
	return Dependencies{}, false
}

func pythonInstalls(command string) bool {
	return hasMatch(`\b(uv\s+(?:sync|venv)|poetry\s+(?:install|sync)|virtualenv)\b|-m\s*venv\b`, command)
}

// pythonInstall names the directory in each command. Otherwise the tool would fill the active
// environment, which is the user's.
func pythonInstall(dir, root, venv string) (Install, bool) {
	for _, at := range upward(dir, root) {
		install := Install{Dir: at, Runtime: "python3", OnDemand: true}
		install.Key = []string{pyprojectToml, "setup.py", "setup.cfg", ".python-version"}
		switch firstOf(at, uvLock, poetryLock, requirementsFile) {
		case uvLock:
			install.Tool = "uv"
			install.Command = "env -u VIRTUAL_ENV UV_PROJECT_ENVIRONMENT=" + venv + " uv sync --frozen"
			install.Key = append(install.Key, uvLock, "uv.toml")
		case poetryLock:
			install.Tool = "poetry"
			install.Command = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true " +
				"POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
			if venv != ".venv" {
				install.Command = "python3 -m venv --clear " + venv +
					` && VIRTUAL_ENV="$PWD/` + venv + `" poetry install --no-interaction`
			}
			install.Key = append(install.Key, poetryLock, "poetry.toml")
		case requirementsFile:
			install.Tool = "pip"
			install.Command = pipInstall(at, venv)
			install.Key = append(install.Key, "*requirements*.txt", "requirements", "constraints.txt")
			install.Bundled = true
		default:
			continue
		}
		return install, true
	}
	return Install{}, false
}

func pipInstall(dir, venv string) string {
	command := "python3 -m venv --clear " + venv + " && " + venv + "/bin/python -m pip install"
	for _, file := range []string{
		requirementsFile, "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt",
		"requirements-test.txt",
	} {
		if disk.Exists(filepath.Join(dir, file)) {
			command += " -r " + file
		}
	}
	hasBackend := strings.Contains(textOf(dir, pyprojectToml), "[build-system]")
	if hasBackend || disk.Exists(filepath.Join(dir, "setup.py")) {
		command += " -e ."
	}
	return command
}

type uvRequirement struct{ Name, Version, Marker string }

type uvPackage struct {
	Name         string
	Source       struct{ Editable, Virtual string }
	Dependencies []uvRequirement
	Extras       map[string][]uvRequirement `toml:"optional-dependencies"`
	Groups       map[string][]uvRequirement `toml:"dev-dependencies"`
}

// WithUsersExtras returns the command, with the uv extras and groups that the user has installed in their copy of
// the project. uv keeps no record of those, so they are inferred from the packages.
func (i Install) WithUsersExtras(theirs, dir string) string {
	if i.Tool != "uv" {
		return i.Command
	}
	have := installedVersions(filepath.Join(theirs, dir))
	offered, chosen := uvOptions(i.Dir, have)
	_, chosenThere := uvOptions(theirs, have)
	options := slices.DeleteFunc(slices.Sorted(maps.Keys(offered)), func(option string) bool {
		return !chosen[option] && !chosenThere[option]
	})
	return strings.TrimSpace(i.Command + " " + text.Quote(options...))
}

// uvOptions lists the options of `uv sync` that the lockfile in dir allows, and those that the user chose. An
// option counts as chosen if all its packages are installed, or one that nothing else requires.
func uvOptions(dir string, have map[string]string) (offered, chosen map[string]bool) {
	isInstalled := func(need uvRequirement) bool {
		version := have[distribution(need.Name)]
		return version != "" && (need.Version == "" || need.Version == version)
	}
	adds, uses := map[string][]uvRequirement{}, map[uvRequirement]int{}
	for _, pkg := range readTOML[struct{ Package []uvPackage }](dir, uvLock).Package {
		place := pkg.Source.Editable + pkg.Source.Virtual
		isMember := filepath.IsLocal(place) && place != "."
		if isMember {
			adds["--all-packages"] = append(adds["--all-packages"], uvRequirement{Name: pkg.Name})
		}
		all := slices.Clone(pkg.Dependencies)
		for flag, sets := range map[string]map[string][]uvRequirement{"--extra=": pkg.Extras, "--group=": pkg.Groups} {
			for name, needs := range sets {
				if all = append(all, needs...); place == "." {
					adds[flag+name] = needs
				}
			}
		}
		for _, need := range all {
			uses[uvRequirement{Name: need.Name, Version: need.Version}]++
		}
	}
	offered, chosen = map[string]bool{}, map[string]bool{}
	for option, needs := range adds {
		isMissing := func(need uvRequirement) bool { return need.Marker == "" && !isInstalled(need) }
		isUnique := func(need uvRequirement) bool {
			return isInstalled(need) && uses[uvRequirement{Name: need.Name, Version: need.Version}] == 1 &&
				option != "--all-packages"
		}
		offered[option] = true
		chosen[option] = slices.ContainsFunc(needs, isInstalled) && !slices.ContainsFunc(needs, isMissing) ||
			slices.ContainsFunc(needs, isUnique)
	}
	return offered, chosen
}
