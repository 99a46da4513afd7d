package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestTheNextRunSavesAnOrphan(t *testing.T) {
	w := newWorld(t, holdingTask)
	orphan := w.orphan("t")
	require.Equal(t, record.Orphaned, orphan.Status, "a dead run must not show as running")
	w.start("doctor").exits(3).says("unsaved work", "devtask sweep")
	w.devtask(0, "noop").says("Recovered run " + string(orphan.ID))
	run := w.run(0, "show", string(orphan.ID))
	require.Equal(t, record.Orphaned, run.Status)
	require.Equal(t, "t:interrupted", statuses(run))
	require.Equal(t, []string{"wip/t-" + string(run.ID)}, w.branches())
	require.Equal(t, "a\n", w.read(filepath.Join(run.Dir, "artifacts/out.log")))
	w.devtask(0, "sweep").says("Nothing to sweep")
}

func startedAgo(age time.Duration) func(string) string {
	return func(lease string) string {
		lease = regexp.MustCompile(`"(host|boot)":"[^"]*"`).ReplaceAllString(lease, `"$1":"elsewhere"`)
		return regexp.MustCompile(`"started":"[^"]*"`).
			ReplaceAllString(lease, `"started":"`+time.Now().Add(-age).Format(time.RFC3339)+`"`)
	}
}

func TestALiveRunIsNeverSweptHoweverOld(t *testing.T) {
	w := newWorld(t, holdingTask)
	c := w.start("t").await("HOLDING")
	w.editLease(startedAgo(30 * 24 * time.Hour))
	w.start("sweep", "--pool").exits(0).says("Nothing to sweep")
	w.release()
	c.finishes(0)
}

func TestARunOfAnotherMachineWaitsForTheBackstop(t *testing.T) {
	w := newWorld(t, holdingTask)
	w.orphan("t")
	w.editLease(startedAgo(6 * 24 * time.Hour))
	w.start("sweep").exits(0).says("Nothing to sweep")
	w.editLease(startedAgo(8 * 24 * time.Hour))
	w.devtask(0, "sweep").says("saved 1 file")
}

func TestDamageIsReportedAndCostsNoWork(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		file, says string
		saved      bool
	}{
		"lease":       {"*/.git/devtask/leases/*", "Skipped the lease", false},
		"description": {"home/devtask-trees/*/0/.unsaved", "is damaged", false},
		"record":      {"*/.git/devtask/runs/*/run.json", "saved 1 file", true},
		"events":      {"*/.git/devtask/runs/*/events.jsonl", "saved 1 file", true},
		"manifest":    {"home/devtask-trees/*/0/.run/manifest", "saved 1 file", true},
		"index":       {"home/devtask-trees/*/0/.run/index", "saved 1 file", true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, holdingTask)
			id := w.orphan("t").ID
			w.Write(w.glob(tc.file)[0], "junk")
			exit := 3
			if tc.saved {
				exit = 0
			}
			w.start("sweep", "--pool").exits(exit).untouched().says(tc.says)
			w.start("noop").exits(0)
			if tc.saved {
				require.Equal(t, "A new.txt", w.changes(w.run(0, "show", string(id))))
			} else {
				require.Len(t, w.glob("home/devtask-trees/*/0/*/new.txt"), 1)
			}
		})
	}
}

func TestTheSweepDeletesOnlyWhatDevtaskMade(t *testing.T) {
	w := newWorld(t, "worktree_dir: ../mixed\noutput_dir: ../mixed\nkeep_runs: 1\n"+holdingTask)
	w.Sh(w.Dir, "mkdir -p mixed/0/.parked mixed/other-0123456789/0/.parked mixed/.trash-x mixed/abcdef; "+
		"ln -s /gone mixed/other-0123456789/.repository; "+
		"touch mixed/file mixed/abcdef/run.json; touch -t 200001010000 mixed/*/.parked mixed/*/0/.parked")
	theirs := w.Sh(w.Dir, "find mixed | sort")
	w.orphan("t")
	w.devtask(0, "noop")
	w.devtask(0, "noop")
	w.devtask(0, "sweep", "--pool")
	require.Subset(t, strings.Fields(w.Sh(w.Dir, "find mixed | sort")), strings.Fields(theirs))
}

func TestASweepBreaksTheLockThatADeadGitLeft(t *testing.T) {
	w := newWorld(t, crashConfig)
	w.write(".git/refs/devtask/runs/"+string(w.orphan("orphan").ID)+"/result.lock", "")
	w.devtask(0, "sweep")
	require.Len(t, w.branches(), 1)
}

func TestATreeThatResistsRemovalIsMovedAside(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("this needs two users")
	}
	w := newWorld(t, holdingTask)
	w.Unprivileged()
	c := w.start("t", "--fresh").await("HOLDING")
	tree := w.glob("home/devtask-trees/*/0/my-project")[0]
	require.NoError(t, os.MkdirAll(tree+"/build/owned/by/root", 0o755))
	w.release()
	c.finishes(0).says("Saved 1 file", "Cleaning up failed", "devtask sweep")
	w.Unprivileged()
	w.devtask(0, "sweep")
	require.Empty(t, w.glob("home/devtask-trees/*/.trash-*"))
}
