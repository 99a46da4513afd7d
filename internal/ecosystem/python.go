package ecosystem

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"devtask/internal/disk"
)

const (
	uvLock     = "uv.lock"
	poetryLock = "poetry.lock"
	// pinned is the lockfile of a project that has no other.
	pinned = "requirements.txt"
	// venvMark is the file that makes a folder a virtual environment.
	venvMark = "pyvenv.cfg"
)

type python struct{ plain }

func (python) Manifest() string { return "pyproject.toml" }

func (python) Folders() []string { return []string{".venv", "venv", "env", ".env"} }

func (python) Others() []string { return []string{"*.egg-info", "src/*.egg-info"} }

func (p python) Marks() []string { return []string{p.Manifest(), pinned, "setup.py"} }

type pyproject struct {
	Tool struct {
		Pytest, Ruff, UV, Poetry *struct{}
		// Each of Mypy's keys may be a text or a list.
		Mypy *struct{ Files, Packages, Modules any }
	}
}

func (p python) Tasks(dir, root string) ([]Task, error) {
	if !disk.Exists(filepath.Join(dir, p.Manifest())) {
		return nil, nil
	}
	source, err := readText(filepath.Join(dir, p.Manifest()))
	if err != nil {
		return nil, err
	}
	var project pyproject
	if err = toml.Unmarshal([]byte(source), &project); err != nil {
		return nil, err
	}
	has := func(names ...string) bool { return firstOf(dir, names) != "" }
	requires := func(tool string) bool {
		return len(captures(`(?m)^[^#\n]*(["']`+tool+`\s*["'<>=~!\[;])|^`+tool+`\s*=`, source)) > 0
	}
	tools, setup := project.Tool, textOf(dir, "setup.cfg")
	task := p.taskMaker(dir, root, project)
	var tasks []Task
	inOtherFile := has("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py") ||
		strings.Contains(setup, "[tool:pytest]") || strings.Contains(textOf(dir, "tox.ini"), "[pytest]")
	if tools.Pytest != nil || inOtherFile || requires("pytest") {
		tasks = append(tasks, task(Task{Name: "test", Desc: "Run the tests", Kind: "test"}, "pytest", `"$@"`))
	}
	if tools.Ruff != nil || has("ruff.toml", ".ruff.toml") || requires("ruff") {
		tasks = append(tasks,
			task(Task{Name: "lint", Desc: "Report likely mistakes"}, "ruff", `check "$@"`),
			task(Task{Name: "fmt", Desc: "Format the code"}, "ruff", `format "$@"`))
	}
	if tools.Mypy != nil || has("mypy.ini", ".mypy.ini") || strings.Contains(setup, "[mypy]") {
		args := `. "$@"`
		if mypyNamesSources(dir, project) {
			args = `"$@"`
		}
		tasks = append(tasks, task(Task{Name: "typecheck", Desc: "Check the types"}, "mypy", args))
	}
	return tasks, nil
}

// mypyNamesSources reports whether its settings say what to check, which a folder among
// its arguments would override.
func mypyNamesSources(dir string, project pyproject) bool {
	if mypy := project.Tool.Mypy; mypy != nil && (mypy.Files != nil || mypy.Packages != nil || mypy.Modules != nil) {
		return true
	}
	return slices.ContainsFunc([]string{"mypy.ini", ".mypy.ini", "setup.cfg"}, func(name string) bool {
		_, section, _ := strings.Cut(textOf(dir, name), "[mypy]")
		section, _, _ = strings.Cut(section, "\n[")
		return hasMatch(`(?m)^(files|packages|modules)\s*=`, section)
	})
}

func (python) Call(_, prefix, name string) (Task, bool) {
	return ViaTool(prefix, "run", name, "", ""), isPythonManager(prefix)
}

// taskMaker completes tasks with the way in which a project runs its programs.
func (p python) taskMaker(dir, root string, project pyproject) func(t Task, program, args string) Task {
	d, _ := p.Dependencies(dir, root)
	var manager string
	switch {
	case d.Lockfile == uvLock || d.Lockfile != poetryLock && project.Tool.UV != nil:
		manager = "uv"
	case d.Lockfile == poetryLock || project.Tool.Poetry != nil:
		manager = "poetry"
	}
	return func(t Task, program, args string) Task {
		installed := filepath.Join(d.Dir, d.Folder, "bin", program)
		switch {
		case manager != "":
			t.Tool, program = manager, manager+" run "+program
		case disk.Exists(installed):
			program, _ = filepath.Rel(dir, installed)
			t.Tool = program
		default:
			t.Tool = program
		}
		t.Prefix = cmp.Or(manager, "python")
		t.Command = program + " " + args
		t.Products = []string{"**/__pycache__"}
		return t
	}
}

// firstOf is the first of these names that dir has.
func firstOf(dir string, names []string) string {
	for _, name := range names {
		if disk.Exists(filepath.Join(dir, name)) {
			return name
		}
	}
	return ""
}

// environmentIn is the name of the virtual environment in dir, if it has one.
func (p python) environmentIn(dir string) string {
	for _, name := range p.Folders() {
		if disk.Exists(filepath.Join(dir, name, venvMark)) {
			return name
		}
	}
	return ""
}

// Dependencies finds the nearest environment or lockfile, which a workspace has at its top.
func (p python) Dependencies(dir, root string) (Dependencies, bool) {
	for _, at := range upward(dir, root) {
		folder, lockfile := p.environmentIn(at), firstOf(at, []string{uvLock, poetryLock})
		if folder != "" || lockfile != "" {
			return Dependencies{
				Dir: at, Manifest: p.Manifest(), Lockfile: cmp.Or(lockfile, firstOf(at, []string{pinned})),
				Folder: cmp.Or(folder, ".venv"), Others: p.Others(), Single: true,
			}, true
		}
	}
	return Dependencies{}, false
}

func (python) Installs(command string) bool {
	return len(captures(`\b(uv\s+(?:sync|venv)|poetry\s+(?:install|sync)|virtualenv)\b|-m\s*venv\b`, command)) > 0
}

// Install names the folder in each command. Otherwise the tool would fill the active
// environment, which is the user's.
func (p python) Install(dir, root, folder string) (Install, bool) {
	for _, at := range upward(dir, root) {
		install := Install{Dir: at, Runtime: "python3", OnDemand: true}
		install.Key = []string{p.Manifest(), "setup.py", "setup.cfg", ".python-version"}
		switch firstOf(at, []string{uvLock, poetryLock, pinned}) {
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
		case pinned:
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
		pinned, "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt", "requirements-test.txt",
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

// paths lists the folders that a project installs from.
func (p python) paths(dir string) []string {
	source := textOf(dir, p.Manifest()) + "\n" + textOf(dir, pinned)
	if !strings.Contains(source, "../") {
		return nil
	}
	return append(captures(tomlPath, source), captures(`(?m)^(?:(?:-e|--editable)\s+)?(\.\./[^\s\[]+)`, source)...)
}

func (python) BuildFolder(folder Listing) (BuildFolder, bool) {
	switch folder.name() {
	case "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".pytype":
		return BuildFolder{}, true
	}
	return BuildFolder{}, false
}

// holdsEnvironments reports whether a folder has installed packages. Tools tag such
// folders as caches, but nothing makes a file in them again.
func holdsEnvironments(folder Listing) bool {
	switch folder.name() {
	case ".tox", ".nox", ".pixi":
		return true
	}
	return folder.has(venvMark) || folder.has("conda-meta")
}
