package deps

import (
	"cmp"
	"path/filepath"
	"strings"

	"devtask/internal/disk"
)

func (python) Folders() []string { return []string{".venv", "venv", "env", ".env"} }

func (python) Others() []string { return []string{"*.egg-info", "src/*.egg-info"} }

func (p python) Marks() []string { return []string{p.Manifest(), requirementsFile, "setup.py"} }

// environmentIn is the name of the virtual environment in dir, if it has one.
func (p python) environmentIn(dir string) string {
	for _, name := range p.Folders() {
		if disk.Exists(filepath.Join(dir, name, venvConfig)) {
			return name
		}
	}
	return ""
}

// Dependencies finds the nearest environment or lockfile, which a workspace has at its top.
func (p python) Dependencies(dir, root string) (Dependencies, bool) {
	for _, at := range upward(dir, root) {
		folder, lockfile := p.environmentIn(at), firstOf(at, uvLock, poetryLock)
		if folder != "" || lockfile != "" {
			return Dependencies{
				Dir: at, Manifest: p.Manifest(), Lockfile: cmp.Or(lockfile, firstOf(at, requirementsFile)),
				InstallDir: cmp.Or(folder, ".venv"), Others: p.Others(), Single: true,
			}, true
		}
	}
	return Dependencies{}, false
}

func (python) Installs(command string) bool {
	return hasMatch(`\b(uv\s+(?:sync|venv)|poetry\s+(?:install|sync)|virtualenv)\b|-m\s*venv\b`, command)
}

// Install names the folder in each command. Otherwise the tool would fill the active
// environment, which is the user's.
func (p python) Install(dir, root, folder string) (Install, bool) {
	for _, at := range upward(dir, root) {
		install := Install{Dir: at, Runtime: "python3", OnDemand: true}
		install.Key = []string{p.Manifest(), "setup.py", "setup.cfg", ".python-version"}
		switch firstOf(at, uvLock, poetryLock, requirementsFile) {
		case uvLock:
			install.Tool = "uv"
			install.Command = "env -u VIRTUAL_ENV UV_PROJECT_ENVIRONMENT=" + folder + " uv sync --frozen"
			install.Key = append(install.Key, uvLock, "uv.toml")
		case poetryLock:
			install.Tool = "poetry"
			install.Command = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true " +
				"POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
			if folder != ".venv" {
				install.Command = "python3 -m venv --clear " + folder +
					` && VIRTUAL_ENV="$PWD/` + folder + `" poetry install --no-interaction`
			}
			install.Key = append(install.Key, poetryLock, "poetry.toml")
		case requirementsFile:
			install.Tool = "pip"
			install.Command = pipInstall(at, folder)
			install.Key = append(install.Key, "*requirements*.txt", "requirements", "constraints.txt")
			install.Bundled = true
		default:
			continue
		}
		return install, true
	}
	return Install{}, false
}

func pipInstall(dir, folder string) string {
	command := "python3 -m venv --clear " + folder + " && " + folder + "/bin/python -m pip install"
	for _, file := range []string{
		requirementsFile, "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt", "requirements-test.txt",
	} {
		if disk.Exists(filepath.Join(dir, file)) {
			command += " -r " + file
		}
	}
	hasBackend := strings.Contains(textOf(dir, python{}.Manifest()), "[build-system]")
	if hasBackend || disk.Exists(filepath.Join(dir, "setup.py")) {
		command += " -e ."
	}
	return command
}

func (python) Caches(_, cache string) []Cache {
	return []Cache{{Variable: "UV_CACHE_DIR", Dir: filepath.Join(cache, "uv")}}
}
