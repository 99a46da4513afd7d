package e2e

import "testing"

// withOutsideBuild makes ../out, whose Makefile passes if the checkout's file "state" says good.
func withOutsideBuild(t *testing.T, isRelative bool) *world {
	t.Helper()
	needs(t, "make")
	w := makeWorld(t, "", "")
	source := `"$(pwd -P)"`
	if isRelative {
		source = `"../$(basename "$PWD")"`
	}
	w.write("state", "good\n")
	w.sh(`mkdir ../out; printf 'check:\n\tgrep good "%s/state"\n\ttouch checked\n' ` + source + ` > ../out/Makefile`)
	return w
}

func TestALinkedBuildDirectoryBuildsTheMirror(t *testing.T) {
	t.Parallel()
	for name, isRelative := range map[string]bool{"absolute": false, "relative": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := withOutsideBuild(t, isRelative)
			w.sh(`ln -s "$PWD/../out" out`)
			w.script(1, "echo bad > state; make -C out", "--from", "work")
			w.script(0, "make -C out", "--from", "work")
			w.sh("test ! -e ../out/checked")
		})
	}
}

func TestABuildDirectoryOutsideTheCheckoutIsNeverUsed(t *testing.T) {
	t.Parallel()
	w := withOutsideBuild(t, true)
	w.setenv("OUT=" + w.sh("cd ../out; printf %s $PWD"))
	w.config(`
tasks:
  sibling: {from: work, run: make -C ../out}
  absolute: {from: work, run: make -C "$OUT"}
  own: {from: work, run: mkdir ../out}
`)
	w.devtask(1, "sibling").says("without your ../out, which would build your checkout")
	w.devtask(3, "absolute").says("builds your checkout and not this run's files")
	w.devtask(0, "own")
	w.sh(`echo "{\"configurePresets\": [{\"binaryDir\": \"$OUT\"}]}" > CMakePresets.json`)
	w.devtask(3, "own").says("builds your checkout and not this run's files")
	w.sh("test ! -e ../out/checked")
}

func TestAnEmptyLinkedBuildDirectoryIsNotWrittenThrough(t *testing.T) {
	w := newWorld(t, "tasks: {gen: {from: work, run: echo 1 | tee build/main.o > a.txt}}")
	w.sh(`mkdir ../out; ln -s "$PWD/../out" build; echo /build >> .gitignore`)
	w.devtask(4, "gen", "--apply").says("a symlink in your checkout is on the way to build/main.o")
	w.editing("apply", "--yes")
	w.sh("test ! -e ../out/main.o; grep 1 a.txt")
}
