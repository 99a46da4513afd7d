package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// standInNpm installs the version that the lockfile names, and notes where it was called.
const standInNpm = `#!/bin/sh
echo "$(basename "$PWD")" >> "$SANDBOX/installs"; test ! -e "$SANDBOX/offline" || exit 1
mkdir -p node_modules/dep; cp package-lock.json node_modules/.package-lock.json
echo installed > node_modules/dep/index.js
`

func npmProject(dir, version string) string {
	return `mkdir -p ` + dir + `; echo '{"dependencies": {"dep": "*"}}' > ` + dir + `/package.json
		echo '{"packages": {"node_modules/dep": {"version": "` + version + `"}}}' > ` + dir + "/package-lock.json\n"
}

func npmInstalled(dir string) string {
	return `(cd ` + dir + `; mkdir -p node_modules/dep; cp package-lock.json node_modules/.package-lock.json
		echo mine > node_modules/dep/index.js; echo "exec '$PWD/tool'" > node_modules/shim)` + "\n"
}

func TestDependenciesFromAnOlderLockfileAreNotCopied(t *testing.T) {
	w := newWorld(t, "from: HEAD")
	w.Write(w.Path("bin/npm"), standInNpm)
	w.sh(npmProject(".", "1") + npmInstalled(".") + "git add -A; git commit -qm one")
	w.script(0, "grep -q mine node_modules/dep/index.js")
	w.sh(npmProject(".", "2") + "git commit -qam two")
	for range 2 {
		w.script(0, "grep -q installed node_modules/dep/index.js; test ! -e node_modules/shim")
	}
	require.Equal(t, 1, strings.Count(w.read(w.Path("installs")), "\n"))
}

func TestACopyOfDependenciesIsKeptAndMended(t *testing.T) {
	w := newWorld(t, "from: HEAD")
	w.sh(npmProject(".", "1") + npmInstalled(".") +
		"touch node_modules/still node_modules/gone; git add -A; git commit -qm one")
	w.script(0, `grep -qF "$PWD/tool" node_modules/shim`)
	w.script(0, `touch "$SANDBOX/since"
		echo ruin > node_modules/dep/index.js; mkdir node_modules/stray; rm node_modules/still`)
	w.sh("rm node_modules/gone; echo new > node_modules/dep/new.js")
	w.script(0, `grep -q mine node_modules/dep/index.js; test -f node_modules/still -a -f node_modules/dep/new.js
		test ! -e node_modules/stray -a ! -e node_modules/gone
		test -z "$(find node_modules/shim -cnewer "$SANDBOX/since")"`)
}

func TestProjectsBelowTheRootGetDependenciesBesideASetup(t *testing.T) {
	w := newWorld(t, "{from: HEAD, workspace: {setup: [test -d web/node_modules, cd own && npm ci]}}")
	w.Write(w.Path("bin/npm"), standInNpm)
	for _, dir := range []string{"web", "stale", "own"} {
		w.sh(npmProject(dir, "1") + npmInstalled(dir))
	}
	w.sh(npmProject("stale", "2") + npmProject("example", "1") + "git add -A; git commit -qm one")
	w.script(0, `grep -q mine web/node_modules/dep/index.js; grep -q installed stale/node_modules/dep/index.js
		test ! -e own/node_modules/shim -a ! -e example/node_modules`)
	require.Equal(t, "stale\nown\n", w.read(w.Path("installs")))

	w.config("from: HEAD")
	w.Write(w.Path("offline"), "")
	run := w.script(0, "test ! -e stale/node_modules", "--fresh")
	require.Contains(t, messages(run), "npm-install:stale did not pass")
	w.config("{from: HEAD, tasks: {t: {dir: stale, run: 'true'}}}")
	require.Equal(t, record.CodeSetupFailed, w.run(3, "t").Error.Code)
}

func TestWorktreeIncludeCountsAsCopy(t *testing.T) {
	w := newWorld(t, "")
	w.write(".worktreeinclude", "# secrets\n*.log\n!sub/no.log\n/build/certs/\nb.txt\n")
	w.sh(`mkdir -p build/certs build/other
		touch build/certs/key build/other/x 'build/other/[a].log' sub/no.log sub/yes.log`)
	run := w.script(0, `test -f ignored.log -a -f sub/yes.log -a -f build/certs/key -a -f 'build/other/[a].log'
		test ! -e sub/no.log -a ! -e build/other/x; test "$(cat b.txt)" = b; : > .gitignore`)
	require.Equal(t, "M .gitignore", w.changes(run))
}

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

