package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/task/record"
)

func TestAFoundTaskStartsWhereItWasCalled(t *testing.T) {
	needs(t, "make")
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

func TestVariablesLeadIntoTheWorktree(t *testing.T) {
	w := newWorld(t, `
workspace: {setup: ['mkdir -p build/bin && cp tools/tool build/bin/installed']}
tasks: {t: 'tool; installed; echo "$PYTHONPATH"; echo "$ROOT $LINKED $FLAGS"; echo "$BESIDE"; pwd'}`)
	w.write("tools/tool", "#!/bin/sh\necho committed\n")
	w.sh("git add tools && git commit -qm tools tools && mkdir -p build/bin only-here && ln -s \"$PWD\" ../link")
	w.write("tools/tool", "#!/bin/sh\necho edited\n")
	w.write("build/bin/installed", "#!/bin/sh\necho edited\n")
	w.setenv("PATH="+w.Path("link/tools")+":"+w.checkout+"/build/bin:"+w.Env.Get("PATH"),
		"PYTHONPATH="+w.checkout+"/sub:"+w.checkout+"2:"+w.checkout+"/only-here",
		"ROOT="+w.checkout, "LINKED="+w.Path("link/sub"), "FLAGS=-I"+w.checkout+"/secret -O2",
		"BESIDE="+w.checkout+"2")
	run := w.run(0, "t", "--from", "HEAD")
	lines := strings.Split(run.Stages[0].Stdout, "\n")
	require.Equal(t, []string{"committed", "committed"}, lines[:2])
	tree := lines[5]
	require.Equal(t, tree+"/sub:"+w.checkout+"2:"+tree+"/only-here", lines[2])
	require.Equal(t, tree+" "+tree+"/sub -I"+tree+"/secret -O2", lines[3])
	require.Equal(t, w.checkout+"2", lines[4])
	require.Empty(t, run.Warnings)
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

	slots := w.glob("home/devtask-trees/*")[0]
	require.Contains(t, messages(w.script(1, `echo "mise ERROR Config files in mise.toml are not trusted."; false`)),
		"mise settings add trusted_config_paths "+slots)
	require.Contains(t, messages(w.script(1, "echo 'direnv: error .envrc is blocked. Run `direnv allow` to'; false")),
		`whitelist.prefix = ["`+slots+`"]`)
}

func TestGoStampsABuildWithTheWorktreesCommit(t *testing.T) {
	w := newWorld(t, "")
	w.useGo()
	w.setenv("GOFLAGS=-buildvcs=auto")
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

func TestWhatAStageIsGiven(t *testing.T) {
	w := newWorld(t, `
env: {A: top, B: top, C: top, MixedCase: 1.10}
tasks:
	show:
		env: {B: task, C: task}
		scope: [sub, "*.txt"]
		stages:
			- name: it
				dir: sub
				env: {C: true}
				run: |
					echo "$A $B $C $MixedCase $DEVTASK_TASK $DEVTASK_STAGE" \
						"${PWD#"$DEVTASK_WORKTREE"} $(wc -c | tr -d ' ')"
					printf '%s\n' "$DEVTASK_RUN_ID" "$DEVTASK_BASE" "$DEVTASK_CHECKOUT" \
						"$DEVTASK_ARTIFACTS" "$DEVTASK_SCOPE" "$@"
					test "$DEVTASK_PORT_3" -gt "$DEVTASK_PORT_2" -a "$DEVTASK_PORT_2" -gt "$DEVTASK_PORT"`)
	c := w.prepare("run", "show", "--json", "--", "two words", "$(touch pwned); x")
	c.cmd.Stdin = strings.NewReader("input")
	run := c.start().finishes(0).record()
	require.Equal(t, []string{
		"top task true 1.10 show it /sub 5", string(run.ID), string(run.Base.Commit), w.checkout,
		run.Dir + "/artifacts", "sub", "*.txt",
		"two words", "$(touch pwned); x", "",
	}, strings.Split(run.Stages[0].Stdout, "\n"))
	require.Nil(t, run.Result)
	w.devtask(0, "show").says(`"show" is a command, so it wins`, "devtask run show")
}

func TestStagesRunInTheCounterpartOfTheConfigsFolder(t *testing.T) {
	w := newWorld(t, "")
	w.write("sub/devtask.yml", "tasks: {t: touch here}")
	w.sh("mkdir sub/deep")
	w.dir = w.Dir
	require.Equal(t, "A sub/here", w.changes(w.run(0, "-C", "my project/sub/deep", "t")))
	require.Equal(t, "A sub/here", w.changes(w.run(0, "-C", "my project", "--config", "sub/devtask.yml", "t")))
	w.setenv("DEVTASK_DIRECTORY=my project", "DEVTASK_CONFIG=sub/devtask.yml")
	require.Equal(t, "A sub/here", w.changes(w.run(0, "t")))
	w.setenv("DEVTASK_DIRECTORY=", "DEVTASK_CONFIG=")
	w.dir = filepath.Join(w.checkout, "sub")
	w.sh("rm sub/devtask.yml")
	w.config("tasks: {t: touch top}")
	require.Equal(t, "A top", w.changes(w.run(0, "t")))
	require.Equal(t, "A sub/cwd", w.changes(w.run(0, "exec", "touch", "cwd")))
}

func TestAGoPackageIsTakenFromWhereItWasTyped(t *testing.T) {
	w := newWorld(t, "")
	w.write("go.mod", "module x\ngo 1.20\n")
	w.write("sub/a.go", "package sub\n")
	w.Write(w.Path("bin/go"), "#!/bin/sh\necho \"$(basename \"$PWD\") $*\"\n")
	first := w.devtask(0, "-C", "sub", "vet", "--", ".").printed()
	require.Contains(t, first, "sub")
	require.Equal(t, first, w.devtask(0, "retry").printed())
}

func TestAFolderWithALineBreakInItsName(t *testing.T) {
	w := newWorld(t, "")
	w.write("true\nfalse/x", "inside")
	w.dir = w.checkout + "/true\nfalse"
	require.Equal(t, "inside", w.devtask(0, "exec", "--from", "work", "cat", "x").stdout.String())
}

// Where the disk is case-sensitive, a bind mount gives the checkout its second
// spelling, and a wrapper has git answer in the first.
func TestAPathTypedInAnotherLetterCase(t *testing.T) {
	w := newWorld(t, "")
	typed := w.Path("MY PROJECT")
	w.write("sub/devtask.yaml",
		fmt.Sprintf("tasks: {t: cat c.txt, far: {repo: %q, inputs: [], run: cat sub/c.txt}}", typed))
	var prefix []string
	if !disk.Exists(typed) {
		w.Sh(w.Dir, "mkdir 'MY PROJECT'")
		prefix = []string{"unshare", "-rm", "sh", "-ec", `mount --bind "$0" "$1"; shift; exec "$@"`, w.checkout, typed}
		if out, err := w.Command(w.Dir, append(prefix, "true")...).CombinedOutput(); err != nil {
			t.Skipf("the disk is case-sensitive, and no bind mount can stand in: %v: %s", err, out)
		}
		w.beforeGit(`cd "$(pwd -P | sed 's/MY PROJECT/my project/')" || exit`)
	}
	for _, tc := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"-C", typed + "/sub", "t"}, 0, "c\n"},
		{[]string{"-C", typed + "/sub", "exec", "cat", "c.txt"}, 0, "c\n"},
		{[]string{"--config", typed + "/sub/devtask.yaml", "t"}, 0, "c\n"},
		{[]string{"-C", "sub", "far"}, 0, "c\n"},
		{[]string{"-C", "sub", "t", "--worktree-dir", typed + "/trees"}, 2, ""},
	} {
		c := w.prepare()
		c.cmd = w.Command(w.dir, slices.Concat(prefix, []string{binary}, tc.args)...)
		c.cmd.Stdout, c.cmd.Stderr = c.stdout, c.stderr
		require.Equal(t, tc.says, c.start().finishes(tc.code).stdout.String(), tc.args)
	}
}
