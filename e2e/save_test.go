package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestAFailedWriteMovesOnToTheNextWayToSave(t *testing.T) {
	t.Parallel()
	const folder = `"${DEVTASK_ARTIFACTS%/*}"`
	for name, tc := range map[string]struct{ lock, flags, kept, says string }{
		"branch":             {lock: "$git/refs/heads", kept: "patch", says: "The branch could not be made"},
		"objects":            {lock: "-R $git/objects", kept: "patch", says: "No commit could be made"},
		"run folder":         {lock: folder, flags: "--no-auto-commit", kept: "patch", says: "did not take the patch"},
		"whole git dir":      {lock: "-R $git", kept: "patch", says: "did not take the patch"},
		"run folder, branch": {lock: folder, kept: "branch", says: "record could not be stored"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.Unprivileged()
			script := `echo precious > new.txt; cd "$DEVTASK_CHECKOUT"; git=.git; chmod a-w ` + tc.lock
			run := w.start(append(strings.Fields("exec --json "+tc.flags), "bash", "-ec", script)...).
				exits(0).untouched().record()
			require.Contains(t, messages(run), tc.says)
			w.sh("chmod -R u+w .git")
			w.devtask(0, "sweep")
			if tc.kept == "branch" {
				require.Equal(t, "precious", w.sh("git show "+run.Result.Branch+":new.txt"))
			} else {
				require.Contains(t, w.read(run.Result.Patch), "+precious")
			}
			require.Contains(t, w.devtask(0, "diff").stdout.String(), "+precious",
				"the history must lead to the result")
		})
	}
}

func TestWhenNothingCanBeSavedTheWorktreeStays(t *testing.T) {
	w := newWorld(t, "keep_runs: 1\ntasks: {t: 'echo precious > new.dat', bad: 'false'}")
	w.sh("mkdir -p .git/info; echo '*.dat filter=strict' > .git/info/attributes; " +
		"git config filter.strict.clean false; git config filter.strict.required true")
	c := w.start("bad", "t", "-p", "--json").exits(5).untouched().says("NOT SAVED", "devtask sweep")
	run := c.records()[1]
	require.Equal(t, [2]string{"not-saved", "cleanup"}, [2]string{string(run.Error.Code), string(run.Category)})

	w.editLease(startedAgo(30 * 24 * time.Hour))
	w.start("sweep", "--pool").exits(5).says(run.Worktree)
	w.start("bad").exits(1).says("still not saved")
	w.start("discard", string(run.ID)).exits(5)
	require.Equal(t, "precious\n", w.read(filepath.Join(run.Worktree, "new.dat")))

	w.sh("git config filter.strict.clean cat")
	w.devtask(0, "sweep").says("saved 1 file")
	require.Equal(t, "precious", w.sh("git show wip/t-"+string(run.ID)+":new.dat"))
}

func TestAFullDisk(t *testing.T) {
	w := newWorld(t, "")
	w.mountDisk(t, "small", "-t", "tmpfs", "-o", "size=4m", "tmpfs")
	w.Sh(w.Dir, "git clone -q remote.git small/project")
	w.in("small/project")
	const fill = `head -c 99999 /dev/urandom > new.bin; cat /dev/zero > "$SANDBOX/small/fill" || true`

	run := w.start("exec", "--json", "bash", "-ec", fill).exits(0).untouched().record()
	require.Contains(t, w.read(run.Result.Patch), "GIT binary patch")
	w.sh("rm ../fill")
	w.devtask(0, "sweep")

	// With the worktree on that disk too, there is nowhere left.
	run = w.start("exec", "--json", "--worktree-dir", w.Path("small/trees"), "bash", "-ec", fill).
		exits(5).untouched().record()
	require.FileExists(t, run.Worktree+"/new.bin")
	w.sh("rm ../fill")
	w.devtask(0, "sweep").says("saved 1 file")
}

func TestCtrlCDuringDevtasksOwnWork(t *testing.T) {
	t.Parallel()
	for command, saved := range map[string]bool{
		"fetch": false, "read-tree": false, "update-index": true, "commit-tree": true, "update-ref": true,
	} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t, "tasks: {t: touch x}")
			w.holdGit(command)
			c := w.start("t", "--json")
			w.awaitGit()
			if !saved {
				require.Equal(t, "t:skipped", statuses(c.signal(syscall.SIGINT).finishes(130).record()))
				return
			}
			for range 10 {
				// The whole group, as a terminal does.
				require.NoError(t, syscall.Kill(-c.cmd.Process.Pid, syscall.SIGINT))
			}
			w.release()
			require.Equal(t, "A x", w.changes(c.finishes(0).record()))
		})
	}
}

