package e2e

import (
	"os"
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
	c := w.devtask(0, "build").says("Changed app. Your checkout does not have this yet.", "--outputs")
	require.NotContains(t, c.output(), "Dropped")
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
	require.False(t, w.run(1, "broken", "--apply").Outputs.Applied)
	w.devtask(4, "apply", "--outputs", "--yes").says("--break-glass")
	w.editing("apply", "--outputs", "--yes", "--break-glass", "it is built")
	require.Equal(t, "v2\n", w.read("app"))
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
	t.Parallel()
	for name, later := range map[string][]string{"its own run": nil, "a later run": {"nothing"}} {
		t.Run(name, func(t *testing.T) {
			w := makeWorldWithApp(t)
			c := w.start("slow").await("built")
			c.userDoes("echo v3 > src")
			w.Write(w.Path("go"), "")
			c.finishes(0)
			id := string(w.run(0, "show").ID)
			if later != nil {
				w.devtask(0, later...)
			}
			w.editing("apply", id, "--yes", "--outputs")
			require.Equal(t, "v2", w.sh("cat app"))
			require.True(t, w.appIsStale())
		})
	}
}

func TestOutputsOutliveTheMirrorUntilTheirTaskHasNewerOnes(t *testing.T) {
	w := makeWorldWithApp(t)
	first := w.run(0, "build")
	w.sh("echo v3 > src")
	w.run(0, "build")
	w.devtask(4, "apply", string(first.ID), "--yes", "--outputs").says("of the same task has superseded it", "--apply")
	require.Empty(t, w.run(0, "build").Outputs.Made, "it was up to date")
	w.devtask(0, "sweep", "--pool")
	w.editing("apply", "--yes", "--outputs")
	require.Equal(t, "v3\n", w.read("app"))
	require.False(t, w.appIsStale())
}

func TestAMirrorThatIsNotCachedLeavesItsOutputs(t *testing.T) {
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
  docs:
    from: work
    mirror: false
    memo: true
    outputs: [site, a.txt]
    run: mkdir site; echo page > site/index; touch x.bin
`)
	w.sh(`printf 'site\n*.bin\n' >> .gitignore`)
	first := w.run(0, "docs")
	require.Equal(t, []string{"site/index"}, first.Outputs.Made)
	require.Equal(t, []string{"x.bin"}, first.Outputs.Kept)
	second := w.run(0, "docs")
	require.Equal(t, first.ID, second.MemoOf)
	require.Equal(t, []string{"site/index"}, second.Outputs.Made)
	require.NoError(t, os.RemoveAll(first.Dir))
	w.editing("apply", "--yes", "--outputs")
	require.Equal(t, "page", w.sh("test ! -e x.bin; cat site/index"))
	require.Zero(t, w.run(0, "docs").Outputs.Files)
}

func TestAnApplyNamesWhatItDeletesAndOverwrites(t *testing.T) {
	w := newWorld(t, `
tasks:
  reset: {mirror: true, run: "rm data.db; echo task | tee x.bin > y.bin"}
  drop: {from: work, run: rm a.txt}
`)
	w.sh(`printf '*.db\n*.bin\n' >> .gitignore; echo mine | tee x.bin > data.db`)
	w.editing("reset", "--apply").says("The apply deleted 1 file: data.db.", "The apply overwrote 1 file: x.bin.")
	w.editing("apply", "--undo")
	require.Equal(t, "mine", w.sh("cat data.db"))
	require.NotContains(t, w.devtask(0, "show").output(), "The apply")

	w.terminal(200, 24, "apply", "--outputs").
		shows("writes 2 ignored files and deletes 1: data.db. It overwrites your x.bin.").press("n" + enter).finishes(4)
	w.editing("apply", "--outputs", "--yes").says("The apply deleted 1 file: data.db.", "overwrote 1 file: x.bin.")
	w.editing("drop", "--apply").says("The apply deleted 1 file: a.txt.")
}

func TestOnlyAFolderOfOutputsStandsForThem(t *testing.T) {
	w := newWorld(t, `
tasks:
  compile:
    mirror: true
    run: "for p in packages/*; do mkdir $p/lib; (cd $p; touch x.info lib/1 lib/2 lib/3 lib/4); done"
  clean: {mirror: true, run: "rm -r packages/*/lib packages/*/x.info"}
`)
	w.sh(`printf 'lib\n*.info\n' >> .gitignore; mkdir -p packages/a packages/b; touch packages/a/src packages/b/src`)
	const names = "packages/a/lib/, packages/a/x.info, packages/b/lib/, packages/b/x.info."
	w.editing("compile", "--apply").says("Made " + names)
	w.editing("clean", "--apply").says("Deleted "+names, "The apply deleted 10 files: "+names)
}

func TestTheScrollbackKnowsOfAnApplyOnTheScreen(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]string{"outputs": "touch x.bin", "both": "touch x.bin new.txt"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "tasks: {build: {mirror: true, run: "+run+"}}")
			w.sh(`echo '*.bin' >> .gitignore`)
			s := w.terminal(120, 30).shows("1 of 1").press(enter).shows("result of build").
				press("A").shows("[y/N]").press("y").shows("undo it").press(enter)
			s.mayEdit()
			s.press("q").end()
			s.shows("Your checkout has this now").hides("does not have this yet").hides("was not touched")
		})
	}
}

func TestAnApplyWithNothingToBringSaysSo(t *testing.T) {
	w := newWorld(t, `tasks: {build: {mirror: true, run: "mkdir -p out; touch out/CMakeCache.txt out/prog"}}`)
	w.sh(`echo out >> .gitignore`)
	w.devtask(0, "build", "--apply").says("nothing to apply", "Build folders stay behind", "-i")
	w.devtask(4, "apply", "--outputs", "--yes").says("run the task with --apply", "Build folders stay behind", "-i")
	require.NotContains(t, w.devtask(0, "build").output(), "nothing to apply")
	require.Nil(t, w.script(0, "echo secret > ignored.log").Outputs, "the checkout has those bytes")
	require.Nil(t, w.script(0, "echo secret > ignored.log", "--mirror").Outputs)
}
