package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

func TestDoctor(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'true'}")
	w.devtask(0, "doctor").says("✓ git", "✓ config", "✓ remote: origin answers",
		"✓ worktrees", "✓ history", "✓ orphans", "jail")
	w.config("tasks: {t: {rn: x}}")
	w.Sh(w.Dir, "mv remote.git away; touch file")
	w.setenv("DEVTASK_WORKTREE_DIR=" + w.Path("file"))
	w.devtask(3, "doctor").says("✗ config: devtask.yaml:1:13", "! remote", "✗ worktrees", "To fix:")
	w.Write(w.Path("bin/git"), "#!/bin/sh\necho git version 2.30.1\n")
	w.start("doctor", "--json").exits(3).says(`"check":"git","status":"fail"`)
}

func TestADamagedRecordDoesNotHideThatTheHistoryCannotBeWritten(t *testing.T) {
	w := newWorld(t, "")
	w.Unprivileged()
	w.Write(w.script(0, "true").Dir+"/run.json", "junk")
	w.devtask(0, "doctor").says("! history", "is damaged")
	w.sh("chmod a-w .git/devtask")
	w.devtask(3, "doctor").says("✗ history", "cannot be written")
}

func TestOneDoctorDoesNotTakeAnotherForALiveApply(t *testing.T) {
	w := worldWithResult(t)
	w.killedHalfway()
	lock, err := os.Open(w.checkout + "/.git/devtask/apply.lock")
	require.NoError(t, err)
	defer lock.Close()
	require.NoError(t, disk.TryShare(lock))
	w.start("doctor").exits(0).says("was interrupted")
}
