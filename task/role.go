package task

import (
	"os"

	"devtask/internal/jail"
	"devtask/internal/self"
	"devtask/task/live"
	"devtask/task/remote/worker"
)

// RunRole belongs on the first line of main, in a program that uses the jail, detaches runs or
// has runners. For those the engine starts a copy of the program: as the jail around a command, as
// the owner of a call, or as the worker on a runner. In such a copy RunRole does that job and
// exits. Otherwise it returns at once.
//
// A program that does not call it can plan and run all other tasks. These three are refused.
func RunRole() {
	self.ProvideRoles()
	jail.Enter(os.Args)
	worker.Enter(os.Args)
	if len(os.Args) == 2 && os.Args[1] == live.OwnerArg {
		live.RunOwner(ApplyAfterPass)
		os.Exit(0)
	}
}
