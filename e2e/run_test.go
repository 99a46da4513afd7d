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

func TestAPassIsSavedOnTopOfTheRemote(t *testing.T) {
	w := newWorld(t, `
tasks:
	gen:
		desc: Generate things
		stages:
			- {name: edit, run: echo new >> a.txt && rm sub/c.txt}
			- {name: binary, run: printf '\000\377' > blob.bin}`)
	ahead := w.upstream("echo ahead > ahead.txt")
	w.sh("git commit -qm local")

	c := w.devtask(0, "gen", "--json").says("on origin/main ("+ahead[:7]+")",
		"Not included: 1 local commit, 2 changed files.")
	run := c.record()
	require.Equal(t, "feat/gen-"+string(run.ID), run.Result.Branch)
	require.Equal(t, "M a.txt, A blob.bin, D sub/c.txt", w.changes(run))
	require.Equal(t, ahead+"\nfeat: Generate things\n\nDevtask-Run: "+string(run.ID),
		w.sh("git log -1 --format=%P%n%B "+run.Result.Branch))
	require.Equal(t, &record.Excluded{Commits: 1, Files: 2}, run.Base.Excluded, "the config was used")
	require.Equal(t, run, w.run(0, "show", string(run.ID[:4])))
}

func TestNoChangeMakesNoBranchAndNoPatch(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, "touch a.txt; cp b.txt x; mv x b.txt")
	require.Nil(t, run.Result)
	require.Empty(t, w.branches())
	require.NoFileExists(t, filepath.Join(run.Dir, "worktree-changes.patch"))
}

func TestEveryWayOutSaves(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		tail     string
		flags    []string
		signal   syscall.Signal
		exit     int
		status   record.Status
		category record.Category
	}{
		"failure": {tail: "exit 7", exit: 1, status: record.Fail, category: record.CategoryTest},
		"own exit code": {
			tail: "exit 7", flags: []string{"--exit-code"},
			exit: 7, status: record.Fail, category: record.CategoryTest,
		},
		"failure in pipe": {tail: "false | cat", exit: 1, status: record.Fail, category: record.CategoryTest},
		"timeout": {
			tail: "sleep 999", flags: []string{"--timeout", "1s"},
			exit: 124, status: record.Timeout, category: record.CategoryTimeout,
		},
		"SIGINT":  {tail: "hold", signal: syscall.SIGINT, exit: 130, status: record.Interrupted},
		"SIGTERM": {tail: "hold", signal: syscall.SIGTERM, exit: 143, status: record.Interrupted},
		"SIGHUP":  {tail: "hold", signal: syscall.SIGHUP, exit: 129, status: record.Interrupted},
		"exit 0 on SIGINT": {
			tail: "trap 'exit 0' INT; hold", signal: syscall.SIGINT, exit: 130, status: record.Interrupted,
		},
		"signals ignored": {
			tail: "trap '' INT TERM; hold", flags: []string{"--grace", "50ms"}, signal: syscall.SIGTERM,
			exit: 143, status: record.Interrupted,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fmt.Sprintf("tasks: {t: {stages: [{name: write, run: echo x > new.txt}, "+
				"{name: end, kind: test, run: %q}, {name: never, run: touch never}]}}", tc.tail))
			c := w.start(append([]string{"t", "--json"}, tc.flags...)...)
			if tc.signal != 0 {
				c.await("HOLDING").signal(tc.signal)
			}
			run := c.finishes(tc.exit).record()
			require.Equal(t, tc.status, run.Status)
			require.Equal(t, tc.category, run.Category)
			require.Equal(t, "write:pass end:"+string(tc.status)+" never:skipped", statuses(run))
			require.Equal(t, []string{"wip/t-" + string(run.ID)}, w.branches())
			require.Equal(t, "A new.txt", w.changes(run))
			require.Contains(t, w.sh("git log -1 --format=%s "+run.Result.Branch), "wip(devtask): t ")
		})
	}
}

func TestThePatchGivesTheSameTreeAsTheBranch(t *testing.T) {
	w := newWorld(t, "")
	const script = `head -c 3000 /bin/sh > blob; chmod +x b.txt; ln -s a.txt link; rm -r sub; ` +
		`printf 'no newline' > a.txt`
	branch, patch := w.script(0, script), w.script(0, script, "--no-auto-commit")
	require.Len(t, w.branches(), 1)
	require.Equal(t, filepath.Join(patch.Dir, "worktree-changes.patch"), patch.Result.Patch)
	require.Equal(t, w.sh("git rev-parse "+branch.Result.Branch+"^{tree}"),
		w.Sh(w.Path("seed"), fmt.Sprintf("git apply --index %q && git write-tree", patch.Result.Patch)))
}

