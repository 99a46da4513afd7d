package deps

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type files map[string]string

// write makes the files in a new directory, whose path stands for $DIR in them.
func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, "$DIR", dir)), 0o666))
	}
	return dir
}

func taskOf(t *testing.T, tool string, f files, name string) Task {
	t.Helper()
	dir := f.write(t)
	tasks, err := named(tool).Tasks(dir, dir)
	require.NoError(t, err)
	if i := slices.IndexFunc(tasks, func(task Task) bool { return task.Name == name }); i >= 0 {
		return tasks[i]
	}
	return Task{}
}

func TestBuildDirs(t *testing.T) {
	dir := files{"Cargo.toml": ""}.write(t)
	for listing, want := range map[string]bool{
		"target debug": true, "java/target classes": false, "out .rustc_info.json": true, "x CMakeCache.txt": true,
		"a/__pycache__": true, ".mypy_cache": true, "node_modules/.vite": true, ".next/cache": true, "cache": false,
		"x CACHEDIR.TAG": true, ".venv CACHEDIR.TAG pyvenv.cfg": false, ".tox CACHEDIR.TAG": false,
		"node_modules": false, ".gradle buildOutputCleanup": true, ".gradle gradle.properties": false,
	} {
		words := strings.Fields(listing)
		_, got := BuildDirAt(filepath.Join(dir, words[0]), words[1:])
		require.Equal(t, want, got, listing)
	}
}

func TestPythonTasks(t *testing.T) {
	const manifest, pytest = "pyproject.toml", "[tool.pytest.ini_options]\n"
	for _, tc := range []struct {
		files      files
		name, want string
	}{
		{files{manifest: "[project]\nname = 'pytest-plugin'"}, "test", ""},
		{files{manifest: pytest}, "test", `pytest "$@"`},
		{files{manifest: "[dependency-groups]\ndev = ['pytest>=8']", "uv.lock": ""}, "test", `uv run pytest "$@"`},
		{files{manifest: "[tool.poetry]\n[tool.ruff.lint]"}, "lint", `poetry run ruff check "$@"`},
		{files{manifest: pytest, "venv/pyvenv.cfg": "", "venv/bin/pytest": ""}, "test", `venv/bin/pytest "$@"`},
		{files{manifest: "[tool.mypy]\nstrict = true"}, "typecheck", `mypy . "$@"`},
		{files{manifest: "[tool.mypy]\nfiles = ['src']"}, "typecheck", `mypy "$@"`},
		{files{manifest: "", "mypy.ini": "[mypy]\npackages = app"}, "typecheck", `mypy "$@"`},
		{files{manifest: "", "setup.cfg": "[mypy]\n[options]\npackages = find:"}, "typecheck", `mypy . "$@"`},
		{files{manifest: "[tool.mypy]", "setup.cfg": "[extract]\nfiles = po"}, "typecheck", `mypy . "$@"`},
		{files{manifest: pytest}, "lint", ""},
	} {
		require.Equal(t, tc.want, taskOf(t, "python", tc.files, tc.name).Command, tc.files)
	}
}

func TestWhatABuildMakes(t *testing.T) {
	const module, program = "module example.test/hello/v2\n", "// Doc.\npackage main\n"
	for want, f := range map[string]files{
		"hello": {"go.mod": module, "main.go": program, "testdata/x.go": "package x\n"},
		"tool":  {"go.mod": module, "cmd/tool/main.go": program, "gen.go": "//go:build ignore\n\n" + program},
		"":      {"go.mod": module, "main.go": program, "lib/lib.go": "package lib\n"},
	} {
		require.Equal(t, want, strings.Join(taskOf(t, "go", f, "build").Products, " "))
	}
	outputs := taskOf(t, "cargo", files{
		"Cargo.toml": "[workspace]\nmembers = ['crates/*']", "crates/a/Cargo.toml": "[package]\nname = 'app'",
		"crates/a/src/main.rs": "", "crates/a/src/bin/extra.rs": "", "crates/b/Cargo.toml": "[package]\nname = 'lib'",
		"crates/a/examples/demo.rs": "",
		"crates/c/Cargo.toml":       "[package]\nname = 'c-api'\n[lib]\ncrate-type = ['cdylib', 'staticlib']",
	}, "build").Outputs
	require.Subset(t, outputs,
		[]string{"target/debug/examples/demo", "target/debug/libc_api.so", "target/debug/libc_api.a"})
	require.Subset(t, outputs, []string{"target/debug/app", "target/release/app", "target/debug/extra"})
	require.NotContains(t, outputs, "target/debug/lib")

	const project = "PROJECT (p)"
	for want, f := range map[string]files{
		"build": {"CMakeLists.txt": project, "other/CMakeCache.txt": "CMAKE_HOME_DIRECTORY:INTERNAL=/\n"},
		"out/build/dev": {
			"CMakeLists.txt": project, "out/build/dev/CMakeCache.txt": "CMAKE_HOME_DIRECTORY:INTERNAL=$DIR\n",
		},
		"cmake-build": {"CMakeLists.txt": project, "build/script.sh": ""},
		"":            {"CMakeLists.txt": "# project(p)\nadd_library(x)"},
	} {
		require.Equal(t, want, strings.Join(taskOf(t, "cmake", f, "build").Products, " "))
	}
}

