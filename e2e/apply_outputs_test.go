package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const buildsApp = `.PHONY: build clean nothing both broken slow
build: app
app: src
	cp src app
clean:
	rm -rf app dist
nothing:
	@true
both: app
	echo task >> a.txt
broken: app
	false
slow: app
	@echo built; until [ -e "$$GO" ]; do sleep 0.01; done
`

// makeWorldWithApp has a checkout whose ignored app is v1, and whose src is v2.
func makeWorldWithApp(t *testing.T) *world {
	t.Helper()
	needs(t, "make")
	w := newWorld(t, "")
	w.setenv("GO=" + w.Path("go"))
	w.write("Makefile", buildsApp)
	w.sh(`printf 'app\ndist\n' >> .gitignore; echo v1 > src; git add -A; git commit -qm app
		cp src app; touch -t 200101010000 app; echo v2 > src`)
	return w
}

func (w *world) appIsStale() bool {
	return w.sh("make -q app && echo current || echo stale") == "stale"
}

func TestApplyOutputsAndUndo(t *testing.T) {
	w := makeWorldWithApp(t)
	c := w.devtask(0, "build").says("Made app. Your checkout does not have this yet.", "--outputs")
	require.NotContains(t, c.output(), "Dropped")
	require.NotContains(t, w.devtask(0, "nothing").output(), "--outputs")
	w.devtask(4, "apply", "--yes").says("--outputs")

	w.editing("apply", "--yes", "--outputs").says("1 file: app")
	require.Equal(t, "v2", w.sh("cat app"))
	require.False(t, w.appIsStale())
	w.editing("apply", "--undo").says("--outputs")
	require.Equal(t, "v1", w.sh("cat app"))
	require.True(t, w.appIsStale(), "the old file has its old time")
	w.editing("apply", "--yes", "--outputs")
	require.Equal(t, "v2", w.sh("cat app"))
}

func TestApplyFlagDeletesAndTellsInOneRecord(t *testing.T) {
	w := makeWorldWithApp(t)
	w.sh("mkdir -p dist/deep; echo x > dist/deep/x")
	w.devtask(0, "clean").says("Deleted app, dist/deep/x.")
	require.NotContains(t, w.devtask(0, "nothing").output(), "Deleted")
	run := w.editing("clean", "--apply", "--json").record()
	require.True(t, run.Outputs.Applied)
	w.sh("test ! -e app; test ! -e dist")
	w.editing("apply", "--undo")
	require.Equal(t, "v1\nx", w.sh("cat app dist/deep/x"))
}

func TestApplyFlagLeavesAFailureAlone(t *testing.T) {
	w := makeWorldWithApp(t)
	require.Nil(t, w.run(1, "broken", "--apply").Outputs)
}

func TestOutputsAndResultAreAllOrNothing(t *testing.T) {
	w := makeWorldWithApp(t)
	run := w.run(0, "both")
	w.sh("echo mine > app")
	w.devtask(4, "apply", "--yes", "--outputs").says("have changed in your checkout", ": app.")
	w.sh("rm app")
	w.editing("apply", "--yes", "--outputs").says("a.txt, app")
	require.Equal(t, "1", w.Sh(run.Dir, "ls | grep -c ^apply-"))
	w.editing("apply", "--undo")
	w.sh("test ! -e app; git diff --quiet a.txt")
}

func TestUndoOfOutputsLeavesTheResultApplied(t *testing.T) {
	w := makeWorldWithApp(t)
	w.run(0, "both")
	w.editing("apply", "--yes")
	w.editing("apply", "--yes", "--outputs")
	w.editing("apply", "--undo")
	run := w.run(0, "show")
	require.True(t, run.Result.Applied)
	require.False(t, run.Outputs.Applied)
}

func TestAnOutputIsOlderThanAnEditDuringItsRun(t *testing.T) {
	for name, later := range map[string][]string{"its own run": nil, "a later run": {"nothing"}} {
		t.Run(name, func(t *testing.T) {
			w := makeWorldWithApp(t)
			c := w.start("slow").await("built")
			c.userDoes("echo v3 > src")
			w.Write(w.Path("go"), "")
			c.finishes(0)
			if later != nil {
				w.devtask(0, later...)
			}
			w.editing("apply", "--yes", "--outputs")
			require.Equal(t, "v2", w.sh("cat app"))
			require.True(t, w.appIsStale())
		})
	}
}

