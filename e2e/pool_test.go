package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const parkedTrees = "home/.local/state/devtask/*/*/.parked"

func warmth(run record.Run) string {
	for _, step := range run.Steps {
		if step.Name == record.StepCheckout {
			return step.Detail
		}
	}
	return ""
}

func TestOnlyDeclaredCachesSurvive(t *testing.T) {
	w := newWorld(t, "workspace: {cache: [target, build/cache]}")
	first := w.script(0,
		"pwd; mkdir -p target build/cache; touch target/x build/cache/x build/other other.log; ls -i a.txt")
	require.Nil(t, first.Result, "a cache is no result")
	w.upstream("echo moved > b.txt")
	for range 2 {
		next := w.script(0, "pwd; test -f target/x -a -f build/cache/x -a ! -e build/other -a ! -e other.log; "+
			"grep -q moved b.txt; ls -i a.txt")
		require.Equal(t, first.Stages[0].Stdout, next.Stages[0].Stdout,
			"the path, and an unchanged file, must stay the same")
	}
	w.script(0, "test ! -e target", "--fresh")
	w.script(0, "test -e target")
	w.upstream("echo tracked > target")
	w.script(0, "grep -q tracked target")
	w.config("workspace: {cache: []}")
	w.script(0, "test ! -e build")
}

func TestADoubtfulTreeIsNotAdopted(t *testing.T) {
	t.Parallel()
	for name, doubt := range map[string]func(*world){
		"crashed run":     func(w *world) { w.orphan("exec", "hold") },
		"line endings":    func(w *world) { w.sh("git config core.autocrlf true") },
		"info attributes": func(w *world) { w.write(".git/info/attributes", "* eol=crlf") },
		"own attributes":  func(w *world) { w.Write(w.Path("home/.config/git/attributes"), "* eol=crlf") },
		"manifest":        func(w *world) { w.Write(w.glob(parkedTrees + "/manifest")[0], "junk") },
		"index":           func(w *world) { w.Write(w.glob(parkedTrees + "/index")[0], "junk") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.script(0, "true")
			require.Equal(t, "warm", warmth(w.script(0, "true")))
			doubt(w)
			require.Equal(t, "cold", warmth(w.script(0, "touch x")))
		})
	}
}

func TestAColdStartShowsItsProgress(t *testing.T) {
	w := newWorld(t, "")
	require.Contains(t, w.terminal(80, 24, "exec", "--plain", "true").finishes(0).shows("passed").stdout.String(),
		"Updating files")
}

func TestThePoolIsBounded(t *testing.T) {
	w := newWorld(t, `
jobs: 3
pool_size: 2
tasks: {a: &meet 'touch "$SANDBOX/at-$DEVTASK_TASK"; until test "$(ls "$SANDBOX" | grep -c ^at-)" = 3; do :; done',
	b: *meet, c: *meet}`)
	w.devtask(0, "a", "b", "c")
	require.Len(t, w.glob(parkedTrees), 2)
	w.Sh(w.Dir, "touch -t 200001010000 home/.local/state/devtask/*/1/.parked")
	w.script(0, "true")
	require.Len(t, w.glob(parkedTrees), 1, "an idle tree must go")

	w.Sh(w.Path("seed"), "devtask exec true")
	require.Len(t, w.glob(parkedTrees), 2)
	w.Sh(w.Dir, "rm -rf seed")
	w.script(0, "true")
	require.Len(t, w.glob("home/.local/state/devtask/*"), 1, "a repository that is gone must leave nothing")

	w.devtask(0, "sweep", "--pool").says("Removed 1 parked worktree")
	w.script(0, "true", "--fresh")
	require.Empty(t, w.glob(parkedTrees))
}

// Each git call costs milliseconds, so a new one on this path should be a decision.
func TestTheGitCallsOfAWarmRun(t *testing.T) {
	w := newWorld(t, "sync: none")
	w.sh("git stash clear")
	w.script(0, "true")
	count := func(script string) string {
		c := w.prepare("exec", "sh", "-c", script)
		c.cmd.Env = w.Env.With("GIT_TRACE=" + w.Path("trace"))
		c.start().finishes(0)
		return w.Sh(w.Dir, "sed -n 's/.*built-in: git \\([a-z-]*\\).*/\\1/p' trace | sort | xargs; rm trace")
	}
	require.Equal(t, "config for-each-ref for-each-ref rev-parse status", count("true"))
	require.Equal(t, "commit-tree config diff-tree diff-tree diff-tree for-each-ref for-each-ref "+
		"rev-parse status update-index update-ref update-ref write-tree",
		count("echo more >> a.txt"))
}
