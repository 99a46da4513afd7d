package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
)

// killedHalfway leaves an apply that has written a.txt, and not z.txt.
func (w *world) killedHalfway(flags ...string) {
	w.t.Helper()
	apply := append([]string{"apply", "--yes"}, flags...)
	w.start(apply...).exits(0)
	w.editing("apply", "--undo")
	c := w.prepare(apply...)
	c.cmd.Path, c.cmd.Env = crashable, w.Env.With("CRASH_AT=after swap")
	c.start().exits(-1)
	require.Equal(w.t, "a.txt", w.Sh(w.dir, "grep -l task *.txt"))
}

func TestSavesAfterAKilledApplySurvive(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ edited, says, applied string }{
		"in a file that was written": {"a.txt", "Finished the interrupted apply", "a.txt\nz.txt"},
		"in one that was not":        {"z.txt", "Rolled back the interrupted apply", ""},
		"in both":                    {"a.txt\nz.txt", "Rolled back the interrupted apply", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := worldWithResult(t)
			w.killedHalfway()
			require.Len(t, w.glob("*/.git/devtask/runs/*/applying"), 1)
			for file := range strings.FieldsSeq(tc.edited) {
				w.write(file, "mine\n"+w.read(file))
			}
			doctor := w.start("doctor")
			doctor.end()
			doctor.untouched().says("was interrupted, and may be half done", "devtask sweep")
			w.editing("runs").says(tc.says)
			require.Equal(t, tc.edited, w.sh("grep -l mine *.txt"))
			require.Equal(t, tc.applied, w.sh("grep -l task *.txt || true"))
			require.Equal(t, tc.applied != "", w.run(0, "show").Result.Applied)
			require.Empty(t, w.glob("*/.git/devtask/runs/*/applying"))
		})
	}
}

func TestRecoveryStaysInItsOwnCheckout(t *testing.T) {
	w := worldWithResult(t)
	w.killedHalfway()
	w.Sh(w.Dir, "cp -a 'my project' copy; cp -a copy second; mv second moved")
	for _, other := range []string{"copy", "moved"} {
		w.start("-C", w.Path(other), "sweep").exits(0).says("Finished").untouched()
		require.Contains(t, w.read(w.Path(other+"/z.txt")), "task")
	}
	w.sh("git worktree add -q --detach ../linked")
	w.worktrees = 1
	linked := gittest.Files(t, w.Path("linked"))
	w.editing("-C", w.Path("linked"), "runs").says("Finished", "in "+w.checkout)
	require.Contains(t, w.read("z.txt"), "task")
	require.Equal(t, linked, gittest.Files(t, w.Path("linked")))
}

func TestRecoveryAfterAWrittenFileHasGone(t *testing.T) {
	w := worldWithResult(t)
	w.killedHalfway()
	w.sh("rm a.txt z.txt")
	c := w.editing("sweep").says("Rolled back", "left as they are now: a.txt.", "were replaced are in")
	require.NotContains(t, c.output(), "You have edited")
	require.Len(t, w.glob("*/.git/devtask/runs/*/only-copy"), 1)
}

func TestAKilledApplyOfAPartIsFinishedAsAPart(t *testing.T) {
	w := newWorld(t, "")
	w.sh("seq 9 > z.txt")
	w.script(0, editsTwoFiles+"; echo > rest.txt", "--from", "work")
	w.killedHalfway("--only", "?.txt")
	w.editing("runs").says("Finished the interrupted apply", "partly applied")
	require.Equal(t, "a.txt\nz.txt", w.sh("grep -l task *.txt"))
}

func TestWhatHappensDuringAnApply(t *testing.T) {
	t.Parallel()
	held := func(t *testing.T, command string) (*world, *call) {
		t.Helper()
		w := worldWithResult(t)
		w.sh("echo since >> b.txt") // without an edit there is nothing to merge
		w.holdGit(command)
		c := w.start("apply", "--yes")
		w.awaitGit()
		return w, c
	}
	t.Run("a sweep leaves it alone", func(t *testing.T) {
		w, c := held(t, "checkout-index")
		w.start("sweep").exits(0).says("Nothing to sweep")
		w.release()
		c.exits(0).says("2 files")
	})
	t.Run("Ctrl-C", func(t *testing.T) {
		w, c := held(t, "checkout-index")
		c.signal(syscall.SIGINT).finishes(130)
		w.devtask(0, "sweep").says("Nothing to sweep")
	})
	for _, command := range []string{"merge-tree", "checkout-index"} {
		t.Run("a save during "+command, func(t *testing.T) {
			w, c := held(t, command)
			c.userDoes("echo mine >> z.txt")
			w.release()
			c.finishes(4).says("nothing was applied", "z.txt changed just now")
		})
	}
}

func TestApplyWithTheRepositoryOnAnotherDisk(t *testing.T) {
	w := newWorld(t, "")
	other, err := os.MkdirTemp("/dev/shm", "devtask-test-")
	if err != nil {
		t.Skip("there is no second file system")
	}
	t.Cleanup(func() { _ = os.RemoveAll(other) })
	w.sh("seq 9 > z.txt; mv .git " + other + "/git; echo 'gitdir: " + other + "/git' > .git")
	w.script(0, editsTwoFiles, "--from", "work")
	before := w.Fingerprint(w.checkout)
	w.killedHalfway()
	w.editing("sweep").says("Finished")
	require.Len(t, w.Fingerprint(w.checkout), len(before))
	w.editing("apply", "--undo")
	require.Equal(t, before, w.Fingerprint(w.checkout))
}
