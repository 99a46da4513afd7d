package task

import (
	"os"

	"devtask/internal/jail"
	"devtask/internal/self"
	"devtask/sync/watch"
	"devtask/task/live"
	"devtask/task/remote/worker"
)

// RunRole belongs on the first line of main, in a program that uses the jail, detaches runs or
// has runners. For those the engine starts a copy of the program: as the jail around a command, as
// the owner of a call, as the worker on a runner, or as the watcher of a large checkout. In such a
// copy RunRole does that job and exits. Otherwise it returns at once.
//
// A program that does not call it can plan and run all other tasks, and scans in place of a watcher.
func RunRole() {
	self.ProvideRoles()
	jail.Enter(os.Args)
	worker.Enter(os.Args)
	watch.Enter(os.Args)
	if len(os.Args) == 2 && os.Args[1] == live.OwnerArg {
		live.RunOwner(ApplyAfterPass)
		os.Exit(0)
	}
}
