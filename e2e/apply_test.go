package e2e

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
	"devtask/task"
)

const editsTwoFiles = `seq 9 | sed s/^9$/task/ | tee a.txt > z.txt`

// worldWithResult has a run that changes the last lines of a.txt and z.txt.
func worldWithResult(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, "")
	w.sh("seq 9 > z.txt")
	w.script(0, editsTwoFiles, "--from", "work")
	return w
}

// killedHalfway leaves an apply that has written a.txt, and not z.txt.
func (w *world) killedHalfway(flags ...string) {
	w.t.Helper()
	apply := func(at int) *call {
		c := w.prepare(append([]string{"apply", "--yes"}, flags...)...)
		c.cmd.Path, c.cmd.Env = crashable, w.Env.With("CRASH_AT="+strconv.Itoa(at), "CRASH_LOG="+w.Path("points"))
		return c.start()
	}
	apply(0).exits(0)
	w.editing("apply", "--undo")
	apply(1 + slices.Index(strings.Split(w.read(w.Path("points")), "\n"), "after swap")).exits(-1)
	require.Equal(w.t, "a.txt", w.Sh(w.dir, "grep -l task *.txt"))
}

func TestApplyKeepsWhatAFilterHides(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`git config filter.strip.clean 'sed /^OUTPUT/d'; printf '*.nb filter=strip\n*.txt text=auto\n' > .gitattributes
		{ echo OUTPUT; seq 9; } | tee edited.nb > deleted.nb; chmod 640 *.nb; git add .gitattributes *.nb`)
	run := w.script(0, `echo task | tee -a a.txt >> edited.nb; rm deleted.nb`, "--from", "work")
	w.sh(`seq 9 | while read -r n; do printf '%s\r\n' $n; done > a.txt`)
	before := w.Fingerprint(w.checkout)
	c := w.editing("apply", "--yes").says("A git filter hid part of deleted.nb, edited.nb, and")
	require.Equal(t, "2", w.Sh(run.Dir, "grep -rl OUTPUT . | grep -c nb"))
	lines := strings.Split(strings.TrimSpace(c.stdout.String()), "\n")
	w.Sh("/", lines[len(lines)-1])
	require.Equal(t, before, w.Fingerprint(w.checkout))
}

func TestApplyWritesByTheAttributesThatItBrings(t *testing.T) {
	w := newWorld(t, "")
	w.write("bin/shout", "#!/bin/sh\ntr a-z A-Z\n")
	w.sh("echo '*.txt -text' > .gitattributes; git config filter.shout.smudge bin/shout")
	w.script(0, `echo '*.new eol=crlf filter=shout' > .gitattributes; echo x > sub/x.new`, "--from", "work")
	w.editing("apply", "--yes")
	require.Equal(t, "X\r\n", w.read("sub/x.new"))
}

func TestUndo(t *testing.T) {
	w := worldWithResult(t)
	first := w.run(0, "show").ID
	w.devtask(4, "apply", "--undo").says("nothing to undo")
	w.editing("apply", "--yes")
	w.script(0, "touch second")
	w.editing("apply", "--yes")
	w.sh("git worktree add -q --detach ../other")
	w.worktrees = 1
	w.devtask(4, "-C", "../other", "apply", "--undo").says("nothing to undo", "For the apply in another")
	w.editing("apply", "--undo").says("1 file: second")

	w.sh("seq 9 | sed s/^9$/mine/ > z.txt")
	w.devtask(4, "apply", "--undo").says("is undone already", "devtask apply --undo "+string(first))
	w.devtask(4, "apply", "--undo", string(first)).says("nothing was undone", "conflict with it in: z.txt")
	require.True(t, w.run(0, "show", string(first)).Result.Applied)
	w.sh("{ echo mine; cat a.txt; } > z.txt")
	done := decodeLines[task.Undone](w.editing("apply", "--undo", string(first), "--json"))
	want := task.Undone{Version: 1, Run: first, Checkout: w.checkout, Files: []string{"a.txt", "z.txt"}}
	require.Equal(t, []task.Undone{want}, done)
	require.Equal(t, "mine\n"+w.sh("seq 9")+"\n", w.read("z.txt"))
	require.False(t, w.run(0, "show", string(first)).Result.Applied)
	w.devtask(4, "apply", "--undo", string(first)).says("is not applied")
	w.devtask(2, "apply", "--undo", "")
}

