package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestRetentionNeverDropsAnOnlyCopy(t *testing.T) {
	w := newWorld(t, "keep_runs: 2")
	patch := func(content string) record.ID { return w.script(0, "echo "+content+" > x", "--from", "work").ID }
	onBranch, deleted := w.script(0, "touch y"), w.script(0, "touch z")
	w.sh("git branch -qD " + deleted.Result.Branch)
	patch("same")
	equal, discarded := patch("same"), patch("other")
	w.devtask(0, "discard", string(discarded))
	w.script(0, "true")
	newer, newest := w.script(0, "true").ID, w.script(0, "true").ID
	require.Equal(t, []record.ID{newest, newer, equal, deleted.ID}, w.storedRuns())
	require.Equal(t, []string{onBranch.Result.Branch}, w.branches())
	require.ElementsMatch(t, []string{string(equal), string(deleted.ID)},
		strings.Fields(w.sh("{ git for-each-ref refs/devtask/runs; git log -g --format=%gs refs/devtask/kept; } | "+
			"cut -d/ -f4 | uniq")))

	patch("third")
	w.devtask(0, "exec", "true").says("3 runs", "devtask discard "+string(deleted.ID))
}

func TestRetentionKeepsAResultThatItsBranchHasLeft(t *testing.T) {
	w := newWorld(t, "keep_runs: 1")
	left := w.script(0, "touch y")
	w.sh("git branch -qf " + left.Result.Branch + " HEAD")
	newest := w.script(0, "true").ID
	require.Equal(t, []record.ID{newest, left.ID}, w.storedRuns())
}

func TestRetentionBoundsTheSize(t *testing.T) {
	w := newWorld(t, "")
	const sparse = `dd if=/dev/null of="$DEVTASK_ARTIFACTS/big" bs=1048576 seek=600 2>/dev/null`
	old, recent := w.script(0, sparse), w.script(0, sparse)
	require.NoDirExists(t, old.Dir)
	require.DirExists(t, recent.Dir)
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

func TestRetentionSparesWhatAFilterHid(t *testing.T) {
	t.Parallel()
	for name, release := range map[string][]string{"discard": {"discard"}, "undo": {"apply", "--undo"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "keep_runs: 1")
			w.sh(`git config filter.strip.clean 'sed /^OUTPUT/d'; echo '*.nb filter=strip' > .gitattributes
				{ echo OUTPUT; seq 9; } > a.nb; git add .gitattributes a.nb`)
			run := w.script(0, "echo task >> a.nb", "--from", "work")
			w.editing("apply", "--yes").says("The only copy is in", "is a backup")
			w.script(0, "true")
			w.devtask(0, "sweep")
			require.Equal(t, "1", w.Sh(run.Dir, "grep -rl OUTPUT . | grep -c a.nb"))
			w.editing(append(release, string(run.ID))...)
			require.Empty(t, w.glob("*/.git/devtask/runs/*/only-copy"))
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

func TestOneStuckRunDoesNotStopRetention(t *testing.T) {
	w := newWorld(t, "keep_runs: 2")
	stuck := w.script(0, "touch x").ID
	lock := fmt.Sprintf(".git/refs/devtask/runs/%s/result.lock", stuck)
	w.write(lock, "")
	var last record.Run
	for range 4 {
		last = w.script(0, "true")
	}
	require.Len(t, w.storedRuns(), 3)
	w.devtask(3, "sweep").says("could not be dropped: run " + string(stuck))

	w.sh("touch -t 200001010000 " + lock)
	w.devtask(0, "sweep").says("Nothing to sweep")
	require.Len(t, w.storedRuns(), 2)
	require.Contains(t, w.storedRuns(), last.ID)
}

func TestADamagedRecordIsSkippedInTheHistory(t *testing.T) {
	w := newWorld(t, "keep_runs: 1")
	damaged := w.script(0, "touch x", "--no-auto-commit")
	w.Write(filepath.Join(damaged.Dir, "run.json"), `{"version": 1, "id`)
	w.script(0, "true")
	w.script(0, "true")
	require.Len(t, w.devtask(0, "runs", "--json").says("is damaged").records(), 1)
	require.FileExists(t, damaged.Result.Patch)
}
