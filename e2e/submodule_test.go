package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func withSubmodule(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, "")
	w.Sh(w.Dir, "git init -q inner && cd inner && echo i > i.txt && git add . && git commit -qm inner && cd .. && "+
		"git init -q lib && cd lib && echo 1 > lib.txt && "+
		"git submodule -q add ../inner inner && git add . && git commit -qm lib")
	w.upstream("git submodule -q add ../lib lib")
	w.sh("git pull -q")
	return w
}

func TestSubmodulesComeFromLocalObjects(t *testing.T) {
	w := withSubmodule(t)
	require.Nil(t, w.script(0, "test -f lib/inner/i.txt").Result, "before it is initialised, it comes from its URL")
	w.sh("git submodule -q update --init --recursive; rm -rf ../lib ../inner")
	require.Nil(t, w.script(0, `test -f lib/inner/i.txt; test -z "$(git status --porcelain)"`).Result)

	run := w.script(0, "echo 2 > lib/lib.txt; echo j > lib/inner/j.txt")
	require.Equal(t, "M lib", w.changes(run))
	commit := w.sh("git rev-parse " + run.Result.Branch + ":lib")
	require.Equal(t, "2", w.sh("git -C lib show "+commit+":lib.txt"))
	require.Equal(t, "j", w.sh(fmt.Sprintf("git -C lib/inner show $(git -C lib rev-parse %s:inner):j.txt", commit)))
	require.FileExists(t, filepath.Join(run.Dir, "submodules/lib.bundle"))
	w.script(0, "grep -q 1 lib/lib.txt; test ! -e lib/inner/j.txt")

	run = w.script(0, "cd lib; touch n; git add n; git commit -qm 'made inside'")
	require.Equal(t, "made inside",
		w.sh(fmt.Sprintf("git -C lib log -1 --format=%%s $(git rev-parse %s:lib)", run.Result.Branch)))

	w.sh("echo dirty > lib/inner/i.txt")
	w.script(0, "grep -q dirty lib/inner/i.txt", "--from", "work")
}

func TestASubmodulesCommitsOutliveItsFolder(t *testing.T) {
	t.Parallel()
	const commit = "cd lib; echo precious > n; git add n; git commit -qm precious; "
	for name, tc := range map[string]struct{ script, changes string }{
		"emptied":     {commit + "cd ..; rm -rf lib; mkdir lib", "M lib"},
		"deleted":     {commit + "cd ..; rm -rf lib", "D lib"},
		"on a branch": {commit + "git branch side; git checkout -q HEAD~; touch ../x", "A x"},
		"stashed":     {"cd lib; echo precious > lib.txt; git stash -qm precious; touch ../x", "A x"},
		"vendored": {
			commit + "rm -rf .git .gitmodules inner; cd ..; git rm -qf --cached lib; " +
				"git add lib; git commit -qm vendor",
			"D lib, A lib/lib.txt, A lib/n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := withSubmodule(t)
			w.sh("git submodule -q update --init --recursive")
			require.Equal(t, tc.changes, w.changes(w.script(0, tc.script)))
			require.Contains(t, w.sh("git -C lib log --format=%s --glob=refs/devtask"), "precious")
		})
	}
}

func TestASubmoduleThatCannotBeHadStopsTheRun(t *testing.T) {
	w := withSubmodule(t)
	w.sh("rm -rf ../lib")
	w.devtask(3, "exec", "true").says("the submodule lib cannot be had", "git submodule update", "workspace.exclude")
	w.mirrored(`test -z "$(ls lib)"`) // as it is in the checkout
	w.config("workspace: {exclude: [lib]}")
	require.Equal(t, "x", w.saved(w.script(0, "echo x > lib/written"), "lib/written"))
}

func TestAMirrorHasTheIgnoredFilesAndTimesOfASubmodule(t *testing.T) {
	needs(t, "make")
	w := withSubmodule(t)
	w.sh(`git submodule -q update --init --recursive; cd lib; printf 'Makefile\n*.o\n' > .gitignore
		echo mine > inner/new
		printf 'lib.o: lib.txt\n\t@echo built; cp %s/lib.txt $@\n' "'$PWD'" > Makefile`)
	const build = "make -sC lib; cat lib/lib.o lib/inner/new | xargs"
	require.Equal(t, "built\n1 mine", w.mirrored(build))
	require.Equal(t, "1 mine", w.mirrored(build))
	w.sh("echo 2 > lib/lib.txt")
	require.Equal(t, "built\n2 mine", w.mirrored(build))
	w.editing("apply", "--outputs", "--yes")
	require.Equal(t, "2\n", w.read("lib/lib.o"))
}

func TestAnApplyThatLeavesASubmoduleDoesNotPass(t *testing.T) {
	w := withSubmodule(t)
	w.sh("git submodule -q update --init")
	const script = "echo new > a.txt; echo new > lib/lib.txt"
	w.script(0, script)
	w.start("apply", "--yes").exits(1).says("these are as they were: lib")
	require.Equal(t, []string{"lib"}, w.latestResult().Left)
	c := w.prepare("exec", "--apply", "--", "sh", "-c", script).mayEdit().start().exits(4).says("only partly applied")
	require.NotRegexp(t, `devtask apply \w+\n`, c.output(), "which would bring no more")
	_, advice, _ := strings.Cut(c.output(), "To take them: ")
	advice, _, _ = strings.Cut(advice, "\n")
	w.sh(advice)
	require.Equal(t, "new\n", w.read("lib/lib.txt"))
}

func TestATaskThatAddsASubmodule(t *testing.T) {
	w := newWorld(t, `tasks: {t: git submodule -q add "$SANDBOX/seed" dep}`)
	run := w.editing("t", "--json").record() // git itself writes the shared config
	require.Equal(t, "A .gitmodules, A dep", w.changes(run))
}

func TestACallFromInsideASubmodule(t *testing.T) {
	w := withSubmodule(t)
	w.sh("git submodule -q update --init")
	w.dir = filepath.Join(w.checkout, "lib")
	run := w.script(0, `test "$(git rev-parse --show-toplevel)" = "$PWD"; touch x`)
	require.Equal(t, "x", strings.TrimSpace(w.Sh(w.dir, "git diff --name-only HEAD "+run.Result.Branch)))
}
