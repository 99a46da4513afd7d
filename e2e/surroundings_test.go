package e2e

import (
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDefaultPathHasNoDotDirectory(t *testing.T) {
	w := newWorld(t, "")
	pwd := func(variables ...string) string {
		c := w.prepare("exec", "pwd")
		c.cmd.Env = append([]string{"HOME=" + w.Path("home"), "PATH=" + w.Env.Get("PATH")}, variables...)
		return strings.TrimPrefix(c.start().exits(0).printed(), w.Dir)
	}
	const usual = `^/home/devtask-trees/\w{10}/0/my-project$`
	require.Regexp(t, usual, pwd())
	info, err := os.Stat(w.Path("home/devtask-trees"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	require.Regexp(t, usual, pwd("XDG_STATE_HOME="+w.Path("home/.local/state")))
	require.Regexp(t, `^/state/devtask/\w{10}/0/my-project$`, pwd("XDG_STATE_HOME="+w.Path("state")))

	w.sh("git worktree add -q --detach ../.hidden/linked")
	w.in(".hidden/linked")
	w.worktrees = 1
	require.Regexp(t, "^/home/devtask-trees/", pwd("XDG_STATE_HOME="+w.Path("home/.local/state")))
}

// nested moves the checkout two directories down.
func (w *world) nested() {
	w.Sh(w.Dir, `mkdir -p outer/inner; mv "my project" outer/inner/app`)
	w.in("outer/inner/app")
}

func TestTheDirectoriesAboveHaveTheCheckoutsFilesAndNoCode(t *testing.T) {
	w := newWorld(t, "verify: {fallback: {compile: 'test ! -e ../.env', test: none, startup: none}}")
	w.nested()
	w.sh(`cd ..; echo A=1 > .env; echo mine > Cargo.lock; mkdir ../.cargo; echo flags > ../.cargo/config.toml
		mkdir node_modules target other .venv; touch node_modules/a target/CACHEDIR.TAG other/a .venv/pyvenv.cfg
		git init -q ..`)
	for _, from := range []string{"HEAD", "work", "work"} {
		const script = "cd ..; cat .env ../.cargo/config.toml; ls -A | xargs; cd ..; test ! -e .git; ls"
		run := w.script(0, script, "--from", from)
		require.Equal(t, "A=1\nflags\n.env Cargo.lock app\ninner\n", run.Stages[0].Stdout)
		require.Nil(t, run.Result)
	}
	run := w.script(0, "echo task > ../Cargo.lock; mkdir ../node_modules; touch ../node_modules/b")
	require.Contains(t, messages(run), "wrote ../Cargo.lock, above")
	w.start("apply", "--yes").exits(1).says("as they were: ../Cargo.lock")
	require.Equal(t, "mine a", w.sh("cd ..; echo $(cat Cargo.lock; ls node_modules)"))
	w.sh("git commit -qm work")
	w.devtask(0, "verify", "HEAD")
}

func TestASiblingIsLinkedOnlyIfTheProjectNamesIt(t *testing.T) {
	t.Parallel()
	for name, naming := range map[string]string{
		"a task file":        "echo 'include ../lib/rules.mk' > Makefile",
		"a symlink":          "ln -s ../lib/rules.mk rules",
		"workspace.share":    "echo 'workspace: {share: [../lib]}' >> devtask.yaml",
		"a parent workspace": `touch Cargo.toml; printf '[workspace]\nmembers = ["l*", "app"]\n' > ../Cargo.toml`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "tasks: {t: {from: work, memo: true, run: 'cd ..; test ! -e other; cat lib/rules.mk'}}\n")
			w.nested()
			w.sh("mkdir ../lib ../other; touch ../lib/rules.mk")
			w.run(1, "t")
			w.sh(naming)
			w.devtask(0, "t").says("uses ../lib")
			require.Empty(t, w.run(0, "t").MemoOf)
		})
	}
}

func TestAMemberOfAWorkspaceAboveIsNotInstalledAlone(t *testing.T) {
	w := newWorld(t, "")
	w.nested()
	w.Write(w.Path("bin/npm"), "#!/bin/sh\ntouch \"$SANDBOX/installed\"\n")
	w.sh(`echo '{"dependencies": {"sibling": "1"}}' > package.json; touch package-lock.json
		echo '{"workspaces": ["inner/*"]}' > ../../package.json`)
	require.Contains(t, messages(w.script(0, "true", "--from", "work", "--no-mirror")), "part of a workspace above")
	require.NoFileExists(t, w.Path("installed"))
}

func TestAPassIsOfTheSettingsAbove(t *testing.T) {
	w := newWorld(t, "tasks: {t: {memo: true, run: 'cd ..; grep good .env'}}")
	w.sh("echo good > ../.env")
	require.Equal(t, w.run(0, "t").ID, w.run(0, "t").MemoOf)
	w.sh("echo bad > ../.env")
	w.run(1, "t")
}

