package deps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

const (
	uvLock     = "uv.lock"
	poetryLock = "poetry.lock"
	// requirementsFile is the lockfile of a project that has no other.
	requirementsFile = "requirements.txt"
	// venvConfig is the file that makes a folder a virtual environment.
	venvConfig = "pyvenv.cfg"
)

type python struct{ plain }

func (python) Manifest() string { return "pyproject.toml" }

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
	if err = decodeTOML(source, &project); err != nil {
		return nil, err
	}
	requires := func(tool string) bool {
		return hasMatch(`(?m)^[^#\n]*(["']`+tool+`\s*["'<>=~!\[;])|^`+tool+`\s*=`, source)
	}
	tools, setup := project.Tool, textOf(dir, "setup.cfg")
	task := p.taskMaker(dir, root, project)
	var tasks []Task
	inOtherFile := hasAny(dir, "pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py") ||
		strings.Contains(setup, "[tool:pytest]") || strings.Contains(textOf(dir, "tox.ini"), "[pytest]")
	if tools.Pytest != nil || inOtherFile || requires("pytest") {
		tasks = append(tasks, task(Task{Name: "test", Desc: runTests, Kind: "test"}, "pytest", `"$@"`))
	}
	if tools.Ruff != nil || hasAny(dir, "ruff.toml", ".ruff.toml") || requires("ruff") {
		tasks = append(tasks,
			task(Task{Name: "lint", Desc: reportMistakes}, "ruff", `check "$@"`),
			task(Task{Name: "fmt", Desc: formatCode}, "ruff", `format "$@"`))
	}
	if tools.Mypy != nil || hasAny(dir, "mypy.ini", ".mypy.ini") || strings.Contains(setup, "[mypy]") {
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

func (python) Call(_, _, prefix, name string) (Task, bool) {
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
		installed := filepath.Join(d.Dir, d.InstallDir, "bin", program)
		switch {
		case manager != "":
			t.Tool, program = manager, manager+" run "+program
		case disk.Exists(installed):
			program, _ = filepath.Rel(dir, installed)
			t.Tool = program
		default:
			t.Tool = program
		}
		t.Prefix, t.Guessed = cmp.Or(manager, "python"), true
		t.Command = program + " " + args
		t.Products = []string{"**/__pycache__"}
		return t
	}
}

// holdsEnvironments reports whether a folder has installed packages. Tools tag such
// folders as caches, but nothing makes a file in them again.
func holdsEnvironments(folder Listing) bool {
	return folder.name() == ".pixi" || folder.has(venvConfig) || folder.has("conda-meta")
}
