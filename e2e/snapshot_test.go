package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestASnapshotHasTheWorkAndNoLaterEdit(t *testing.T) {
	w := newWorld(t,
		"tasks: {t: {from: work, mirror: false, "+
			"run: 'hold; cat b.txt staged.txt untracked.txt; ls; echo task >> a.txt'}}")
	w.sh("rm sub/c.txt")
	c := w.start("t", "--json").await("HOLDING")
	c.userDoes("echo later > b.txt; touch later.txt; git gc -q --prune=now")
	w.release()
	run := c.finishes(0).record()
	require.Equal(t, "HOLDING b unstaged staged untracked a.txt b.txt devtask.yaml staged.txt untracked.txt",
		strings.Join(strings.Fields(run.Stages[0].Stdout), " "))
	require.Empty(t, w.branches(), "unfinished work must go on no branch")
	require.Equal(t, "1\t0\ta.txt", w.sh("git apply --numstat '"+run.Result.Patch+"'"))
}

func TestASnapshotSeesWhatGitWouldPassOver(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ setup, check string }{
		"same second and size": {
			"echo 1 > r; git add r; touch -r r .git/index ../time; echo 2 > r; touch -r ../time r", "grep -q 2 r",
		},
		"old time, and same second": {
			"echo 1 > r; touch -t 202001010000 r; git add r; echo 2 > r; touch -t 202001010000 r", "grep -q 2 r",
		},
		"skip-worktree": {"git update-index --skip-worktree a.txt; echo hidden > a.txt", "grep -q hidden a.txt"},
		"assume-unchanged": {
			"git update-index --assume-unchanged a.txt; echo hidden > a.txt", "grep -q hidden a.txt",
		},
		"assumed, and deleted": {"git update-index --assume-unchanged a.txt; rm a.txt", "test ! -e a.txt"},
		"outside sparse cone":  {"git sparse-checkout set nothing", "test ! -e sub"},
		"force-added":          {"git add -f ignored.log; echo newer > ignored.log", "grep -q newer ignored.log"},
		"intent to add":        {"git add -N untracked.txt", "grep -q untracked untracked.txt"},
		"conflict": {
			"git commit -qam x; echo y > a.txt; git commit -qam y; git stash pop || true", "grep -q '<<<<' a.txt",
		},
		"folder became a link": {"rm -r sub; ln -s . sub", "test -L sub"},
		"FIFO":                 {"rm a.txt; mkfifo a.txt", "test ! -e a.txt"},
		"nested repository":    {"git init -q nested", "test -f untracked.txt"},
		"locked index":         {"touch .git/index.lock", "test -f untracked.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh(tc.setup)
			require.Nil(t, w.script(0, tc.check, "--from", "work").Result)
		})
	}
}

func TestACleanCheckoutIsItsOwnSnapshot(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git add -A; git commit -qm all; rm -r ../remote.git")
	w.setenv("DEVTASK_FROM=work")
	run := w.script(0, "touch x", "--sync", "strict")
	require.Equal(t, w.sh("git rev-parse HEAD"), w.sh("git rev-parse "+run.Result.Branch+"~"))
}

func TestAsAPreCommitHook(t *testing.T) {
	w := newWorld(t, `tasks: {test: 'if cat *.txt | grep broken; then exit 1; fi'}`)
	w.write(".git/hooks/pre-commit", "#!/bin/sh\nexec devtask --from staged test\n")
	commits := func(flags string) bool {
		defer w.requireTidy()
		return w.Command(w.checkout, "sh", "-c", "git commit -qm x "+flags).Run() == nil
	}
	w.sh("echo broken | tee b.txt > untracked.txt")
	require.False(t, commits("-a"), "-a stages the broken file")
	require.False(t, commits("b.txt"))
	require.True(t, commits(""), "the broken files are not staged")
	w.sh("git add b.txt; echo fixed > b.txt")
	require.False(t, commits(""), "the fix is not staged")
	require.True(t, commits("-a"))
	require.Equal(t, &record.Excluded{Files: 1}, w.run(0, "show").Base.Excluded,
		"only the untracked file was left out")
	require.Equal(t, "fixed", w.sh("git show HEAD:b.txt"))
}

