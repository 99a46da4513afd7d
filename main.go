// Devtask runs tasks in git worktrees of their own, and saves what they change.
package main

import (
	"os"

	"devtask/task"
	"devtask/ui/cli"
)

// version is set by the linker in a release build.
var version string

func main() {
	task.RunRole() // the owner, the worker, the watcher and the jail do not return
	os.Exit(cli.Main(cli.Process{
		Args:    os.Args,
		Env:     os.Environ(),
		Stdin:   os.Stdin,
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
		Version: version,
	}))
}