func TestAPassThatReadAnotherFileAboveIsNotRemembered(t *testing.T) {
	w := newWorld(t, "tasks: {t: {memo: true, run: 'cd ..; grep good VERSION'}}")
	w.sh("echo good > ../VERSION")
	w.run(0, "t")
	w.sh("echo bad > ../VERSION")
	w.run(1, "t")
}

func TestWhatATaskWritesAboveIsKept(t *testing.T) {
	w := newWorld(t, "")
	const script = "echo 1 > ../a.tar; mkdir ../out; echo 2 > ../out/b; echo 3 > ../../c; "
	run := w.script(0, script)
	require.Contains(t, messages(run), "wrote ../a.tar, ../out, ../../c, above its worktree")
	orphan := w.orphan("exec", "sh", "-c", script+"hold")
	w.devtask(0, "sweep")
	for _, dir := range []string{run.Dir, orphan.Dir} {
		require.Equal(t, "1 2 3", w.Sh(dir, "cd above; cat a.tar out/b up/c | xargs"))
	}
	require.Nil(t, w.script(0, "true").Result)
}

func TestAVariableThatLeadsToASocketStays(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir build")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", w.checkout+"/build/s")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	w.setenv("HOST=unix://"+w.checkout+"/build/s", "GONE="+w.checkout+"/build/t")
	w.mirrored(`test -S "${HOST#unix://}"; test "$GONE" = "$PWD/build/t"`)
}

func TestOnlyADaemonThatHasLeftSurvivesAMirror(t *testing.T) {
	t.Parallel()
	linuxOnly(t)
	for name, c := range map[string]struct {
		start, flag, end string
		survives         bool
	}{
		"a daemon":         {"cd /; setsid", "--mirror", "false", true},
		"in the worktree":  {"setsid", "--mirror", "false", false},
		"in the session":   {"set -m; cd /;", "--mirror", "false", false},
		"of a clean run":   {"cd /; setsid", "--no-mirror", "false", false},
		"of a stopped run": {"cd /; setsid", "--mirror", "hold", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "grace: 100ms")
			script := c.start + ` sh -c 'echo $$ > "$SANDBOX/gate"; exec sleep 999' >/dev/null 2>&1 &
				read -r pid < "$SANDBOX/gate"; echo $pid; ` + c.end
			call := w.start("exec", c.flag, "--", "bash", "-c", script)
			if c.end == "hold" {
				call.await("HOLDING").signal(syscall.SIGINT)
			}
			call.end()
			w.start("exec", "--mirror", "true").exits(0)
			pid, err := strconv.Atoi(strings.Fields(call.printed())[0])
			require.NoError(t, err)
			if c.survives {
				require.Equal(t, []int{pid}, w.processes())
			} else {
				require.Empty(t, w.processes())
			}
		})
	}
}

func TestLiveRunsHaveDifferentSlotNumbers(t *testing.T) {
	w := newWorld(t, "")
	var calls []*call
	for i, flags := range [][]string{nil, {"-i"}, {"--worktree-dir", w.Path("elsewhere")}} {
		args := append(append([]string{"exec"}, flags...), "--", "sh", "-c", "hold $DEVTASK_SLOT.")
		calls = append(calls, w.start(args...).await("HOLDING "+strconv.Itoa(i)+"."))
	}
	for _, c := range calls {
		c.signal(syscall.SIGINT).end()
	}
	require.Equal(t, "0", w.devtask(0, "exec", "printenv", "DEVTASK_SLOT").printed())
}

func TestToolsThatShareACacheGetOneOfTheWorktrees(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo 'module m' > go.mod; echo '{}' > turbo.json")
	w.setenv("GOLANGCI_LINT_CACHE=" + w.Path("shared"))
	w.mirrored(`test "$TURBO_CACHE_DIR" = .turbo/cache; echo "$GOLANGCI_LINT_CACHE" | grep devtask-trees`)
}

func TestPipenvGetsTheCheckoutsEnvironment(t *testing.T) {
	needs(t, "python3")
	w := newWorld(t, "")
	w.setenv("WORKON_HOME=" + w.Path("envs"))
	tag := w.sh(`touch Pipfile; python3 -c 'import base64, hashlib, os
print(base64.urlsafe_b64encode(hashlib.sha256(os.path.abspath("Pipfile").encode()).digest()[:6]).decode())'`)
	w.Write(w.Path("envs/my_project-"+tag+"/pyvenv.cfg"), "home = /usr/bin\n")
	require.Equal(t, w.Path("envs/my_project-"+tag), w.mirrored(`echo "$VIRTUAL_ENV"`))
}
