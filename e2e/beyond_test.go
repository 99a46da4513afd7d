package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const stack = "git commit -qm base; git tag start; " +
	"for n in 1 2 3 4; do echo $n > n; git add n; git commit -qm \"step $n\"; done"

func (w *world) timesRun() int { return strings.Count(w.read(w.Path("ran")), "\n") }

func TestEachNamesTheFirstCommitThatFails(t *testing.T) {
	w := newWorld(t, `tasks: {t: {memo: true, run: 'echo >> "$SANDBOX/ran"; test $(cat n) -lt 3'}}`)
	w.sh(stack)
	c := w.devtask(1, "t", "--each", "start..HEAD", "--json").says("4 runs: 2 passed, 2 failed",
		"The first commit that fails is "+w.sh("git rev-parse --short=7 HEAD~")+" (step 3)")
	for i, run := range c.records() {
		require.Equal(t, fmt.Sprint("step ", i+1), run.Base.Subject)
	}
	w.sh("git reset -q --soft HEAD~2; git commit -q --amend --only -m reworded")
	w.devtask(0, "t", "--each", "start..HEAD")
	require.Equal(t, 4, w.timesRun(), "rewording must run nothing again")

	w.devtask(2, "t", "--each", "HEAD..HEAD").says("holds no commits")
	w.devtask(2, "t", "--each", "no..such").says("not a range")
	w.sh(`for n in $(seq 1001); do printf 'commit refs/heads/long\ncommitter T <t@example.com> 0 +0000\ndata 0\n'; ` +
		`done | git fast-import --quiet`)
	w.devtask(2, "t", "--each", "long").says("over 1000 commits")
}

func TestAMemoHitNeedsEverythingTheSame(t *testing.T) {
	const config = `
from: work
dotenv: [.env]
workspace: {copy: [ignored.log]}
tasks: {t: {memo: {key: [cat ../version]}, artifacts: [out.log],
	run: 'echo >> "$SANDBOX/ran"; echo "$@" kept > out.log'}}`
	w := newWorld(t, config)
	w.write(".git/info/exclude", "devtask.yaml")
	w.Write(w.Path("version"), "1")
	first := w.run(0, "t")
	w.setenv("SHLVL=9", "SSH_TTY=elsewhere")
	hit := w.devtask(0, "t", "--json", "--worktree-dir", w.Path("unused")).
		says("remembered from run " + string(first.ID)).record()
	require.Equal(t, first.ID, hit.MemoOf)
	require.NoDirExists(t, w.Path("unused"))
	require.Equal(t, "kept\n", w.read(filepath.Join(hit.Dir, "artifacts/out.log")))

	args := []string{"t"}
	for i, change := range []func(){
		func() { w.sh("echo x >> a.txt") },
		func() { w.config(strings.Replace(config, "kept", "other", 1)) },
		func() { args = append(args, "--", "x") },
		func() { w.setenv("ANYTHING=1") },
		func() { w.Write(w.Path("version"), "2") },
		func() { w.write("ignored.log", "another secret") },
		func() { w.write(".env", "A=1") },
	} {
		change()
		require.Empty(t, w.run(0, args...).MemoOf, "change %d", i)
		require.NotEmpty(t, w.run(0, args...).MemoOf, "change %d", i)
		require.Equal(t, i+2, w.timesRun())
	}
	require.Empty(t, w.run(0, append([]string{"--no-cache"}, args...)...).MemoOf)
}

func TestOnlyAPassThatChangedNothingIsRemembered(t *testing.T) {
	w := newWorld(t, `
tasks:
	writes: {memo: true, run: touch x}
	flaky: {memo: true, run: 'echo >> "$SANDBOX/ran"; test ! -e "$SANDBOX/broken"'}
verify: {fallback: {compile: none, test: {task: flaky}, startup: none}}`)
	w.run(0, "writes")
	require.Empty(t, w.run(0, "writes").MemoOf)
	w.run(0, "flaky", "--from", "work")
	w.run(0, "verify")
	w.run(0, "verify")
	require.Equal(t, 3, w.timesRun(), "verify must never use the memo")
	w.Write(w.Path("broken"), "")
	w.run(1, "flaky", "--from", "work", "--no-cache")
	w.run(1, "flaky", "--from", "work")

	w.config(`tasks: {t: {memo: true, timeout: 3, run: 'test -e "$SANDBOX/broken" || sleep 999'}}`)
	w.run(0, "t")
	w.Sh(w.Dir, "rm broken")
	w.run(124, "t", "--no-cache")
	w.run(124, "t")
}

