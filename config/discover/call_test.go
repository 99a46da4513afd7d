package discover

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func everyTool(t *testing.T) (dir string) {
	t.Helper()
	dir = project(t, map[string]string{
		"Makefile": "m:\nout/app:\nlint-%:\n%:\n.DEFAULT:\n.c.o:\nifdef UNSET\noff:\nendif\n%.x: V = 1\n" +
			"app-$(shell go env GOOS):\nbin/$(shell ls):\n$(CURDIR)/tool:\n",
		"justfile": "mode := 'a'\nalias jj := j\nalias _q := j\nalias r := db::reset\nj where *rest:\n_own:\n" +
			"[windows]\nwin:\nlong a=(\n'x:'\n) \\\n  b='':\n  echo {{ '\nfake:\n' }}\nimport:\nmod db\n",
		"db.just": "url := ''\nreset:\n",
		"Taskfile.yml": "includes:\n  i: {taskfile: '{{.SUB}}', aliases: [k], excludes: [gone]}\n" +
			"  f: {taskfile: flat.yml, flatten: true}\n  h: {taskfile: flat.yml, internal: true}\nvars: {SUB: sub}\n" +
			"tasks:\n  t: {aliases: [tt, both], cmd: 'echo {{.ENV}}'}\n  'start:*': x\n  in: {internal: true}\n" +
			"  '*': x\n  a=b: x\n  args: {aliases: [both], deps: ['i:default']}\n",
		"sub/Taskfile.yml": "includes: {n: ../flat.yml}\n" +
			"tasks: {default: {aliases: [d], cmds: [{task: 'n:flat'}]}, gone: x}",
		"flat.yml":     "tasks: {flat: 'echo {{.CLI_ARGS}} {{.TAG}}'}",
		"package.json": `{"scripts": {"s": "x", "pres": "y"}}`,
		"go.mod":       "module x",
		"Cargo.toml":   "",
		"deno.jsonc":   "{\"tasks\": { // c\n\"d:a\": \"x\", \"d:b\": {\"description\": \"B\"},},}",
		"mise.toml": "[tasks]\nshort = 'x'\nw = {alias = 'ww', description = 'W',\n run = 'x'}\n" +
			"[tasks.secret]\nhide = true",
		".config/mise/conf.d/a.toml": "tasks.w = 'weaker'\ntasks.conf = 'x'",
		"mise-tasks/ci/_default":     "", "mise-tasks/notes.txt": "",
		"mise-tasks/ci/lint.sh": "#!/bin/sh\n#MISE description=\"L\"\n# [MISE] alias=[\"l\"]\n",
	})
	for _, script := range []string{"_default", "lint.sh"} {
		require.NoError(t, os.Chmod(filepath.Join(dir, "mise-tasks/ci", script), 0o700))
	}
	return dir
}

func TestEachToolsTasksAndAliases(t *testing.T) {
	dir := everyTool(t)
	tasks, warnings := Tasks(dir, dir)
	require.Empty(t, warnings)
	got := map[string]string{}
	for _, task := range tasks {
		got[task.Prefix] += strings.Join(append([]string{task.Name}, task.Aliases...), ",") + " "
	}
	delete(got, "go")
	delete(got, "cargo")
	delete(got, "") // make is asked for each of their names
	require.Equal(t, map[string]string{
		"make": "m ",
		"just": "j,jj long import db::reset,r ",
		"task": "t,tt args i:default,i:d,k:default,k:d,i,k i:n:flat,k:n:flat flat ",
		"npm":  "s ",
		"deno": "d:a d:b ",
		"mise": "ci ci:lint,l conf short w,ww ",
	}, got)
}

