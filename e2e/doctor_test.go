package e2e

import (
	"testing"
)

func TestDoctor(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'true'}")
	w.devtask(0, "doctor").says("✓ git", "✓ config", "✓ remote: origin answers",
		"✓ worktrees", "✓ history", "✓ orphans", "jail")
	w.config("tasks: {t: {rn: x}}")
	w.Sh(w.Dir, "mv remote.git away; touch file")
	w.setenv("DEVTASK_WORKTREE_DIR=" + w.Path("file"))
	w.devtask(3, "doctor").says("✗ config: devtask.yaml:1:13", "! remote", "✗ worktrees", "To mend:")
	w.Write(w.Path("bin/git"), "#!/bin/sh\necho git version 2.30.1\n")
	w.start("doctor", "--json").exits(3).says(`"check":"git","status":"fail"`)
}