func TestWatch(t *testing.T) {
	w := newWorld(t, `tasks: {t: 'echo "saw $(cat b.txt new/deep/* 2>/dev/null | xargs)."; `+
		`echo $DEVTASK_RUN_ID > made; ! grep -q slow b.txt || hold'}`)
	w.sh("mkdir build")
	c := w.start("t", "--watch").await("saw b unstaged.").await("Watching")
	c.userDoes("touch build/x x.log .b.txt.swp; echo renamed > ../tmp; mv ../tmp b.txt")
	c.await("saw renamed.").awaitCount("Watching", 2)
	c.userDoes("mkdir -p new/deep; echo 1 > new/deep/f")
	c.await("saw renamed 1.")
	c.userDoes("echo 2 > new/deep/f")
	c.await("saw renamed 2.")
	c.userDoes("echo slow > b.txt")
	c.await("HOLDING")
	c.userDoes("echo 'tasks: [' >> devtask.yaml")
	c.await("you saved a file").await("not valid YAML")
	c.userDoes(`echo 'tasks: {t: echo mended config}' > devtask.yaml`)
	c.await("mended config").await("t passed").signal(syscall.SIGINT).finishes(130)

	require.Len(t, w.devtask(0, "runs", "--json").records(), 1)
	require.Empty(t, w.branches())
	require.GreaterOrEqual(t, len(strings.Split(w.sh("git reflog refs/devtask/watch/t"), "\n")), 5,
		"no round's result may be lost")
}

func TestWatchSaysWhenTheSystemHasNoWatchesLeft(t *testing.T) {
	linuxOnly(t)
	needs(t, "strace")
	w := newWorld(t, "tasks: {t: 'true'}")
	w.program = "strace"
	w.devtask(3, "-f", "-o", "/dev/null", "-e", "trace=inotify_add_watch",
		"-e", "inject=inotify_add_watch:error=ENOSPC", binary, "t", "--watch").says("max_user_watches")
}

func TestDoctor(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'true'}")
	w.devtask(0, "doctor").says("✓ git", "✓ config", "✓ remote: origin answers",
		"✓ worktrees", "✓ history", "✓ orphans", "jail")
	w.config("tasks: {t: {rn: x}}")
	w.Sh(w.Dir, "mv remote.git away; touch file")
	w.setenv("DEVTASK_WORKTREE_DIR=" + w.Path("file"))
	w.devtask(3, "doctor").says("✗ config: devtask.yaml:1:13", "! remote", "✗ worktrees", "To mend:")
	w.Write(w.Path("bin/git"), "#!/bin/sh\necho git version 2.30.1\n")
	w.start("doctor", "--json").exits(3).says(`"check":"git","status":"fail"`)
}

func TestCompletion(t *testing.T) {
	w := newWorld(t, "tasks: {build: {desc: Build it, run: 'true'}, 'b$(touch x)': 'true'}")
	id := w.run(0, "build").ID
	require.Equal(t, "build\tBuild it\n", strings.Split(w.devtask(0, "__complete", "b").stdout.String(), ":")[0])
	w.devtask(0, "__complete", "apply", "").says(string(id) + "\tbuild pass")
	w.devtask(0, "__complete", "logs", string(id), "").says("build\n")
	w.sh("devtask completion bash | bash -n")
	needs(t, "fish", "zsh")
	require.Contains(t, w.sh(`fish --no-config -c 'devtask completion fish | source; `+
		`complete -C "devtask bu"; complete -C "devtask show "'`), "Build it\n"+string(id))
	w.sh(`zsh -fc 'autoload -U compinit; compinit -uD; source <(devtask completion zsh); ` +
		`test $_comps[devtask] = _devtask'`)
}

func TestJSONOnEveryCommandThatReports(t *testing.T) {
	w := gatedWorld(t)
	w.write("Makefile", "t:\n")
	id := string(w.script(0, "echo out; touch x").ID)
	for _, call := range []string{
		"list", "runs", "show", "logs", "diff", "version", "doctor", "sweep", "t --dry-run",
		"promote " + id, "apply --yes " + id, "discard " + id,
	} {
		reports := decodeLines[struct{ Version int }](w.editing(append(strings.Fields(call), "--json")...))
		require.NotEmpty(t, reports, call)
		require.Equal(t, record.Version, reports[0].Version, call)
	}
}
