package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// makeTask gives the world the found task t, which runs a script.
func (w *world) makeTask(script string) {
	w.write("Makefile", "t other:\n\t@sh t.sh\n")
	w.write("t.sh", script)
}

func TestAFoundTaskStartsWhereItWasCalled(t *testing.T) {
	w := newWorld(t, "tasks: {declared: pwd}")
	w.Write(w.Path("bin/npm"), "#!/bin/sh\npwd\ntest ! -e \"$SANDBOX/fail\"\n")
	w.makeTask("pwd")
	w.write("package.json", `{"scripts": {"where": "pwd"}}`)
	w.sh("git add package.json && git commit -qm package package.json && mkdir empty new other && " +
		"touch new/file && echo {} > other/package.json")
	startsIn := func(run record.Run, folder string) {
		t.Helper()
		require.Equal(t, folder, run.Stages[0].Cwd)
		require.True(t, strings.HasSuffix(run.Stages[0].Stdout, filepath.Join("project", folder)+"\n"), run.Stages[0])
	}
	startsIn(w.run(0, "-C", "sub", "where"), "sub")
	startsIn(w.run(0, "-C", "sub", "where", "-i"), "sub")
	startsIn(w.run(0, "-C", "empty", "where"), "empty")
	startsIn(w.run(0, "-C", "new", "where", "--from", "HEAD"), ".")
	startsIn(w.run(0, "-C", "other", "where"), ".")
	startsIn(w.run(0, "-C", "sub", "t"), ".")
	startsIn(w.run(0, "-C", "sub", "declared"), ".")
	w.devtask(0, "-C", "sub", "where", "--dry-run").says(", in sub")

	w.Write(w.Path("fail"), "")
	w.run(1, "-C", "sub", "where")
	startsIn(w.run(1, "retry"), "sub")
	startsIn(w.run(1, "resume"), "sub")
}

func TestAFoundTaskThatRunsAloneGetsStdin(t *testing.T) {
	w := newWorld(t, "workspace: {setup: [cat]}\ntasks: {declared: sh t.sh}")
	w.makeTask(`echo "read [$(cat)]"`)
	piped := func(args ...string) *call {
		c := w.prepare(args...)
		c.cmd.Stdin = strings.NewReader("input")
		return c.start().finishes(0)
	}
	piped("t").says("read [input]")
	piped("t", "--no-mirror").says("read [input]")
	piped("t", "-i").says("read [input]")
	require.NotContains(t, piped("t", "other").output(), "input")
	piped("declared", "--from", "work").says("read []")

	w.makeTask("true")
	stdin, stillOpen, err := os.Pipe()
	require.NoError(t, err)
	defer stillOpen.Close()
	defer stdin.Close()
	_, err = stillOpen.WriteString("unread")
	require.NoError(t, err)
	c := w.prepare("t")
	c.cmd.Stdin = stdin
	c.start().finishes(0)
	left := make([]byte, 10)
	n, err := stdin.Read(left)
	require.NoError(t, err)
	require.Equal(t, "unread", string(left[:n]))
}

func TestAFoundTaskGetsTheKeyboardInPlainMode(t *testing.T) {
	w := newWorld(t, "")
	w.makeTask(`echo "name?"; read -r name; echo "hello $name"
		trap 'exit 0' INT; stty -echo; echo "password?"; read -r _`)
	w.terminal(100, 30, "t", "--plain").shows("name?").press("Ada"+enter).shows("hello Ada", "password?").
		press(ctrlC).finishes(130)
	w.devtask(0, "logs").says("hello Ada")
}

func TestCtrlZStopsAFoundTaskAtItsPrompt(t *testing.T) {
	w := newWorld(t, "")
	w.makeTask(`echo "name?"; read -r name; echo "hello $name"`)
	w.program = "bash"
	s := w.terminal(100, 30, "--norc", "-i").press("devtask t --plain" + enter).shows("name?").press(ctrlZ)
	s.shows("Stopped").press(`echo "the shell" reads` + enter).shows("the shell reads")
	s.press("fg"+enter).until("the job's name again", regexp.MustCompile(`fg\s+devtask t`).MatchString)
	s.press("Ada"+enter).shows("hello Ada", "passed").press("exit" + enter).finishes(0)
}

