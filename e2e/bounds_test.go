package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func (w *world) storedRuns() []record.ID {
	w.t.Helper()
	var ids []record.ID
	for _, run := range w.start("runs", "--json").exits(0).records() {
		ids = append(ids, run.ID)
	}
	return ids
}

// mountDisk mounts a file system at a folder of the world, or skips the test.
func (w *world) mountDisk(t *testing.T, rel string, args ...string) {
	t.Helper()
	linuxOnly(t)
	require.NoError(t, os.MkdirAll(w.Path(rel), 0o755))
	if out, err := exec.Command("mount", append(args, w.Path(rel))...).CombinedOutput(); err != nil {
		t.Skipf("this needs the right to mount: %s", out)
	}
	t.Cleanup(func() { _ = exec.Command("umount", "-l", w.Path(rel)).Run() })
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
	w.checkout, w.dir = w.Path("small/repo"), w.Path("small/repo")
	w.sh("mkdir data; for i in $(seq 50); do head -c 102400 /dev/urandom > data/$i; done")
	objects := w.sh("git count-objects -v")
	w.devtask(3, "exec", "--from", "work", "true").says("no room for a snapshot", "data/ (4.9 MiB)", ".gitignore")
	require.Equal(t, objects, w.sh("git count-objects -v"))
	require.Empty(t, w.glob("small/repo/.git/devtask/.tmp-*"))

	w.sh("for f in data/*; do head -c 102400 /dev/zero > $f; done")
	w.script(0, "test -s data/50", "--from", "work")
}

func TestAChangedFileIsNewerThanTheBuildWhereTimesAreWholeSeconds(t *testing.T) {
	needs(t, "make", "mkfs.ext4")
	w := newWorld(t, "workspace: {cache: [build]}")
	w.Sh(w.Dir, "truncate -s 16M image; mkfs.ext4 -q -I 128 image >/dev/null 2>&1")
	w.mountDisk(t, "coarse", "-o", "loop", w.Path("image"))
	w.upstream(`printf 'build/app: b.txt\n\tmkdir -p build; cp b.txt $@\n' > Makefile`)
	w.upstream("echo next > b.txt")
	w.sh("git fetch -q")
	w.devtask(0, "exec", "--each", "HEAD..origin/main", "-j1", "--worktree-dir", w.Path("coarse"),
		"sh", "-c", "make && cmp b.txt build/app")
}

func TestOneStuckRunDoesNotStopRetention(t *testing.T) {
	w := newWorld(t, "{keep_runs: 2, from: work}")
	stuck := w.script(0, "true").ID
	lock := fmt.Sprintf(".git/refs/devtask/runs/%s/base.lock", stuck)
	w.write(lock, "")
	var last record.Run
	for range 4 {
		last = w.script(0, "true")
	}
	require.Len(t, w.storedRuns(), 3)
	w.devtask(0, "sweep").says("could not be dropped: run " + string(stuck))

	w.sh("touch -t 200001010000 " + lock)
	w.devtask(0, "sweep").says("Nothing to sweep")
	require.Len(t, w.storedRuns(), 2)
	require.Contains(t, w.storedRuns(), last.ID)
}

func TestRetentionSparesWhatALiveRunNeeds(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"verify ID", "inspect ID -- hold"} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t, "keep_runs: 1\nverify: {fallback: {compile: hold, test: none, startup: none}}")
			id := w.script(0, "touch x").ID
			live := w.start(strings.Fields(strings.Replace(command, "ID", string(id), 1))...).await("HOLDING")
			w.start("exec", "true").exits(0)
			w.start("sweep").exits(0)
			require.Contains(t, w.storedRuns(), id)
			w.release()
			live.finishes(0)
			w.script(0, "true")
			require.NotContains(t, w.storedRuns(), id)
		})
	}
}

func TestRetentionAndDoctorCountPinnedObjects(t *testing.T) {
	w := newWorld(t, "from: work")
	snapshot := func(script string) record.Run {
		w.sh("head -c 3145728 /dev/urandom > data")
		return w.script(0, script)
	}
	old := snapshot("true")
	require.Regexp(t, `the runs pin 3\.\d MiB of git objects`, w.devtask(0, "doctor").output())
	w.script(0, "true")
	require.Regexp(t, `the runs pin 3\.\d MiB`, w.devtask(0, "doctor").output(), "what two runs share counts once")

	// The folders alone stay 5 MiB below the limit.
	recent := snapshot(`dd if=/dev/null of="$DEVTASK_ARTIFACTS/big" bs=1048576 seek=1019 2>/dev/null`)
	require.NoDirExists(t, old.Dir)
	require.DirExists(t, recent.Dir)
}

func TestABrokenConfigLeavesThePoolAsItIs(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "true")
	w.Sh(w.Dir, "cd home/.local/state/devtask/*; mv 0 7")
	w.config("{pool_size: 8, timout: 1}")
	w.devtask(0, "sweep")
	require.Len(t, w.glob(parkedTrees), 1)
	w.devtask(0, "sweep", "--pool")
	require.Empty(t, w.glob(parkedTrees))
}
