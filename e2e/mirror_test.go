package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnIgnoredEntryIsTheRunsUntilTheUserChangesIt(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir -p node_modules/dep; echo 1 > node_modules/dep/a; echo 1 > node_modules/dep/b; echo user > .env")
	const show = "cat .env node_modules/dep/* *.log | xargs"

	w.mirrored("echo run > .env; echo 2 > node_modules/dep/a; echo 3 > node_modules/dep/c; echo built > new.log")
	require.Equal(t, "run 2 1 3 secret built", w.mirrored(show))

	w.sh("echo 4 > node_modules/dep/b")
	require.Equal(t, "run 1 4 secret built", w.mirrored(show))

	w.mirrored("rm .env")
	require.Equal(t, "gone", w.mirrored("test -e .env || echo gone"))
	w.sh("echo again > .env; rm ignored.log")
	require.Equal(t, "again 1 4 built", w.mirrored(show))
	require.Equal(t, "again 1 4", w.mirrored("cat .env node_modules/dep/* | xargs; test ! -e new.log", "--fresh"))
	require.Equal(t, "kept", w.mirrored("test -e new.log || echo kept"), "the new mirror takes the old one's place")
}

func TestAnAppliedOutputThatTheUserDeletesIsGone(t *testing.T) {
	w := newWorld(t, "")
	w.editing("exec", "--mirror", "--apply", "--", "touch", "out.log")
	w.sh("rm out.log")
	w.mirrored("test ! -e out.log; touch out.log")
	w.mirrored("test -e out.log")
}

func TestApplyingFromABuildFolderKeepsTheBuild(t *testing.T) {
	w := newWorld(t, "mirror: true\n"+
		"tasks: {t: {outputs: [build/app], run: mkdir build; cd build; touch CACHEDIR.TAG app}}")
	w.editing("t", "--apply")
	for range 2 {
		w.mirrored("test -e build/CACHEDIR.TAG")
	}
}

func TestTheUsersLedgerComesWithTheUsersOutputs(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo '*.tsbuildinfo' >> .gitignore; echo 1 > a.tsbuildinfo")
	w.mirrored("echo run > ignored.log; touch more.log; echo 2 > a.tsbuildinfo")
	w.sh("echo 3 > a.tsbuildinfo")
	require.Equal(t, "secret", w.mirrored("cat ignored.log; test ! -e more.log"))
}

func TestOnlyWhatDiffersIsCopiedAgain(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir node_modules; echo 1 > node_modules/a; echo 1 > node_modules/b")
	w.mirrored("exec 3< node_modules/a; ls -i node_modules/a > inode.log")
	w.sh("echo 2 > node_modules/b")
	require.Equal(t, "2", w.mirrored(`test "$(ls -i node_modules/a)" = "$(cat inode.log)"; cat node_modules/b`))
}

func TestAMirrorLeadsNowhereIntoTheCheckout(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`mkdir -p node_modules/.bin ../outside; echo far > ../outside/file
		printf '%s\n' "$PWD/a.txt" "${PWD}2/a.txt" > node_modules/paths
		ln -s "$PWD/sub" node_modules/absolute; ln -s ../sub node_modules/relative
		ln -s "../../my project/sub" node_modules/around; ln -s ../../outside node_modules/out
		git worktree add -q --detach build/other; mkfifo node_modules/fifo`)
	w.worktrees = 1
	out := w.mirrored(`test "$(head -1 node_modules/paths)" = "$PWD/a.txt"; tail -1 node_modules/paths
		for link in absolute relative around; do echo task >> node_modules/$link/c.txt; done
		test ! -e build/other; test ! -e node_modules/fifo; cat node_modules/out/file sub/c.txt | xargs`)
	require.Equal(t, w.checkout+"2/a.txt\nfar c task task task", out)
}

func TestABuildFolderIsSeededOnce(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`mkdir build; echo one > build/CMakeCache.txt; echo user > build/object
		printf '\0%s' "$PWD" > build/program`)
	require.Equal(t, "user", w.mirrored("test ! -e build/program; cat build/object; echo run > build/object"))

	w.sh("echo editor > build/object")
	require.Equal(t, "run", w.mirrored("cat build/object"))

	w.sh("echo two > build/CMakeCache.txt")
	require.Equal(t, "editor", w.mirrored("cat build/object"))
}

func TestABuildFolderThatNoRuleIgnoresIsNoResult(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir out; echo one > out/CMakeCache.txt")
	run := w.script(0, "echo o > out/object; mkdir -p new/__pycache__; touch new/__pycache__/a.pyc new/a.py",
		"--mirror")
	require.Equal(t, "A new/a.py", w.changes(run))
	require.Equal(t, "o", w.mirrored("cat out/object; test ! -e new/a.py"))
}