func TestVariablesLeadIntoTheWorktree(t *testing.T) {
	w := newWorld(t, `
workspace: {setup: ['mkdir -p build/bin && cp tools/tool build/bin/installed']}
tasks: {t: 'tool; installed; echo "$PYTHONPATH"; echo "$ROOT"'}`)
	w.write("tools/tool", "#!/bin/sh\necho committed\n")
	w.sh("git add tools && git commit -qm tools tools && mkdir -p build/bin only-here && ln -s \"$PWD\" ../link")
	w.write("tools/tool", "#!/bin/sh\necho edited\n")
	w.write("build/bin/installed", "#!/bin/sh\necho edited\n")
	w.setenv("PATH="+w.Path("link/tools")+":"+w.checkout+"/build/bin:"+w.Env.Get("PATH"),
		"PYTHONPATH="+w.checkout+"/sub:"+w.checkout+"2:"+w.checkout+"/only-here",
		"ROOT="+w.checkout, "LINKED="+w.Path("link/sub"), "FLAGS=-I"+w.checkout+"/secret -O2",
		"BESIDE="+w.checkout+"2", "INIT_CWD="+w.checkout, "npm_config_local_prefix="+w.checkout,
		"DIRENV_DIR=-"+w.checkout, "VSCODE_CWD="+w.checkout)
	run := w.run(0, "t", "--from", "HEAD")
	lines := strings.Split(run.Stages[0].Stdout, "\n")
	require.Equal(t, []string{"committed", "committed"}, lines[:2])
	require.Regexp(t, `/0/my-project/sub:.*/my project2:.*/my project/only-here$`, lines[2])
	require.Equal(t, w.checkout, lines[3])
	require.Len(t, run.Warnings, 1)
	require.Contains(t, run.Warnings[0], ": FLAGS, LINKED, PYTHONPATH, ROOT.")
	require.NotContains(t, run.Warnings[0], w.Dir)
}

func TestAStageLearnsTheUsersBranch(t *testing.T) {
	w := newWorld(t, "")
	const show = `echo "[$DEVTASK_BRANCH]"`
	w.sh("git checkout -qb fix/login")
	require.Equal(t, "[fix/login]\n", w.script(0, show).Stages[0].Stdout)
	require.Equal(t, "[fix/login]\n", w.script(0, "devtask exec -- sh -c '"+show+"'").Stages[0].Stdout)
	w.sh("git checkout -q --detach")
	w.setenv("DEVTASK_BRANCH=stale")
	require.Equal(t, "[]\n", w.script(0, show).Stages[0].Stdout)
}

func TestComposeGetsANameOfTheSlotsOwn(t *testing.T) {
	w := newWorld(t, "")
	name := func(flags ...string) string {
		return w.script(0, `printf %s "$COMPOSE_PROJECT_NAME"`, append(flags, "--from", "work")...).Stages[0].Stdout
	}
	require.Empty(t, name())
	w.write("compose.yaml", "services: {}")
	first := name()
	require.Regexp(t, `^my-project-devtask-[0-9a-f]+$`, first)
	require.Equal(t, first, name())
	require.NotEqual(t, first, name("--worktree-dir", w.Path("elsewhere")))
	require.Empty(t, name("-i"))
}

func TestAScreenShowsTheCheckoutsPath(t *testing.T) {
	w := newWorld(t, `
from: work
tasks: {t: 'printf "%s/a.txt:1\nlast %s" "$PWD" "$PWD"; test -z "$HOLD" || hold'}`)
	shown := w.checkout + "/a.txt:1"
	w.terminal(200, 30, "t", "--plain").finishes(0).shows(shown, "last "+w.checkout)
	w.terminal(200, 30, "t").finishes(0).shows(shown, "last "+w.checkout, "passed")
	w.terminal(200, 30, "logs").finishes(0).shows(shown, "last "+w.checkout)
	w.devtask(0, "logs").says("/0/my-project/a.txt:1")
	w.devtask(0, "t").says("/0/my-project/a.txt:1")
	w.terminal(200, 30, "t", "--plain", "--from", "HEAD").finishes(0).shows("/0/my-project/a.txt:1")

	w.setenv("HOLD=1")
	pane := w.terminal(250, 30, "t").shows(shown, "HOLDING")
	w.release()
	pane.finishes(0)
}

