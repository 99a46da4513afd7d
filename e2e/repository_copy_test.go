package e2e

import (
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// asVersion1 takes from a lease what the first release did not write.
func asVersion1(lease string) string {
	return regexp.MustCompile(`,"(home|file|machine|owner)":"[^"]*"`).ReplaceAllString(lease, "")
}

func TestACopyOfTheRepositoryLeavesTheOriginalsRunAlone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		flags     []string
		dead, old bool
	}{
		"live": {}, "dead": {dead: true}, "of version 1": {dead: true, old: true},
		"with output_dir": {flags: []string{"--output-dir", "../out"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, holdingTask)
			c := w.start(append([]string{"t", "--json"}, tc.flags...)...).await("HOLDING")
			if tc.dead {
				c.signal(syscall.SIGKILL).end()
			}
			if tc.old {
				w.editLease(asVersion1)
			}
			w.Sh(w.Dir, `cp -Rp "my project" second`)
			before := w.processes()

			w.in("second")
			seen := w.start("show", "--json").exits(0).record()
			require.NotEqual(t, record.Running, seen.Status)
			require.Contains(t, messages(seen), "a copy of")
			require.NotContains(t, w.start("noop").exits(0).output(), string(seen.ID))
			w.start("sweep").exits(0).says("Nothing to sweep")
			require.Empty(t, w.glob("second/.git/devtask/leases/*"))
			require.Empty(t, w.glob("second/.git/worktrees/*"))
			require.Empty(t, w.branches())
			require.Len(t, w.start("runs", "--json").exits(0).records(), 1)
			require.Equal(t, before, w.processes())

			w.in("my project")
			if tc.dead {
				w.devtask(0, "sweep").says("saved 1 file")
				return
			}
			w.release()
			require.Equal(t, "A new.txt", w.changes(c.finishes(0).record()))
		})
	}
}

func TestACopySparesALiveRunWhoseRepositoryHasMoved(t *testing.T) {
	w := newWorld(t, holdingTask)
	c := w.start("t").await("HOLDING")
	w.Sh(w.Dir, `cp -Rp "my project" second; mv "my project" away`)
	w.in("second")
	require.NotContains(t, w.start("sweep").exits(0).output(), "Recovered")
	w.Sh(w.Dir, `rm -rf second; mv away "my project"`)
	w.in("my project")
	w.release()
	c.finishes(0)
}

func TestAMovedRepositoryRecoversItsOrphans(t *testing.T) {
	t.Parallel()
	for name, move := range map[string]string{
		"renamed":             `mv "my project" moved`,
		"to another disk":     `cp -Rp "my project" moved; rm -rf "my project"`,
		"and cloned anew":     `mv "my project" moved; git clone -q remote.git "my project"`,
		"with a link in lieu": `mv "my project" moved; ln -s moved "my project"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, holdingTask)
			id := w.orphan("t").ID
			w.Sh(w.Dir, move)
			w.in("moved")
			w.devtask(0, "sweep").says("saved 1 file")
			require.Equal(t, "x", w.sh("git show wip/t-"+string(id)+":new.txt"))
		})
	}
}

func TestACopyLeavesTheOriginalsFoldersInOutputDirAlone(t *testing.T) {
	t.Parallel()
	for name, age := range map[string]string{"new": "true", "of version 1": "rm out/*/.owner"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "output_dir: ../out")
			idle, patch := w.script(0, "true"), w.script(0, "touch x", "--no-auto-commit")
			w.Sh(w.Dir, age+`; cp -Rp "my project" second`)
			w.in("second")
			w.devtask(0, "discard", string(patch.ID))
			require.True(t, w.run(0, "show", string(patch.ID)).Result.Discarded)
			w.config("keep_runs: 1")
			w.script(0, "true")
			require.Len(t, w.devtask(0, "runs", "--json").records(), 1)

			w.in("my project")
			require.FileExists(t, filepath.Join(idle.Dir, "run.json"))
			require.FileExists(t, patch.Result.Patch)
			require.False(t, w.run(0, "show", string(patch.ID)).Result.Discarded)
		})
	}
}

func TestAMovedRepositoryKeepsItsHistory(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "echo out; touch x", "--no-auto-commit")
	w.Sh(w.Dir, `mv "my project" moved`)
	w.in("moved")
	run := w.run(0, "show")
	require.Equal(t, filepath.Join(run.Dir, "worktree-changes.patch"), run.Result.Patch)
	require.FileExists(t, run.Result.Patch)
	require.Equal(t, "out\n", w.devtask(0, "logs").stdout.String())
	require.Equal(t, record.Pass, w.run(0, "retry").Status)
}
