package cli

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"devtask/task"
)

// A command that is newer than the first release is hidden by a project's task of the same name.

func (in *invocation) shadowableCommands() []*cobra.Command {
	return []*cobra.Command{in.attachCommand(), in.stopCommand()}
}

// shadowable annotates such a command.
const shadowable = "shadowable"

// route is the tree of commands for a call, without a command that a task hides.
func (in *invocation) route(ctx context.Context, args []string) *cobra.Command {
	root := in.commands()
	cmd, _, err := root.Find(args)
	if err != nil || cmd.Annotations[shadowable] == "" || !in.isTask(ctx, cmd.Name(), args) {
		return root
	}
	root.RemoveCommand(cmd)
	return root
}

// isTask reads the flags as a call of that task would.
func (in *invocation) isTask(ctx context.Context, name string, args []string) bool {
	trial := &invocation{Process: in.Process, env: in.env, procs: in.procs, flags: map[string]string{}}
	root := trial.commands()
	root.SetErr(io.Discard)
	root.FParseErrWhitelist.UnknownFlags = true
	_ = root.ParseFlags(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--help" }))
	options, err := trial.options(anyConfig)
	if err != nil {
		return false
	}
	options.Flags = nil
	e, err := task.Open(ctx, options)
	if err != nil {
		return false
	}
	_, err = e.Config.Task(name)
	return err == nil
}