func TestAFailureThatTheWorktreeCausedIsExplained(t *testing.T) {
	w := newWorld(t, "")
	w.write(".env", "")
	w.write("sub/two words.log", "")
	w.write("build/out", "")
	for script, named := range map[string]string{
		"cat .env":                     ".env",
		`cat "$PWD/ignored.log"`:       "ignored.log",
		"cd build":                     "build",
		"cat untracked.txt":            "",
		"echo build failed; false":     "",
		"touch .env; echo .env; false": "",
		`echo "sub/c.txt:1: cannot import './two words.log'"; false`: "sub/two words.log",
	} {
		said := messages(w.script(1, script))
		if named == "" {
			require.NotContains(t, said, "workspace.copy", script)
		} else {
			require.Regexp(t, "names "+named+", .*workspace.copy.*--mirror", said, script)
		}
	}
	require.NotContains(t, messages(w.script(0, "echo .env")), "workspace.copy")

	slots := w.glob("home/.local/state/devtask/*")[0]
	require.Contains(t, messages(w.script(1, `echo "mise ERROR Config files in mise.toml are not trusted."; false`)),
		"mise settings add trusted_config_paths "+slots)
	require.Contains(t, messages(w.script(1, "echo 'direnv: error .envrc is blocked. Run `direnv allow` to'; false")),
		`whitelist.prefix = ["`+slots+`"]`)
}

func TestTheWorktreesPathNamesTheRepositoryOnce(t *testing.T) {
	w := newWorld(t, "")
	where := func() string { return strings.TrimSpace(w.script(0, "pwd").Stages[0].Stdout) }
	tree := where()
	require.Equal(t, 1, strings.Count(tree, "my-project"))

	short := filepath.Dir(filepath.Dir(tree))
	long := filepath.Join(filepath.Dir(short), "my-project-"+filepath.Base(short))
	require.NoError(t, os.Rename(short, long))
	require.Equal(t, long+"/0/my-project", where())
	w.devtask(0, "sweep", "--pool").says("Removed 1 parked worktree")
	require.NoDirExists(t, long)
	require.Equal(t, tree, where())
}

func TestAToolThatSeeksAGitFolderFindsTheWorktreesCommit(t *testing.T) {
	w := newWorld(t, `
tasks:
	t:
		- name: one
			run: git -C .. status -s; git -C .. rev-parse HEAD; touch new; git add new; git commit -qm new
		- name: two
			run: test "$(git -C .. rev-parse HEAD)" = "$(git rev-parse HEAD)"; touch more; git -C .. status -s
		- {name: three, run: 'git -C .. tag stray; git -C .. config stray.key 1'}`)
	w.script(0, "test ! -e ../.git")
	w.Sh(w.Path("home"), "git init -q . && git commit -q --allow-empty -m dotfiles")
	run := w.run(0, "t")
	require.Equal(t, string(run.Base.Commit)+"\n", run.Stages[0].Stdout)
	require.Equal(t, "?? more\n", run.Stages[1].Stdout)
	require.Empty(t, w.sh("git tag; git config stray.key || true"))
}

func TestGoStampsABuildWithTheWorktreesCommit(t *testing.T) {
	needs(t, "go")
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	w := newWorld(t, "")
	w.setenv("GOCACHE="+strings.TrimSpace(string(cache)), "GOFLAGS=-buildvcs=auto")
	head := w.upstream(`printf 'module app\ngo 1.22\n' > go.mod; printf 'package main\nfunc main() {}\n' > main.go`)
	stamp := w.script(0, "go build -o build/app . && go version -m build/app").Stages[0].Stdout
	require.Contains(t, stamp, "vcs.revision="+head)
	require.Contains(t, stamp, "vcs.modified=false")
}

func TestPathsInAFoundTasksArgumentsLeadIntoTheWorktree(t *testing.T) {
	w := newWorld(t, `tasks: {declared: 'pytest "$@"'}`)
	w.Write(w.Path("bin/pytest"), "#!/bin/sh\npwd; printf '%s\\n' \"$@\"\n")
	w.write("pyproject.toml", "[tool.pytest.ini_options]\n")
	w.write("sub/x=1.py", "")
	spelt := func(top string) []string {
		return []string{
			top, top + "/sub/", top + "/sub/x=1.py", "--rootdir=" + top + "/sub", top + "/sub/x=1.py::A::b[c=/d]",
			"--deselect=" + top + "/sub/x=1.py::A", "--junitxml=" + w.checkout + "/new.xml", w.checkout + "2", "sub",
		}
	}
	given := func(call ...string) (dir string, args []string) {
		printed := w.run(0, append(call, spelt(w.checkout)...)...).Stages[0].Stdout
		lines := strings.Split(strings.TrimSpace(printed), "\n")
		return lines[0], lines[1:]
	}
	tree, args := given("test", "--")
	require.NotEqual(t, w.checkout, tree)
	require.Equal(t, spelt(tree), args)
	for _, call := range [][]string{{"declared", "--from=work", "--"}, {"exec", "--from=work", "--", "pytest"}} {
		_, args = given(call...)
		require.Equal(t, spelt(w.checkout), args)
	}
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