func TestSourcesBesideACMakeCacheStaySources(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, "mkdir p; touch p/CMakeCache.txt p/CMakeLists.txt", "--mirror")
	require.Equal(t, "A p/CMakeCache.txt, A p/CMakeLists.txt", w.changes(run))

	w.sh(`echo "CMAKE_HOME_DIRECTORY:INTERNAL=$PWD" > CMakeCache.txt
		printf 'all:\n\ttouch "%s/x"\n' "$PWD" > Makefile`)
	w.devtask(3, "all").says("would make the build write to your checkout")
}

func TestAProgramWithTheCheckoutsPathIsLeftOut(t *testing.T) {
	linuxOnly(t)
	needs(t, "cc")
	w := newWorld(t, "")
	w.sh(`echo 'char *home = HOME; int main(void) { return 0; }' > main.c
		cc -DHOME="\"$PWD\"" -o bound.log main.c; cc -g -DHOME=0 -o free.log main.c`)
	run := w.script(0, "test ! -e bound.log; ./free.log", "--mirror")
	require.Contains(t, messages(run), "leaves out bound.log")
}

func TestOutputsAreOnlyWhatARunChanged(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir cov; echo mine > cov/old.log; git init -q nested; cd nested; touch f; git add f")
	run := w.script(0, "echo '*' > cov/.gitignore; touch nested/.git/index", "--mirror")
	require.Equal(t, 1, run.Outputs.Files)
	require.Empty(t, run.Outputs.Deleted)
}

func TestAMirrorIsMadeAgainForANewSpellingOfTheCheckout(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`ln -s "my project" ../link; echo "$SANDBOX/link/a.txt" > .env`)
	w.mirrored("true")
	w.dir = w.Path("link")
	w.setenv("PWD=" + w.dir)
	w.mirrored(`echo task >> "$(cat .env)"; grep task a.txt`)
}

func TestAMirroredFileEntersNoResult(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo secret > .env; git add -A; git commit -qm all")
	run := w.script(0, ": > .gitignore; echo more >> .env; git add -A; git commit -qm oops", "--mirror")
	require.Equal(t, "M .gitignore", w.changes(run))
	require.Empty(t, w.sh("git log --all --oneline -- .env"))
}

func TestWhatIsNoLongerIgnoredBecomesAResultAgain(t *testing.T) {
	w := newWorld(t, "")
	require.Nil(t, w.script(0, "echo one > made.log", "--mirror").Result)
	w.sh("rm ignored.log; : > .gitignore")
	require.Equal(t, "A made.log", w.changes(w.script(0, "echo one > made.log", "--mirror")))

	w.script(0, "echo gen > sub/.gitignore; touch sub/gen", "--mirror")
	require.Equal(t, "A sub/gen", w.changes(w.script(0, "touch sub/gen", "--mirror")))

	w.sh("mkdir -p .git/info; echo local > .git/info/exclude")
	require.Nil(t, w.script(0, "touch local", "--mirror").Result)
	w.sh("rm .git/info/exclude")
	require.Equal(t, "A local", w.changes(w.script(0, "touch local", "--mirror")))
}

func TestAMirrorHasTheUsersHeadAndIndex(t *testing.T) {
	t.Parallel()
	const state = "git status --porcelain=v2; git rev-parse HEAD; git ls-files -v; " +
		"git rev-parse -q --verify MERGE_HEAD || :"
	for name, prepare := range map[string]string{
		"unfinished work":  "rm sub/c.txt; git mv a.txt moved.txt",
		"an intent to add": "git add -N untracked.txt",
		"a deleted intent": "git add -N untracked.txt; rm untracked.txt",
		"a hidden change":  "git update-index --assume-unchanged b.txt",
		"a split index":    "git update-index --split-index; git add -N untracked.txt",
		"a conflict": `git commit -qam mine; git checkout -qb other HEAD~; echo theirs >> b.txt
			git commit -qam theirs; git merge -q main >/dev/null || true`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh(prepare)
			want := w.sh(state)
			require.Equal(t, want, w.mirrored(state))
			require.Equal(t, want, w.mirrored(state), "in a parked mirror")
		})
	}
}

func TestTheUsersWorkGoesOnNoBranchThroughATasksCommit(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, "echo task > new.txt; git add -A; git commit -qm all", "--mirror")
	require.Equal(t, "A new.txt", w.changes(run))
	require.Empty(t, w.branches())
	require.Contains(t, messages(run), "They are kept")
}