func TestTheCheckoutsOwnPythonImportsTheWorktree(t *testing.T) {
	w := pythonWorld(t)
	env := w.checkout + "/.venv"
	w.sh(`python3 -m venv --without-pip .venv; echo "$PWD/src" > "$(echo .venv/lib/python*/site-packages)/calc.pth"`)
	w.setenv("VIRTUAL_ENV="+env, "PATH="+env+"/bin:"+w.Env.Get("PATH"))
	c := w.devtask(0, "exec", "--", env+"/bin/python", "-c", "import calc; print(calc.__file__)")
	require.Contains(t, c.stdout.String(), "/.local/state/devtask/")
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

func TestACargoTargetFolderIsNotShared(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "config"} {
		t.Run(way, func(t *testing.T) {
			w := newWorld(t, "from: work")
			w.write("Cargo.toml", "")
			w.Env = w.Env.Without("CARGO_HOME", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
			if way == "config" {
				w.Write(w.Path("home/.cargo/config.toml"), "[build]\ntarget-dir = 'shared'\n")
			} else {
				w.setenv(way + "=" + w.Path("home/shared"))
			}
			w.script(0, `mkdir -p "$CARGO_TARGET_DIR"; touch "$CARGO_TARGET_DIR/built"`)
			w.script(0, `test -f "$CARGO_TARGET_DIR/built"`)
			w.script(0, `test ! -e "$CARGO_TARGET_DIR/built"`, "--fresh")
			require.NoDirExists(t, w.Path("home/shared"))
		})
	}
}

func TestANeighbourOfTheCheckoutIsFoundAndNeverDeleted(t *testing.T) {
	w := newWorld(t, "tasks: {t: {from: work, memo: true, run: cat ../lib/file ../further/file}}")
	w.write("sub/Cargo.toml", "[dependencies]\nlib = { path = '../../lib' }\n")
	w.Write(w.Path("lib/Cargo.toml"), "[dependencies.further]\npath = \"../further\"\n")
	w.Write(w.Path("further/file"), "further\n")
	for _, content := range []string{"one\n", "two\n"} {
		w.Write(w.Path("lib/file"), content)
		run := w.run(0, "t")
		require.Equal(t, content+"further\n", run.Stages[0].Stdout)
		require.Contains(t, messages(run), "../lib live")
		require.Equal(t, content, w.read(w.Path("lib/file")))
	}
}

func TestCMakeTasksWorkTheFirstTime(t *testing.T) {
	needs(t, "cmake", "ctest", "make")
	w := newWorld(t, "")
	w.write("CMakeLists.txt", `cmake_minimum_required(VERSION 3.17)
project(p NONE)
enable_testing()
add_subdirectory(sub)
add_custom_target(made ALL ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/b.txt made)
add_test(NAME t COMMAND grep -q unstaged made)
`)
	w.write("sub/CMakeLists.txt", "")
	w.dir += "/sub"
	require.Contains(t, w.run(0, "test").Stages[0].Stdout, "100% tests passed")
	w.write("b.txt", "broken")
	w.run(1, "test")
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

func TestAPassWithANestedProjectsDependenciesIsNotRemembered(t *testing.T) {
	w := newWorld(t, "{from: HEAD, tasks: {t: {memo: true, run: grep -q mine web/node_modules/dep/index.js}}}")
	w.sh(npmProject("web", "1") + npmInstalled("web") + "git add -A; git commit -qm one")
	first := w.run(0, "t")
	w.write("web/node_modules/dep/index.js", "broken\n")
	w.run(1, "t")
	require.Contains(t, messages(first), "not remembered, since it uses a copy of your web/node_modules")

	w.sh(npmProject(".", "1") + npmInstalled(".") + npmInstalled("web") + "git add -A; git commit -qm two")
	w.run(0, "t")
	require.NotEmpty(t, w.run(0, "t").MemoOf, "the key covers what lies below a project of the same kind")
	w.write("web/node_modules/dep/index.js", "broken\n")
	w.run(1, "t")
}
