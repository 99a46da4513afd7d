package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

func TestABrokenConfigRunsNothing(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"my project/devtask.yaml", "home/.config/devtask/config.yaml"} {
		t.Run(file, func(t *testing.T) {
			w := newWorld(t, "")
			w.setenv("XDG_CONFIG_HOME=" + w.Path("home/.config"))
			passed, failed := string(w.script(0, "touch x").ID), string(w.script(1, "touch x; false").ID)
			w.Write(w.Path(file), "jail: true\ntimout: 5m")
			for _, call := range [][]string{
				{"exec", "true"}, {"exec", "--watch", "true"}, {"retry", failed}, {"resume", failed},
				{"inspect", failed, "--", "true"}, {"verify", passed}, {"promote", passed},
			} {
				w.devtask(2, call...).says(`:2:1: unknown key "timout"`)
			}
			for _, command := range []string{"runs", "show", "logs", "diff", "sweep"} {
				w.devtask(0, command).says("going on without the config")
			}
		})
	}
}

func TestACallThatWouldDropAGuardIsRefused(t *testing.T) {
	w := newWorld(t, `
tasks:
	narrow: {scope: sub, run: touch x}
	wide: [{task: narrow}]
	alike: {scope: sub, run: [{task: narrow}]}
	nested: devtask narrow
	here: {scope: sub, isolate: false, run: "true"}
verify: {fallback: {compile: none, startup: none, test: {task: narrow}}}`)
	w.devtask(2, "wide").says(`devtask.yaml:4:10: task "narrow" would lose its scope`, `Give "wide" the same scope`)
	w.devtask(4, "alike").says("outside its scope")
	w.devtask(1, "nested").says(`task "narrow" would lose its scope, because a stage called it`)
	w.devtask(2, "verify").says(`task "narrow" would lose its scope as a check`)
	w.devtask(2, "here").says("only a worktree can keep")
	w.devtask(0, "here", "--no-worktree-isolation").says("not enforced")
	w.devtask(0, "list").says("wide")
}

func TestARepeatedRunKeepsTheGuardsThatTheConfigLost(t *testing.T) {
	w := newWorld(t, "tasks: {t: {scope: sub, run: touch x}, far: {repo: ../seed, inputs: [], run: 'false'}}")
	halted, far := string(w.run(4, "t").ID), string(w.run(1, "far").ID)
	w.config("tasks: {t: touch x, far: touch x}")
	for _, command := range []string{"retry", "resume"} {
		w.devtask(4, command, halted).says("no longer has a scope", "outside its scope (sub): x")
		w.devtask(4, command, far).says("now runs in this repository")
	}
	w.config("tasks: {t: {scope: [sub, x], run: touch x}}")
	w.devtask(0, "retry", halted)
	w.sh(`rm devtask.yaml; echo t: > Makefile`)
	w.devtask(4, "retry", halted).says("which is gone")
}

func TestWatchRunsNoRoundWithoutItsGuards(t *testing.T) {
	w := newWorld(t, "tasks: {t: {scope: sub, run: 'true'}}")
	c := w.start("t", "--watch").await("Watching for saves")
	c.userDoes(`echo 'tasks: {t: touch "$SANDBOX/ran"}' > devtask.yaml`)
	c.await("has lost its jail, scope or repo").signal(syscall.SIGINT).end()
	require.NoFileExists(t, w.Path("ran"))
}

func TestACheckGetsItsPaths(t *testing.T) {
	w := newWorld(t, "")
	id := string(w.script(0, "echo FORBIDDEN > new.txt").ID)
	w.Write(w.Path("scan"), `! grep FORBIDDEN "$@"`)
	const tasks = `tasks:
	loop: for f in "$@"; do if grep FORBIDDEN "$f"; then exit 1; fi; done
	options: test $# = 0
`
	for check, code := range map[string]int{
		`"# don't\n! grep FORBIDDEN \"$@\"\n# that's all"`: 1,
		`. "$SANDBOX/scan"`: 1,
		"{task: loop}":      1,
		"{task: options}":   0,
	} {
		w.config(tasks + "verify:\n\tfallback:\n\t\tcompile: none\n\t\tstartup: none\n\t\ttest: " + check)
		w.devtask(code, "verify", id)
	}
}

func TestAFolderWithALineBreakInItsName(t *testing.T) {
	w := newWorld(t, "")
	w.write("true\nfalse/x", "inside")
	w.dir = w.checkout + "/true\nfalse"
	require.Equal(t, "inside", w.devtask(0, "exec", "--from", "work", "cat", "x").stdout.String())
}

// Where the disk heeds letter case, a bind mount gives the checkout its second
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
			t.Skipf("the disk heeds letter case, and no bind mount can stand in: %v: %s", err, out)
		}
		git, err := exec.LookPath("git")
		require.NoError(t, err)
		w.Write(w.Path("bin/git"), fmt.Sprintf(
			"#!/bin/sh\ncd \"$(pwd -P | sed 's/MY PROJECT/my project/')\" && exec '%s' \"$@\"\n", git))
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

func TestANestedCallHasTheGuardsOfTheRunAroundIt(t *testing.T) {
	w := jailedWorld(t, `
tasks:
	narrow: {scope: sub, jail: true, run: touch sub/x}
	between: devtask narrow
	alike: {scope: sub, jail: true, run: devtask between}
	open: {scope: sub, jail: {allow: [~/]}, run: devtask narrow}`)
	require.Equal(t, "A sub/x", w.changes(w.run(0, "alike")))
	w.devtask(1, "open").says(`task "narrow" would lose its jail`)
}
