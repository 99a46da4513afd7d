package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnApplyNamesWhatItDeletes(t *testing.T) {
	w := newWorld(t, `
tasks:
  reset: {mirror: true, run: rm data.db}
  build: {mirror: true, run: touch x.bin y.bin}
  drop: {from: work, run: rm a.txt}
`)
	w.sh(`printf '*.db\n*.bin\n' >> .gitignore; echo mine > data.db`)
	w.devtask(0, "reset")
	w.editing("build", "--apply").says("The apply deleted 1 file: data.db.", "devtask apply --undo")
	w.editing("apply", "--undo")
	require.Equal(t, "mine", w.sh("cat data.db"))
	require.NotContains(t, w.devtask(0, "show").output(), "The apply deleted")

	w.terminal(200, 24, "apply", "--outputs").shows("writes 2 ignored files and deletes 1: data.db.").
		press("n" + enter).finishes(4)
	w.editing("apply", "--outputs", "--yes").says("The apply deleted 1 file: data.db.")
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
	for name, run := range map[string]string{"outputs": "touch x.bin", "both": "touch x.bin new.txt"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "tasks: {build: {mirror: true, run: "+run+"}}")
			w.sh(`echo '*.bin' >> .gitignore`)
			s := w.terminal(120, 30).shows("1 of 1").press(enter).shows("result of build").
				press("A").shows("[y/N]").press("y").shows("To go back").press(enter)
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
	w.devtask(4, "apply", "--outputs", "--yes").says("Build folders stay behind", "-i")
	require.NotContains(t, w.devtask(0, "build").output(), "nothing to apply")
}

func TestAFailureOnAMirrorWithEarlierOutputsHintsAtFresh(t *testing.T) {
	w := newWorld(t, `
tasks:
  build: {mirror: true, run: touch x.bin}
  test: {mirror: true, run: "touch own.bin; false"}
`)
	w.sh(`echo '*.bin' >> .gitignore`)
	require.NotContains(t, w.devtask(1, "test").output(), "--fresh")
	require.NotContains(t, w.devtask(1, "test").output(), "--fresh", "it wrote own.bin itself")
	w.devtask(0, "build")
	w.devtask(1, "test").says("what earlier runs built, such as x.bin", "--fresh")
	w.editing("build", "--apply")
	require.NotContains(t, w.devtask(1, "test").output(), "--fresh")
}