func TestInstalledPackagesAreComparedWithTheLockfile(t *testing.T) {
	const site = ".venv/lib/python3.12/site-packages/"
	for name, tc := range map[string]struct {
		lockfile, lock string
		installed      files
	}{
		"npm": {
			"package-lock.json",
			`{"packages": {"node_modules/a": {"version": "V"}, "node_modules/b": {"optional": true}}}`,
			files{
				"node_modules/.package-lock.json": `{"packages": {"node_modules/a": {"version": "1"}}}`,
				"node_modules/a/index.js":         "",
			},
		},
		"npm with a receipt that is ahead": {
			"package-lock.json", `{"packages": {"node_modules/a": {"version": "V"}}}`,
			files{
				"node_modules/.package-lock.json": `{"packages": {"node_modules/a": {"version": "2"}}}`,
				"node_modules/a/package.json":     `{"version": "1"}`,
			},
		},
		"old npm": {
			"package-lock.json", `{"dependencies": {"a": {"version": "V"}}}`,
			files{"node_modules/a/package.json": `{"version": "1"}`},
		},
		"pnpm": {"pnpm-lock.yaml", "a: V\n", files{"node_modules/.pnpm/lock.yaml": "a: 1\n"}},
		"yarn": {
			"yarn.lock", "a@*:\n  resolved \"a-V.tgz\"\n",
			files{"node_modules/.yarn-integrity": `{"lockfileEntries": {"a@*": "a-1.tgz"}}`},
		},
		"berry": {
			"yarn.lock", "  resolution: \"a@npm:V\"\n", files{"node_modules/.yarn-state.yml": `"a@virtual:0f#npm:1":`},
		},
		"bun": {
			"bun.lock", `  "@s/a": ["@s/a@V", "", {}]`, files{"node_modules/@s/a/package.json": `{"version": "1"}`},
		},
		"uv": {
			uvLock, "[[package]]\nname = 'a-b'\nversion = 'V'\ndependencies = [{name = 'c'}]",
			files{site + "A_b-1.dist-info/RECORD": "", site + "pip-9.dist-info/RECORD": ""},
		},
		"poetry": {
			poetryLock, "[[package]]\nname = 'a'\nversion = 'V'\ngroups = ['main']\n[package.dependencies]\nc = '*'",
			files{site + "a-1.dist-info/RECORD": ""},
		},
		"pip": {
			requirementsFile, "# pins\n-e .\na[x]==V.0 # why\nb==3 ; os_name == 'nt'\n",
			files{site + "a-1.dist-info/RECORD": ""},
		},
	} {
		d := Dependencies{Manifest: packageFile, Lockfile: tc.lockfile, InstallDir: ".venv"}
		if slices.Contains([]string{uvLock, poetryLock, requirementsFile}, tc.lockfile) {
			d.Manifest = pyprojectToml
		}
		for version, want := range map[string]bool{"1": true, "2": false} {
			locked := files{tc.lockfile: strings.ReplaceAll(tc.lock, "V", version)}.write(t)
			got := d.Matches(tc.installed.write(t), locked)
			require.Equal(t, want, got, "%s, version %s", name, version)
		}
	}
}

func TestAPinCountsWhateverItsCommentSays(t *testing.T) {
	have := map[string]string{"a": "1"}
	require.True(t, hasPins(have, "a==1 # the last; 2 is broken\n"))
	require.False(t, hasPins(have, "a==2 # the first; 1 is broken\n"))
}

func TestCommandsThatGetPastTheRedirect(t *testing.T) {
	for command, isRefused := range map[string]bool{
		"python -I x.py": true, "python3.12 -sE x.py": true, "PYTHONPATH=src pytest": true,
		"python -Im pytest": true, "python -u -I x.py": true, "python -X dev -Werror -Ec pass": true,
		"python -m pytest -E": false, "python -mIPython": false, "python x.py -I": false,
		"python -uX dev -I x.py": true, "cc -I/usr/include/python3.11 -Iinclude a.c": false,
		"unset PYTHONPATH; pytest": true, "env -u PYTHONPATH pytest": true, "env -i HOME=/ python3 x.py": true,
		"env -i sort; pytest": false, "PYTHONPATH=src:$PYTHONPATH pytest": false,
	} {
		w := Worktree{Tree: t.TempDir(), Dirs: []string{"."}, Commands: []string{command}}
		err := checkRedirect([]editable{{file: "app.pth"}}, w)
		assert.Equal(t, isRefused, err != nil, command)
	}
}