func TestResolve(t *testing.T) {
	dir := everyTool(t)
	for name, want := range map[string]string{
		"out/app": "make out/app", "./out/app": "make ./out/app", "lint-go": "make lint-go", "a/b.o": "make a/b.o",
		"off": "make off", "app-linux": "make app-linux", dir + "/tool": `make "$(pwd -P)"/tool`,
		"_own": "just _own", "_q": "just _q", "db": "just db", "start:a b": "task 'start:a b' --",
		"pres": "npm run pres --", "secret": "mise run secret --", "ci:*": "mise run 'ci:*' --",
		"d:*": "deno task 'd:*'",

		"make:a;b": "make 'a;b'", "just:x::y": "just x::y", "task:gone": "task gone --", "pnpm:x": "pnpm run x",
		"deno:s": "deno task s", "mise:x": "mise run x --", "cargo:bench": "cargo bench", "go:version": "go version",

		"typo": "", "lint-": "", "a.x": "", "bin/x": "", ".DEFAULT": "", "win": "", "fake": "", "in": "", "h:flat": "",
		"i:gone": "", "z*": "", "uv:x": "", "make:": "", "make:-n": "", "make:A=b": "", "just:mode=b": "",
		"task:a=b": "", "start:a=b": "", "npm:--if-present": "", "cargo:+nightly": "", "make:a\nb": "",
	} {
		task, found := Resolve(dir, dir, name)
		require.Equal(t, want != "", found, name)
		require.Equal(t, want, strings.TrimSuffix(task.Command, ` "$@"`), name)
	}
	task, _ := Resolve(dir, dir, "mise:ci:lint")
	require.Equal(t, []string{"ci:lint", "mise", "mise", "mise-tasks/ci/lint.sh", "L"},
		[]string{task.Name, task.Prefix, task.Tool, task.Source, task.Desc})
}

func TestMiseAndDenoMarkNoProject(t *testing.T) {
	dir := project(t, map[string]string{"mise.toml": "tasks.a = 'x'", "deno.json": "{"})
	require.True(t, HasExtras(dir))
	require.False(t, HasSources(dir))
	require.False(t, HasTasks(dir, dir))
	dir = project(t, map[string]string{"package.json": "{"})
	require.False(t, HasExtras(dir))
	require.True(t, HasTasks(dir, dir))
}

func TestVariablesTakeTheToolsForm(t *testing.T) {
	dir := everyTool(t)
	for name, want := range map[string]string{
		"m":     `make m 'url=a b' 'mode=$(x)' "$@"`,
		"t":     `task t 'url=a b' 'mode=$(x)' -- "$@"`,
		"j":     `just 'url=a b' 'mode=$(x)' j "$@"`,
		"r":     `just 'db::url=a b' 'mode=$(x)' r "$@"`,
		"short": `url=a b|mode=$(x)|mise run short -- "$@"`,
		"vet":   `url=a b|mode=$(x)|go vet "$@" ./...`,
	} {
		task, _ := Resolve(dir, dir, name)
		command, env := task.CommandFor([]string{"url=a b", "mode=$(x)"}, nil)
		require.Equal(t, want, strings.Join(append(env, command), "|"))
		command, env = task.CommandFor(nil, []string{"-v"})
		require.Equal(t, task.Command, command)
		require.Empty(t, env)
	}
}

func TestAGoPackageReplacesAll(t *testing.T) {
	dir := everyTool(t)
	for call, want := range map[string]string{
		"test -count 1 -run X -coverprofile ./c.out -v -tags=a": `go test "$@" ./...`,
		"test -test.run ./x":       `go test "$@" ./...`,
		"test -race ./x -run X":    `cd ./sub && go test "$@"`,
		"test --count=1 x/y -args": `go test "$@"`,
		"test -args ./x":           `go test ./... "$@"`,
		"test -update":             `go test ./... "$@"`,
		"test -run":                `go test ./... "$@"`,
		"build -o ./bin/":          `go build "$@" ./...`,
		"vet -printf a.go":         `cd ./sub && go vet "$@"`,
		"tidy ./x":                 `go mod tidy "$@"`,
	} {
		words := strings.Fields(call)
		task, _ := Resolve(dir, dir, "go:"+words[0])
		command, _ := task.CalledFrom(dir+"/sub").CommandFor(nil, words[1:])
		require.Equal(t, want, command, call)
	}
}

func TestNoticesOfVariablesAmongArguments(t *testing.T) {
	dir := everyTool(t)
	for call, want := range map[string]string{
		"t ENV=prod -v":  `To set ENV: devtask t ENV=prod -- -v`,
		"t --env=prod":   "",
		"args OTHER=1":   "",
		"args TAG=1":     "devtask args TAG=1",
		"j mode=b":       "devtask j mode=b",
		"j x OTHER=1":    "",
		"j where=there":  "write only there",
		"db::reset url=": "devtask db::reset url=",
		"m A=1":          "",
	} {
		words := strings.Fields(call)
		task, _ := Resolve(dir, dir, words[0])
		said := strings.Join(task.Notices(words[0], words[1:]), "\n")
		require.Equal(t, want == "", said == "", call)
		require.Contains(t, said, want)
	}
}
