package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// pythonWorld has a commit whose calc.VALUE is "committed", and a module that only the checkout has.
func pythonWorld(t *testing.T) *world {
	needs(t, "python3")
	w := newWorld(t, "from: HEAD")
	w.sh(`mkdir -p src/calc; printf '.venv\n__pycache__\n' >> .gitignore
		echo 'VALUE = "committed"' > src/calc/__init__.py
		git add -A; git commit -qm calc; echo 'VALUE = "edited"' > src/calc/__init__.py; touch src/later.py`)
	return w
}

const importsTheCommit = `python3 -c 'import calc; assert calc.VALUE == "committed", calc'
	if python3 -c 'import later'; then exit 1; fi`

func TestNoRunImportsTheCheckoutThroughAnEditableInstall(t *testing.T) {
	t.Parallel()
	const finder = `import sys, importlib.util
MAPPING = {"calc": "$PWD/src/calc"}
class Finder:
    def find_spec(name, path, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
def install(): sys.meta_path.append(Finder)`
	installs := map[string]string{
		"path":   `echo "$PWD/src" > "$site/calc.pth"`,
		"linked": `ln -s "$PWD" ../alias; echo "$SANDBOX/alias/src" > "$site/calc.pth"`,
		"finder": `echo 'import __editable___calc_finder; __editable___calc_finder.install()' > "$site/calc.pth"
			cat > "$site/__editable___calc_finder.py" <<END` + "\n" + finder + "\nEND",
	}
	for kind, install := range installs {
		for _, place := range []string{"my project/.venv", "outside", "user"} {
			t.Run(kind+" in "+place, func(t *testing.T) {
				w := pythonWorld(t)
				check := importsTheCommit
				if place == "user" {
					w.Env = w.Env.Without("PYTHONNOUSERSITE")
					w.sh(`site=$(python3 -m site --user-site); mkdir -p "$site"; ` + install)
					w.Write(w.Path("bin/check"), "#!/bin/sh -e\nexport PYTHONPATH=.\n"+check)
					check = "check"
				} else {
					env := w.Path(place)
					w.sh(`python3 -m venv --without-pip '` + env + `'`)
					w.sh(`site=$(echo '` + env + `'/lib/python*/site-packages); ` + install)
					w.setenv("VIRTUAL_ENV="+env, "PATH="+env+"/bin:"+w.Env.Get("PATH"))
					if kind != "linked" || place == "outside" {
						check = "export PYTHONPATH=.; " + check
					}
				}
				require.Equal(t, "edited", w.sh(`python3 -Bc 'import calc; print(calc.VALUE)'`))
				for range 2 {
					w.script(0, check)
				}
			})
		}
	}
}

func TestAnEnvironmentThatSeesTheSystemsPackagesNeedsNoPythonPath(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"my project/.venv", "outside"} {
		t.Run(place, func(t *testing.T) {
			w := pythonWorld(t)
			env := w.Path(place)
			w.sh(`python3 -m venv --without-pip --system-site-packages '` + env + `'
				echo "$PWD/src" > "$(echo '` + env + `'/lib/python*/site-packages)/calc.pth"`)
			w.setenv("VIRTUAL_ENV="+env, "PATH="+env+"/bin:"+w.Env.Get("PATH"))
			w.script(0, "export PYTHONPATH=.; "+importsTheCommit)

			w.Write(w.sh(`python3 -m site --user-site || true`)+"/calc.pth", w.checkout+"/src\n")
			w.script(3, "PYTHONPATH=. python3 -c 'import calc'")
		})
	}
}

func TestTheCheckoutsOwnPythonImportsTheWorktree(t *testing.T) {
	w := pythonWorld(t)
	env := w.checkout + "/.venv"
	w.sh(`python3 -m venv --without-pip .venv; echo "$PWD/src" > "$(echo .venv/lib/python*/site-packages)/calc.pth"`)
	w.setenv("VIRTUAL_ENV="+env, "PATH="+env+"/bin:"+w.Env.Get("PATH"))
	c := w.devtask(0, "exec", "--", env+"/bin/python", "-c", "import calc; print(calc.__file__)")
	require.Contains(t, c.stdout.String(), "/devtask-trees/")
}

func TestAnEditableInstallThatCannotBeLedAwayIsRefused(t *testing.T) {
	w := pythonWorld(t)
	site := w.sh(`python3 -m site --user-site`)
	w.Write(site+"/calc.pth", w.checkout+"/src\n")
	require.Contains(t, w.script(3, "PYTHONPATH=. python3 -c 'import calc'").Error.Message, "calc.pth")
	w.Write(site+"/calc.pth", "import calc_loader\n")
	w.Write(site+"/calc_loader.py", "SOURCE = '"+w.checkout+"/src'\n")
	require.Contains(t, w.script(3, "true").Error.Message, "calc_loader.py")
}