func TestCommandsThatInstall(t *testing.T) {
	for command, want := range map[string]bool{
		"npm ci": true, "cd web && pnpm --silent install --offline": true, "yarn": true, "yarn --immutable": true,
		"npm install -g pnpm": false, "npm run build && make install": false, "yarn build": false,
		"go mod download": false, "npm run ci": false, "pnpm -s run install": false, "npm run ci && npm ci": true,
		"npm install -g pnpm && pnpm install": true, "npm ci # then run the tests": true,
	} {
		require.Equal(t, want, nodeInstalls(command), command)
	}
}

// Each answer is that of `npm prefix` in packages/b.
func TestAWorkspaceWithoutALockfileIsInstalledAtItsTop(t *testing.T) {
	for workspaces, want := range map[string]string{
		`["packages/*"]`:                              ".",
		`["./packages/*/"]`:                           ".",
		`{"packages": ["packages/*"]}`:                ".",
		`["packages/*", "!packages/a"]`:               ".",
		`["packages/*", "!packages/b", "packages/b"]`: ".",
		`["packages/*", "!packages/*", "packages/b"]`: ".",
		`["!!packages/b"]`:                            ".",
		`["/packages/*"]`:                             ".",
		`["packages\\*"]`:                             ".",
		`["packages/*", "!/packages/b"]`:              "packages/b",
		`["packages/*", "!packages/@(b|c)"]`:          "packages/b",
		`["packages/*", "!**/@(dist|tmp)/**"]`:        ".",
		`["packages/*", "apps/(site)"]`:               ".",
		`["packages/*", "!packages/+(b|c)"]`:          "packages/b",
		`["apps/*"]`:                                  "packages/b",
		`["packages/*", "!packages/b"]`:               "packages/b",
		`["!packages/b", "packages/*"]`:               "packages/b",
	} {
		root := files{
			"package.json":            `{"workspaces": ` + workspaces + `}`,
			"packages/b/package.json": `{"dependencies": {"left": "1"}}`,
		}.write(t)
		install, _ := nodeInstall(filepath.Join(root, "packages/b"), root, "")
		assert.Equal(t, filepath.Join(root, want), install.Dir, workspaces)
	}
}

func TestAHiddenDirIsAWorkspaceOnlyByItsName(t *testing.T) {
	assert.False(t, workspaceGlobs{"packages/*"}.have("packages/.b"))
	assert.False(t, workspaceGlobs{"**"}.have(".config/b"))
	assert.True(t, workspaceGlobs{".config/*"}.have(".config/b"))
}

func TestPathsOfGoModules(t *testing.T) {
	const source = `replace a.test/a => ../a
replace (
	b.test/b v1.0.0 => "../b b" // why
	// c.test/c => ../c
	d.test/d => e.test/e v1.0.0
)
use ../f
use (
	./g
)`
	require.Equal(t, []string{"../a", "../b b", "../f", "./g"}, goPaths(source))
}

func TestMesonBuildsInTheProjectsOwnDir(t *testing.T) {
	const project, info = "project('a', 'c')", `{"directories": {"source": "$DIR"}}`
	for _, tc := range []struct {
		files files
		want  string
	}{
		{files{"meson.build": project}, "build"},
		{files{"meson.build": project, "out/meson-info/meson-info.json": info}, "out"},
		{files{"meson.build": project, "build/script.sh": ""}, "meson-build"},
		{files{"meson.build": project, "CMakeLists.txt": "project(a)"}, "meson-build"},
	} {
		require.Contains(t, taskOf(t, "meson", tc.files, "build").Command, "meson compile -C "+tc.want, tc.files)
	}
	require.Empty(t, taskOf(t, "meson", files{"meson.build": "executable('a', 'a.c')"}, "build").Name)
}

func TestUpwardPaths(t *testing.T) {
	for text, want := range map[string]string{
		"include ../common/rules.mk":        "../common",
		"cc -I../inc $(CURDIR)/../../lib/a": "../inc ../../lib",
		`"extends": "../base.json"`:         "../base.json",
		"cat sub/../own; go test ./...":     "",
	} {
		require.Equal(t, want, strings.Join(upwardPaths(text), " "), text)
	}
}