func TestUndoOfAnApplyThatLeftOnlyAPatch(t *testing.T) {
	w := worldWithResult(t)
	before, run := w.Fingerprint(w.checkout), w.run(0, "show")
	w.editing("apply", "--yes")
	w.sh("git diff " + string(run.Result.Commit+" "+run.Base.Commit) + " > '" + run.Dir + "/undo-mjk3x0aa.patch'")
	w.Sh(run.Dir, "rm -r apply-*")
	w.editing("apply", "--undo").says("2 files")
	require.Equal(t, before, w.Fingerprint(w.checkout))
	w.devtask(4, "apply", "--undo").says("nothing to undo")
}

func TestUndoOnTheResultScreen(t *testing.T) {
	w := newWorld(t, "tasks: {format: echo tidy >> a.txt}")
	s := w.terminal(80, 24).shows("format").press(enter).shows("result of format")
	s.press("a").shows("[y/N]").press("y").shows("To go back").press(enter).shows("✓ applied")
	s.press("u").shows("out of your files").press("y").shows("Undid").untouched()
}

func TestSavesAfterAKilledApplySurvive(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ edited, says, applied string }{
		"in a file that was written": {"a.txt", "Finished the interrupted apply", "a.txt\nz.txt"},
		"in one that was not":        {"z.txt", "Took back the interrupted apply", ""},
		"in both":                    {"a.txt\nz.txt", "Took back the interrupted apply", ""},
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

func TestWhatHappensDuringAnApply(t *testing.T) {
	t.Parallel()
	held := func(t *testing.T, command string) (*world, *call) {
		t.Helper()
		w := worldWithResult(t)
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

func TestRetentionSparesWhatAFilterHid(t *testing.T) {
	t.Parallel()
	for name, release := range map[string][]string{"discard": {"discard"}, "undo": {"apply", "--undo"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "keep_runs: 1")
			w.sh(`git config filter.strip.clean 'sed /^OUTPUT/d'; echo '*.nb filter=strip' > .gitattributes
				{ echo OUTPUT; seq 9; } > a.nb; git add .gitattributes a.nb`)
			run := w.script(0, "echo task >> a.nb", "--from", "work")
			w.editing("apply", "--yes").says("The only copy is in", "as git saw them")
			w.script(0, "true")
			w.devtask(0, "sweep")
			require.Equal(t, "1", w.Sh(run.Dir, "grep -rl OUTPUT . | grep -c a.nb"))
			w.editing(append(release, string(run.ID))...)
			require.Empty(t, w.glob("*/.git/devtask/runs/*/only-copy"))
		})
	}
}

func TestApplyHonoursBuiltInMergeAttributes(t *testing.T) {
	const file = `'sub/f [1]*"\'`
	w := newWorld(t, "")
	w.sh("seq 9 > " + file)
	w.script(0, "echo task >> "+file, "--from", "work")
	w.sh("{ echo mine; seq 9; } > " + file)
	for _, attribute := range []string{"-merge", "binary", "merge=binary"} {
		w.sh("echo 'f* " + attribute + "' > .gitattributes")
		w.devtask(4, "apply", "--yes").says("conflicts with your files")
	}
	w.sh("echo 'f* merge=union' > .gitattributes; git config merge.union.driver true; echo late >> " + file)
	w.devtask(4, "apply", "--yes").says("conflicts with your files")
	w.sh("git config --remove-section merge.union")
	w.editing("apply", "--yes")
	require.Equal(t, "late\ntask", w.sh("tail -n 2 "+file))
}

func TestApplyWarnsOfALargeSnapshot(t *testing.T) {
	w := worldWithResult(t)
	w.sh("dd if=/dev/null of=large bs=1048576 seek=101")
	w.editing("apply", "--yes").says("The snapshot holds", "large (")
}

func TestApplyLeavesTheCallersFolder(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "rm -r sub")
	before := w.Fingerprint(w.checkout)
	w.dir = w.checkout + "/sub"
	w.editing("apply", "--yes")
	w.editing("apply", "--undo")
	require.Equal(t, before, w.Fingerprint(w.checkout))
}

func TestAnUndoThatChangesNothingCanBeRepeated(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "echo task >> a.txt")
	w.editing("apply", "--yes")
	w.sh("git stash -q")
	w.devtask(0, "apply", "--undo").says("nothing was changed")
	w.sh("git stash pop -q")
	w.editing("apply", "--undo").says("1 file: a.txt")
}

func TestRecoveryAfterAWrittenFileHasGone(t *testing.T) {
	w := worldWithResult(t)
	w.killedHalfway()
	w.sh("rm a.txt z.txt")
	c := w.editing("sweep").says("Took back", "left as they are now: a.txt.", "were replaced are in")
	require.NotContains(t, c.output(), "You have edited")
	require.Len(t, w.glob("*/.git/devtask/runs/*/only-copy"), 1)
}