func TestASnapshotUsesTheHeadOfItsOwnMoment(t *testing.T) {
	t.Parallel()
	for _, from := range []string{"work", "staged"} {
		t.Run(from, func(t *testing.T) {
			w := newWorld(t, "tasks: {first: {from: HEAD, run: hold}, "+
				"second: {from: "+from+", run: test -e staged.txt}}")
			c := w.start("first", "second", "-j1", "--json").await("HOLDING")
			c.userDoes("git add -A; git commit -qm meanwhile")
			w.release()
			require.EqualValues(t, w.sh("git rev-parse HEAD"), c.finishes(0).records()[1].Base.Commit)
		})
	}
}

func TestTwoBasesOnOneCommitEachCountWhatTheyLack(t *testing.T) {
	w := newWorld(t, "tasks: {a: {from: HEAD, run: 'true'}, b: {from: HEAD, run: hold}, "+
		"c: {from: staged, run: 'true'}}")
	w.sh("git add -A; git commit -qm all; touch one")
	c := w.start("a", "b", "c", "-j1", "--json").await("HOLDING")
	c.userDoes("touch two")
	w.release()
	runs := c.finishes(0).records()
	require.Equal(t, runs[0].Base.Commit, runs[2].Base.Commit)
	require.Equal(t, []int{1, 2}, []int{runs[0].Base.Excluded.Files, runs[2].Base.Excluded.Files})
}

func TestALargeSnapshotWarnsAndNamesItsLargestPaths(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir data; " +
		"for f in dump.sql data/1 data/2 data/3; do dd if=/dev/null of=$f bs=1048576 seek=26 2>/dev/null; done")
	c := w.terminal(100, 24, "exec", "--plain", "--from", "work", "test", "-s", "data/3").finishes(0)
	require.Contains(t, c.stdout.String(), "Storing your files")
	require.Contains(t, messages(w.run(0, "show")), "The largest paths are data/ (78.0 MiB), dump.sql (26.0 MiB).")
	w.sh("git fsck --connectivity-only; git add data dump.sql")
	for _, from := range []string{"work", "staged"} {
		require.Contains(t, messages(w.script(0, "true", "--from", from)), "The snapshot holds 104.0 MiB", from)
	}
}

func TestASnapshotThatDoesNotFitLeavesNothingBehind(t *testing.T) {
	w := newWorld(t, "")
	w.mountDisk(t, "small", "-t", "tmpfs", "-o", "size=8m", "tmpfs")
	w.Sh(w.Dir, "git clone -q --template= remote.git small/repo")
	w.in("small/repo")
	w.sh("mkdir data; for i in $(seq 50); do head -c 102400 /dev/urandom > data/$i; done")
	objects := w.sh("git count-objects -v")
	w.devtask(3, "exec", "--from", "work", "true").says("no room for a snapshot", "data/ (4.9 MiB)", ".gitignore")
	require.Equal(t, objects, w.sh("git count-objects -v"))
	require.Empty(t, w.glob("small/repo/.git/devtask/.tmp-*"))

	w.sh("for f in data/*; do head -c 102400 /dev/zero > $f; done")
	w.script(0, "test -s data/50", "--from", "work")
}

func TestStagedChangesAreStagedInTheirWorktree(t *testing.T) {
	w := newWorld(t, "")
	out := w.devtask(0, "exec", "--from", "staged", "--", "sh", "-c", "git status --short; git rev-parse HEAD")
	require.Equal(t, "A  staged.txt\n"+w.sh("git rev-parse HEAD")+"\n", out.stdout.String())
}

func TestStagedChangesWithAConflictAreRefusedByName(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`git commit -qam base; git checkout -qb other; echo theirs > b.txt; git commit -qam theirs
		git checkout -q -; echo ours > b.txt; git commit -qam ours; git merge other || true`)
	w.devtask(3, "exec", "--from", "staged", "true").says("b.txt has a conflict that is not resolved", "git status")
}