func TestAPythonEnvironmentFromAnotherLockfileIsInstalledAnew(t *testing.T) {
	w := newWorld(t, "")
	w.Write(w.Path("bin/uv"), `#!/bin/sh
echo "$1 $VIRTUAL_ENV" >> "$SANDBOX/calls"
if [ "$1" = run ]; then cat .venv/origin; else mkdir .venv; echo installed > .venv/origin; fi`)
	lock := func(version string) {
		w.write("uv.lock", "[[package]]\nname = \"Some-Dep\"\nversion = \""+version+"\"\n")
		w.sh("git add -A; git commit -qm lock")
	}
	w.write("pyproject.toml", "[tool.pytest.ini_options]\n")
	w.sh(`echo .venv >> .gitignore; mkdir -p .venv/lib/python3.12/site-packages/some_dep-1.0.dist-info
		touch .venv/pyvenv.cfg; echo mine > .venv/origin`)
	lock("1.0")
	require.Equal(t, "mine\n", w.run(0, "test", "--from", "HEAD").Stages[0].Stdout)
	lock("2.0")
	for range 2 {
		require.Equal(t, "installed\n", w.run(0, "test", "--from", "HEAD").Stages[0].Stdout)
	}
	require.Equal(t, "run \nsync \nrun \nrun \n", w.read(w.Path("calls")))
}

func TestAPythonTaskUsesTheEnvironmentWhenItsManagerIsMissing(t *testing.T) {
	t.Parallel()
	for manager, lockfile := range map[string]string{"uv": "uv.lock", "poetry": "poetry.lock"} {
		t.Run(manager, func(t *testing.T) {
			w := newWorld(t, "")
			if _, err := w.Env.Find(manager, "/"); err == nil {
				t.Skip(manager + " is installed")
			}
			w.write("pyproject.toml", "[tool.pytest.ini_options]\n")
			w.write(lockfile, "")
			w.sh("echo .venv >> .gitignore; git add -A; git commit -qm python")
			w.Write(w.Path("bin/pytest"), "#!/bin/sh\necho of no environment\n")
			w.devtask(3, "test").says(manager + " was not found")

			w.Write(w.Path("active/bin/pytest"), "#!/bin/sh\necho active\n")
			w.setenv("VIRTUAL_ENV=" + w.Path("active"))
			require.Equal(t, "active\n", w.run(0, "test").Stages[0].Stdout)

			w.write(".venv/pyvenv.cfg", "")
			w.write(".venv/bin/pytest", "#!/bin/sh\ntest \"$VIRTUAL_ENV\" -ef .venv && helper \"$@\"\n")
			w.write(".venv/bin/helper", "#!/bin/sh\necho own \"$@\"\n")
			for _, flag := range []string{"--mirror", "--from=HEAD", "--in-place"} {
				run := w.run(0, "test", flag, "--", "-q")
				require.Equal(t, "own -q\n", run.Stages[0].Stdout)
				require.Contains(t, messages(run), manager+" is not installed")
			}

			w.Write(w.Path("bin/"+manager), "#!/bin/sh\necho managed\n")
			require.Equal(t, "managed\n", w.run(0, "test").Stages[0].Stdout)
		})
	}
}

func TestAPythonTaskRunsAnInheritedToolWithTheEnvironmentsPython(t *testing.T) {
	w := newWorld(t, "")
	w.write("pyproject.toml", "[tool.pytest.ini_options]\n")
	w.sh("echo .venv >> .gitignore")
	w.Write(w.Path("bin/pytest"), "#!/bin/sh\necho of no environment\n")
	w.Write(w.Path("base/lib/python3/dist-packages/pytest/__init__.py"), "")
	settings := "home = " + w.Path("base/bin") + "\ninclude-system-site-packages = true\n"
	w.Write(w.Path("active/pyvenv.cfg"), settings)
	w.Write(w.Path("active/bin/python"), "#!/bin/sh\necho active \"$@\"\n")
	w.setenv("VIRTUAL_ENV=" + w.Path("active"))
	require.Equal(t, "active -m pytest\n", w.run(0, "test").Stages[0].Stdout)

	w.write(".venv/pyvenv.cfg", settings)
	w.write(".venv/bin/python", "#!/bin/sh\necho own \"$@\"\n")
	require.Equal(t, "own -m pytest -q\n", w.run(0, "test", "--", "-q").Stages[0].Stdout)
}

func TestAPythonTaskWithArgumentsStartsWhereItWasCalled(t *testing.T) {
	w := newWorld(t, "")
	w.write("pyproject.toml", "[tool.pytest.ini_options]\n[tool.ruff]\n[tool.mypy]\n")
	w.write(".venv/pyvenv.cfg", "")
	for _, tool := range []string{"pytest", "ruff", "mypy"} {
		w.write(".venv/bin/"+tool, "#!/bin/sh\necho \"${PWD##*/} $*\"\ntest ! -e \"$SANDBOX/fail\"\n")
	}
	w.sh("echo .venv >> .gitignore; mkdir other; touch sub/x.py other/pyproject.toml")
	said := func(code int, args ...string) string { return strings.TrimSpace(w.run(code, args...).Stages[0].Stdout) }
	require.Equal(t, "sub x.py", said(0, "-C", "sub", "test", "--", "x.py"))
	require.Equal(t, "my-project x.py", said(0, "test", "--", "x.py"))
	require.Equal(t, "my-project", said(0, "-C", "sub", "test"))
	require.Equal(t, "my-project -q", said(0, "-C", "other", "test", "--", "-q"))
	require.Equal(t, "sub check x.py", said(0, "-C", "sub", "lint", "-i", "--", "x.py"))
	require.Equal(t, "sub x.py", said(0, "-C", "sub", "typecheck", "--", "x.py"))
	require.Equal(t, "sub . --strict", said(0, "-C", "sub", "typecheck", "--", "--strict"))

	w.Write(w.Path("fail"), "")
	w.run(1, "-C", "sub", "test", "--", "-q")
	require.Equal(t, "sub -q", said(1, "retry"))
	require.Equal(t, "sub -q", said(1, "resume"))
}