func TestTasksRunSideBySideOnOneFetch(t *testing.T) {
	w := newWorld(t, `
jobs: 2
tasks:
	one: echo "$PWD" > one.txt; read -r _ < "$SANDBOX/gate"; echo from one
	two: echo "$PWD" > two.txt; echo > "$SANDBOX/gate"; printf 'from two' >&2; exit 3`)
	w.setenv("GIT_TRACE=" + w.Path("trace"))
	c := w.devtask(1, "one", "two", "-p", "--json").
		says("[one:one] from one\n", "[two:two] from two\n", "2 runs: 1 passed, 1 failed")
	runs := c.records()
	require.Equal(t, []string{"one", "two"}, []string{runs[0].Task, runs[1].Task})
	require.Equal(t, "A one.txt", w.changes(runs[0]))
	require.NotEqual(t, w.saved(runs[0], "one.txt"), w.saved(runs[1], "two.txt"))
	require.Equal(t, 1, strings.Count(w.read(w.Path("trace")), "git fetch "))
}

func TestTheExitCodeOfSeveralTasks(t *testing.T) {
	w := newWorld(t, "jobs: 3\ntasks: {ok: 'true', bad: 'false', "+
		"slow: {timeout: 0.1, run: sleep 999}, long: sleep 999}")
	w.devtask(124, "ok", "slow", "bad", "-p")
	w.devtask(1, "bad", "slow", "-p")
	runs := w.devtask(1, "long", "bad", "-p", "--fail-fast", "--json").records()
	require.Equal(t, record.Interrupted, runs[0].Status)
}

func TestDevtaskInsideAStageRunsInThatWorktree(t *testing.T) {
	w := newWorld(t, "tasks: {outer: cd sub && devtask inner, inner: echo x > inner.txt, loop: devtask loop}")
	outer := w.run(0, "outer")
	require.Equal(t, "A inner.txt", w.changes(outer))
	runs := w.devtask(0, "runs", "--json").records()
	require.Len(t, runs, 2)
	require.False(t, runs[0].Isolated)
	w.devtask(1, "loop").says("called itself")
}

func TestInPlace(t *testing.T) {
	w := newWorld(t, "tasks: {one: echo 1 >> order, two: echo 2 >> order}")
	w.upstream("touch ahead")
	before := w.sh("git rev-parse origin/main")
	w.editing("one", "two", "--no-worktree-isolation").says("IN PLACE")
	require.Equal(t, "1\n2\n", w.read("order"))
	require.Equal(t, before, w.sh("git rev-parse origin/main"))
	require.Empty(t, w.branches())

	w.devtask(2, "one", "--sync", "pull").says("needs --no-worktree-isolation")
	w.devtask(2, "one", "--no-worktree-isolation", "--from", "HEAD").says("needs a worktree")
	w.editing("one", "--no-worktree-isolation", "--sync", "pull")
	require.FileExists(t, filepath.Join(w.checkout, "ahead"))
}

func TestWithoutACommitTasksRunInPlace(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.config("tasks: {t: echo x >> made}")
	w.editing("t").says("not a git repository", "IN PLACE")
	require.Equal(t, record.Pass, w.run(0, "show").Status)
	w.devtask(3, "t", "--jail").says("needs a worktree")
	w.sh("git init -q")
	w.editing("t").says("no commit yet")
	require.Equal(t, "x\nx\n", w.read("made"))
}

func TestAWorktreeThatCannotBeMadeIsNeverReplacedByTheCheckout(t *testing.T) {
	w := newWorld(t, "tasks: {t: touch ran}")
	w.Write(w.Path("file"), "")
	require.Equal(t, record.CodeWorktreeFailed, w.run(3, "t", "--worktree-dir", w.Path("file/below")).Error.Code)
	w.devtask(2, "t", "--worktree-dir", "inside").says("inside the repository")
	w.sh("echo '[broken' >> .git/config")
	w.devtask(3, "t").says("cannot read the repository")
}