func TestASecondCtrlCEndsTheGraceAndStillSaves(t *testing.T) {
	w := newWorld(t, `grace: 1h
tasks: {t: "touch x; trap 'echo polite' INT; trap '' TERM; echo HOLDING; while :; do sleep 999 & wait || true; done"}`)
	c := w.start("t", "--json").await("HOLDING").signal(syscall.SIGINT).await("polite")
	for range 9 {
		_ = c.cmd.Process.Signal(syscall.SIGINT)
	}
	require.Equal(t, "A x", w.changes(c.finishes(130).record()))
}

func TestAPanicInTheEngineEndsCleanly(t *testing.T) {
	w := newWorld(t, "")
	w.program = crashable
	w.setenv("CRASH_PANIC=engine")
	run := w.script(3, "touch x")
	require.Equal(t, record.CodePanic, run.Error.Code)
	require.Equal(t, "A x", w.changes(run))
}

func TestManyRunsWhileTheUserCommitsAndCollectsGarbage(t *testing.T) {
	const runs = 32
	w := newWorld(t, `tasks: {t: ['echo "$DEVTASK_RUN_ID" > id', 'seq 99 | split -l9 - "$DEVTASK_RUN_ID"']}`)
	w.upstream("touch ahead")
	// A commit that races with the user's own gc is git's hazard, so those alternate.
	// gc gives up, harmlessly, if it meets a worktree or a pin that is just being removed.
	user := w.Command(w.checkout, "bash", "-ec", `until test -e ../stop; do git commit -q --allow-empty -m busy; `+
		`git gc -q --prune=now 2>/dev/null || true; done`)
	complaints := newStream()
	user.Stderr = complaints
	calls := make([]*call, runs)
	for i := range calls {
		calls[i] = w.prepare("t", "--json", "--from", []string{"upstream", "upstream", "upstream", "work"}[i%4]).
			mayEdit()
	}
	require.NoError(t, user.Start())
	for _, c := range calls {
		c.start()
	}
	for _, c := range calls {
		c.end()
	}
	w.Write(w.Path("stop"), "")
	require.NoError(t, user.Wait(), complaints.String())
	w.sh("git gc -q --prune=now; git fsck --no-dangling")
	for i, c := range calls {
		run := c.exits(0).record()
		require.Empty(t, run.Warnings)
		require.NotContains(t, c.output(), "Recovered")
		require.Equal(t, string(run.ID), w.saved(run, "id"))
		require.Equal(t, 12, run.Result.Files)
		require.Equal(t, i%4 != 3, run.Result.Branch != "", fmt.Sprint(run.Result))
	}
	w.requireTidy()
	// The user's own commits have changed the refs and the index, and nothing else.
	before, after := calls[0].before, w.Fingerprint(w.checkout)
	for _, theirs := range []string{"refs", w.checkout + "/.git/index"} {
		delete(before, theirs)
		delete(after, theirs)
	}
	require.Equal(t, before, after)
}

func TestGarbageCollectionAtEveryStepOfASave(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"files":   "echo new > x",
		"commits": "echo own > y; git add y; git commit -qm own; echo new > x",
	} {
		for _, command := range []string{"unpack-objects", "commit-tree", "update-ref"} {
			t.Run(name+" before "+command, func(t *testing.T) {
				w := newWorld(t, "")
				w.holdGit(command)
				c := w.start("exec", "--json", "sh", "-c", script)
				w.awaitGit()
				w.sh("git gc -q --prune=now")
				w.release()
				require.Equal(t, "new", w.saved(c.finishes(0).record(), "x"))
				w.sh("git fsck --no-dangling")
			})
		}
	}
	t.Run("only the file is taken", func(t *testing.T) {
		w := newWorld(t, "")
		w.holdGit("update-ref")
		c := w.start("exec", "--json", "sh", "-c", "echo new > x")
		w.awaitGit()
		w.sh("rm .git/objects/$(echo new | git hash-object --stdin | sed 's,..,&/,')")
		w.release()
		require.Equal(t, "new", w.saved(c.finishes(0).record(), "x"))
	})
}