func TestOutputsThatTheMirrorHasLostAreRefused(t *testing.T) {
	w := makeWorldWithApp(t)
	first := w.run(0, "build")
	require.NoDirExists(t, filepath.Join(first.Dir, "outputs"))
	w.sh("echo v3 > src")
	w.run(0, "build")
	w.devtask(4, "apply", string(first.ID), "--yes", "--outputs").says("a later run has changed app")
	w.devtask(0, "sweep", "--pool")
	w.devtask(4, "apply", "--yes", "--outputs").says("its mirror is gone", "--apply")
}

func TestAMirrorThatIsNotParkedLeavesItsOutputs(t *testing.T) {
	w := makeWorldWithApp(t)
	w.setenv("DEVTASK_POOL_SIZE=0")
	w.script(0, `mkdir dist; pwd -P > dist/where; ln -s "$(pwd -P)/src" dist/link`, "--mirror")
	w.editing("apply", "--yes", "--outputs")
	require.Equal(t, w.sh("pwd -P"), w.sh("cat dist/where"))
	require.Equal(t, "v2", w.sh("cat dist/link"))
}

func TestOutputsNarrowAndReachIntoBuildFolders(t *testing.T) {
	w := newWorld(t, `
tasks:
  all: {mirror: true, run: "mkdir -p out; touch out/CMakeCache.txt out/prog out/a.o x.bin"}
  some: {mirror: true, outputs: [out/prog], run: "mkdir -p out; touch out/CMakeCache.txt out/prog out/a.o y.bin"}
`)
	w.sh(`printf 'out\n*.bin\n' >> .gitignore`)
	w.editing("all", "--apply")
	w.sh("test -e x.bin; test ! -e out")
	w.editing("some", "--apply")
	require.Equal(t, "prog", w.sh("test ! -e y.bin; ls out"))
}

func TestOutputsOfACleanRunAndOfARememberedPass(t *testing.T) {
	w := newWorld(t, `
tasks:
  docs: {from: work, memo: true, outputs: [site, a.txt], run: "mkdir site; echo page > site/index; touch x.bin"}
`)
	w.sh(`printf 'site\n*.bin\n' >> .gitignore`)
	first := w.run(0, "docs")
	require.Equal(t, []string{"site/index"}, first.Outputs.Made)
	require.Equal(t, []string{"x.bin"}, first.Ignored)
	second := w.run(0, "docs")
	require.Equal(t, first.ID, second.MemoOf)
	require.Equal(t, []string{"site/index"}, second.Outputs.Made)
	require.NoError(t, os.RemoveAll(first.Dir))
	w.editing("apply", "--yes", "--outputs")
	require.Equal(t, "page", w.sh("test ! -e x.bin; cat site/index"))
	require.Empty(t, w.run(0, "docs").Outputs.Made)
}

func TestApplyFlagWithSeveralTasks(t *testing.T) {
	w := newWorld(t, `
tasks:
  one: {from: work, apply: true, run: echo 1 > one.txt}
  two: {from: work, apply: true, run: echo 2 > two.txt}
  other: {from: work, run: echo 3 > other.txt}
`)
	runs := w.editing("one", "two", "other", "--json").records()
	require.Len(t, runs, 3)
	require.True(t, runs[0].Result.Applied && runs[1].Result.Applied)
	require.Equal(t, "1\n2", w.sh("test ! -e other.txt; cat one.txt two.txt"))
}

func TestWatchDoesNotFollowItsOwnApply(t *testing.T) {
	w := newWorld(t, `
tasks:
  grow: {run: "echo again >> grown.txt; echo saw $(cat note.txt)"}
`)
	w.write("note.txt", "one")
	c := w.prepare("grow", "--watch", "--apply").mayEdit().start().await("Watching for saves")
	// Long enough for the watcher to have judged the apply, which makes no event to wait for.
	w.sh("sleep 0.6")
	require.Equal(t, "again", w.sh("cat grown.txt"))
	w.write("note.txt", "two")
	c.await("saw two").awaitCount("Watching for saves", 2).signal(syscall.SIGINT).exits(130)
	require.Equal(t, "again\nagain", w.sh("cat grown.txt"))
}

func TestADevServerIsToldOfLaterEdits(t *testing.T) {
	w := newWorld(t, "tasks: {dev: 'true', build: 'true'}")
	w.devtask(0, "dev").says("will not see later edits", "devtask -i dev")
	require.NotContains(t, w.devtask(0, "dev", "-i").output(), "later edits")
	require.NotContains(t, w.devtask(0, "build").output(), "later edits")
}
