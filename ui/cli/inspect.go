package cli

import (
	"context"
	"fmt"

	"devtask/internal/proc"
	"devtask/task"
	"devtask/task/record"
)

// inspectLive runs a shell or a command in the worktree of a live run.
func (in *invocation) inspectLive(ctx context.Context, e *task.Engine, run record.Run, argv []string) error {
	shell, err := e.InspectLive(run, argv)
	if err != nil {
		return err
	}
	if in.json {
		return record.CodeUsage.Errorf("inspecting a live run makes no record for --json to print. "+
			"For the path of its worktree: devtask show %s --json", run.ID)
	}
	spec := &shell.Spec
	spec.Stdin = in.Stdin
	lineEnd := ""
	if isTerminal(in.Stdin) {
		spec.Terminal, lineEnd = in.Stdin, "\r" // a shell's line editor may have the terminal in raw mode
	}
	if spec.Terminal == nil || !isTerminal(in.Stdout) {
		spec.Stdout = in.Stdout
	}
	if spec.Terminal == nil || !isTerminal(in.Stderr) {
		spec.Stderr = in.Stderr
	}
	if shell.Notice != "" {
		in.note(shell.Notice)
	}
	result, outlived := shell.Run(ctx, func(message string) {
		_, _ = fmt.Fprintf(in.Stderr, "%s\n%s %s%[1]s\n", lineEnd, in.err.Warn("devtask:"), message)
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case result.Err != nil:
		return result.Err
	case result.Status != proc.Pass && e.Settings().ExitCode:
		in.exit = record.Exit(result.ExitCode)
	case result.Status != proc.Pass:
		in.exit = record.ExitFailed
	case outlived && len(argv) > 0: // its files were taken away while it ran
		in.exit = record.ExitRefused
	}
	return nil
}
