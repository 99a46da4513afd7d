package deps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

const (
	pyprojectToml = "pyproject.toml"
	uvLock        = "uv.lock"
	poetryLock    = "poetry.lock"
	// requirementsFile is the lockfile of a project that has no other.
	requirementsFile = "requirements.txt"
	// venvConfig is the file that makes a directory a virtual environment.
	venvConfig = "pyvenv.cfg"
)

type pyproject struct {
	Tool struct {
		Pytest, Ruff, UV, Poetry *struct{}
		// Each of Mypy's keys may be a text or a list.
		Mypy *struct{ Files, Packages, Modules any }
	}
}

func pythonTasks(dir, root string) ([]Task, error) {
	if !disk.Exists(filepath.Join(dir, pyprojectToml)) {
		return nil, nil
	}
	source, err := readText(filepath.Join(dir, pyprojectToml))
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
	task := pythonTaskMaker(dir, root, project)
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

// mypyNamesSources reports whether its settings say what to check, which a directory among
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

func pythonCall(_, prefix, name string) (Task, bool) {
	return ViaTool(prefix, "run", name, "", ""), isPythonManager(prefix)
}

// pythonTaskMaker completes tasks with the way in which a project runs its programs.
func pythonTaskMaker(dir, root string, project pyproject) func(t Task, program, args string) Task {
	d, _ := pythonDependencies(dir, root)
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

// holdsEnvironments reports whether a directory has installed packages. Tools tag such
// directories as caches, but nothing makes a file in them again.
func holdsEnvironments(dir dirListing) bool {
	return dir.name() == ".pixi" || dir.has(venvConfig) || dir.has("conda-meta")
}

func isPythonManager(tool string) bool { return tool == "uv" || tool == "poetry" }

// IsPythonTool reports whether a found task's tool is, or runs, pytest, ruff or mypy.
// These take paths from the directory in which they start, and cover only that when given none.
func IsPythonTool(tool string) bool {
	return isPythonManager(tool) || tool == "python" || isPythonChecker(filepath.Base(tool))
}

func isPythonChecker(program string) bool {
	return slices.Contains([]string{"pytest", "ruff", "mypy"}, program)
}

// ReachesPython reports whether the directory start, below dir, belongs to the Python project in dir.
func ReachesPython(dir, start string) bool { return meetsNoneOf(dir, start, pyprojectToml) }

// PythonCommandFrom fits a found task of the project in dir to the directory in which it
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
