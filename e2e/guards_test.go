package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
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

func TestARunThatOverstepsHalts(t *testing.T) {
	w := newWorld(t, `
tasks:
	mod:
		scope: [sub, a.txt]
		stages: ['echo x | tee -a $(test "$DEVTASK_SCOPE" = sub/c.txt || echo a.txt b.txt) sub/c.txt',
			touch sub/later]`)
	c := w.devtask(4, "mod", "--json").says("outside its scope (sub, a.txt): b.txt",
		"devtask diff", "--only GLOB", "devtask discard")
	require.NotRegexp(t, "apply|isolation|in place", c.stderr.String())
	halted := c.record()
	require.Equal(t, record.Halted, halted.Status)
	require.Equal(t, record.Skipped, halted.Stages[1].Status)
	require.Equal(t, []string{"wip/mod-" + string(halted.ID)}, w.branches())

	w.setenv("DEVTASK_NO_WORKTREE_ISOLATION=1") // recovery must ignore it
	w.devtask(4, "retry", string(halted.ID), "--only", "b.txt", "--only", "a.txt", "--only", "sub").
		says("outside its scope (sub, a.txt)")
	w.devtask(4, "retry", string(halted.ID), "--only", "sub/c.txt").says("outside its scope (sub/c.txt): sub/later")
	w.config(`tasks: {mod: {scope: [sub], run: 'echo x >> "$DEVTASK_SCOPE"'}}`)
	require.Equal(t, "M sub/c.txt", w.changes(w.run(0, "retry")), "a retry keeps the narrowed scope")
}

func TestTheScopeCoversTheTasksOwnCommits(t *testing.T) {
	w := newWorld(t,
		"tasks: {t: {scope: [sub], run: touch x; git add x; git commit -qm in; git rm -q x; git commit -qm out}}")
	w.devtask(4, "t").says("outside its scope (sub): x")
}

func TestARunThatRewindsItsHistoryHalts(t *testing.T) {
	w := newWorld(t, "")
	first, second := w.sh("git rev-parse HEAD"), w.upstream("touch ahead")
	w.devtask(4, "exec", "git", "reset", "-q", "--hard", "HEAD~").says(first[:7], second[:7], "does not descend")
	run := w.script(4, "touch x; git add x; git commit -q --amend -m rewritten")
	require.Equal(t, record.CodeHistoryRewound, run.Error.Code)
	require.Equal(t, "A x", w.changes(run))
}
