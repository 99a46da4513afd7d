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

func TestACopyOfDependenciesIsKeptAndRepaired(t *testing.T) {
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

func TestNodeModules(t *testing.T) {
	w := newWorld(t, "")
	w.Write(w.Path("bin/pnpm"), "#!/bin/sh\necho \"pnpm $*\" >> \"$SANDBOX/calls\"; "+
		"mkdir -p node_modules; echo installed > node_modules/dep\n")
	w.upstream(`echo '{"dependencies": {"dep": "1"}}' | tee package.json > sub/package.json; echo old > pnpm-lock.yaml`)
	w.sh(`git pull -q; mkdir node_modules sub/node_modules; echo mine | tee node_modules/dep > sub/node_modules/dep
		mkdir node_modules/.pnpm; cp pnpm-lock.yaml node_modules/.pnpm/lock.yaml
		ln -s ../sub node_modules/relative; ln -s "$PWD/sub" node_modules/absolute`)
	run := w.script(0, `grep -q mine node_modules/dep; grep -q mine sub/node_modules/dep; test -L node_modules/relative
		echo ruined > node_modules/dep; touch node_modules/relative/r node_modules/absolute/a; rm -r sub/node_modules`)
	require.Equal(t, "A sub/a, A sub/r", w.changes(run))
	require.NoFileExists(t, w.Path("calls"))

	w.upstream("echo new > pnpm-lock.yaml")
	for range 2 {
		w.script(0, "grep -q installed node_modules/dep; test ! -e sub/node_modules")
	}
	require.Equal(t, "pnpm install --frozen-lockfile --prefer-offline\n", w.read(w.Path("calls")))
	w.script(0, "grep -q mine node_modules/dep", "--from", "work")
	w.script(0, "grep -q installed node_modules/dep")
}