func TestAMirrorHasTheCheckoutsBytesModesAndEmptyFolders(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`echo '*.txt text=auto' > .gitattributes; printf 'c\r\n' > sub/c.txt; chmod 600 a.txt; mkdir -p empty/inner`)
	const state = "cksum sub/c.txt; ls -l a.txt | cut -c1-10; ls empty"
	require.Equal(t, w.sh(state), w.mirrored(state))
	require.Nil(t, w.script(0, "true", "--mirror").Result)
}

func TestWhatStaysOutOfAMirror(t *testing.T) {
	w := newWorld(t, "mirror_limit: 1KiB\nworkspace: {exclude: [.env, node_modules/big]}")
	w.sh(`mkdir -p build node_modules/big; head -c 2000 /dev/zero | tee build/data > node_modules/big/data
		touch .env node_modules/small`)
	run := w.script(0, "test ! -e .env; test ! -e node_modules/big; test -e node_modules/small; test ! -e build",
		"--mirror")
	require.Len(t, run.Warnings, 1)
	for _, word := range []string{"build", "mirror_limit", "workspace.exclude"} {
		require.Contains(t, run.Warnings[0], word)
	}
}

func TestMirrorsAndCleanTreesStayApart(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git worktree add -q --detach ../second")
	w.worktrees = 1
	w.mirrored("echo first > built.log")
	clean := w.script(0, "test ! -e built.log; test ! -e ignored.log", "--from", "work")
	require.False(t, clean.Base.Mirror)

	w.in("second")
	w.mirrored("test ! -e built.log; test ! -e ignored.log")
	w.in("my project")
	require.Equal(t, "first", w.mirrored("cat built.log"))
}

func TestATaskGoesBackToItsMirror(t *testing.T) {
	w := newWorld(t, `mirror: true
tasks:
	slow: echo slow >> who.log; hold
	quick: echo quick >> who.log; cat who.log
	other: cat who.log`)
	slow := w.start("slow").await("HOLDING")
	w.start("quick").exits(0)
	w.release()
	slow.finishes(0)
	require.Equal(t, "slow\n", w.devtask(0, "other").stdout.String(), "the one most recently used")
	require.Equal(t, "quick\nquick\n", w.devtask(0, "quick").stdout.String())
}

func TestAMirrorInDoubtIsMadeAgain(t *testing.T) {
	w := newWorld(t, "")
	w.mirrored("echo run > ignored.log")
	require.NoError(t, os.Truncate(w.glob("home/.local/state/devtask/*/0/.parked/mirror-copies")[0], 9))
	run := w.script(0, "grep -x secret ignored.log", "--mirror")
	require.Equal(t, "cold", warmth(run))
	require.True(t, run.Base.Mirror)
	w.devtask(0, "doctor").says("1 mirror")
}

func TestAnLFSFileHasTheContentThatTheCheckoutHas(t *testing.T) {
	needs(t, "git-lfs")
	w := newWorld(t, "")
	w.sh(`git lfs install --local --skip-smudge --skip-repo
		git lfs track '*.bin'; echo content > model.bin; git add -A`)
	for _, flags := range [][]string{{"--mirror"}, {"--from", "work"}, {"--from", "staged"}} {
		require.Nil(t, w.script(0, "grep -x content model.bin; git diff --quiet", flags...).Result)
	}
}

func TestAPassOnAnOrderThatNewTimesTurnedRoundWarns(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "test: app.log\n\t! grep bad app.log\napp.log: .env main.c\n\tcat $^ > $@\n")
	w.sh("echo good | tee .env > main.c; git add -A; git commit -qm project\n" + tick + "make -s app.log")
	const doubt = "rewrote .env. What you built before that now looks newer, and was not made again: app.log"

	w.mirrored("echo fine > .env")
	require.NotContains(t, w.devtask(0, "test").output(), "rewrote", "make has built it again")

	w.mirrored("echo bad > .env; echo formatted >> main.c", "--fresh")
	w.devtask(0, "test").says(doubt)
	w.devtask(0, "test").says(doubt)
	require.NotContains(t, w.devtask(0, "test", "--fresh").output(), "rewrote")
}

func TestADevServerIsToldOfLaterEdits(t *testing.T) {
	w := newWorld(t, "tasks: {dev: 'true', build: 'true'}")
	w.devtask(0, "dev").says("will not see later edits", "devtask -i dev")
	require.NotContains(t, w.devtask(0, "dev", "-i").output(), "later edits")
	require.NotContains(t, w.devtask(0, "build").output(), "later edits")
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
