package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/plain"
)

func (in *invocation) applyCommand() *cobra.Command {
	var yes, undo bool
	var reason string
	apply := func(cmd *cobra.Command, e *task.Engine, run record.Run) (err error) {
		if run, err = e.CheckApply(cmd.Context(), run.ID, reason); err != nil {
			return err
		}
		if !yes {
			if err = in.confirm(cmd.Context(), run); err != nil {
				return err
			}
		}
		// The question may have been open for a long time.
		if e, err = e.Reopen(cmd.Context()); err != nil {
			return err
		}
		done, err := e.Apply(cmd.Context(), run.ID, reason)
		if err != nil {
			return err
		}
		done.Undo = byThisProgram(done.Undo)
		return answer(in, done, plain.Applied(done))
	}
	cmd := &cobra.Command{
		Use: "apply [RUN] [--yes] [--break-glass REASON] [--undo]", Short: "Write a result into your files",
		Long: `Merge a run's result into your files, beside your own edits. Your index and branch
stay as they are. A conflict changes nothing. --undo takes an apply back, and keeps
the edits that you have made since.`,
		Example: `  devtask apply
  devtask apply k3f9a2 --yes --break-glass "only the flaky test failed"
  devtask apply --undo`,
		Args: takes(0, 1), ValidArgsFunction: in.completeRuns, Annotations: map[string]string{changes: "files"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !undo:
				return in.withRun((*task.Engine).FindResult, apply)(cmd, args)
			case reason != "":
				return record.CodeUsage.Errorf("--undo needs no reason; leave out --break-glass")
			default:
				return in.undo(cmd, args)
			}
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().StringVar(&reason, "break-glass", "", "apply a result that did not pass, and log this `REASON`")
	cmd.Flags().BoolVar(&undo, "undo", false, "take back the run's apply, or else the latest in this checkout")
	return cmd
}

// byThisProgram spells out the path in a devtask command, unless the name alone
// finds this very program.
func byThisProgram(command string) string {
	args, isOurs := strings.CutPrefix(command, "devtask ")
	self, err := os.Executable()
	if err != nil || !isOurs {
		return command
	}
	if found, _ := exec.LookPath("devtask"); found != "" && disk.Resolve(found) == disk.Resolve(self) {
		return command
	}
	return text.Quote(self) + " " + args
}

func (in *invocation) undo(cmd *cobra.Command, args []string) error {
	e, err := in.open(cmd, true)
	if err != nil {
		return err
	}
	var run record.Run
	if len(args) > 0 {
		if args[0] == "" { // an unset variable in a script must not mean the latest
			return takes(1, 1)(cmd, nil)
		}
		if run, err = e.Find(args[0]); err != nil {
			return err
		}
	}
	done, err := e.Undo(cmd.Context(), run.ID)
	if err != nil {
		return err
	}
	return answer(in, done, plain.Undone(done))
}

func (in *invocation) confirm(ctx context.Context, run record.Run) error {
	if !isTerminal(in.Stdin) {
		return record.CodeRefused.Errorf("%s, and there is no terminal to ask on, so nothing was applied. To confirm, add --yes", task.ApplyLabel)
	}
	_, _ = fmt.Fprintf(in.Stderr, "%s\n%s\nGo ahead? [y/N] ", in.err.Bold(task.ApplyLabel+"."), plain.ApplyQuestion(run))
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in.Stdin).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case line := <-typed:
		if line != "y" && line != "yes" {
			return record.CodeRefused.Errorf("nothing was applied")
		}
		return nil
	}
}

func (in *invocation) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resume [RUN]", Short: "Go on from a run's last checkpoint",
		Long:    "Go on from a run's last checkpoint, on the same base, as a new run. Stages that\nhad passed are not repeated, and a half-done one starts from a clean state.",
		Example: "  devtask resume\n  devtask resume k3f9a2 --timeout 2h", Args: takes(0, 1), ValidArgsFunction: in.completeRuns,
		RunE: in.withRun((*task.Engine).Find, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
			job, err := e.PlanResume(cmd.Context(), run.ID)
			if err != nil {
				return err
			}
			return in.runJobs(cmd.Context(), e, job)
		}),
	}
	in.stageFlags(cmd, "no-auto-commit", "fresh", "dry-run", "exit-code")
	return cmd
}

func (in *invocation) retryCommand() *cobra.Command {
	var only []string
	cmd := &cobra.Command{
		Use: "retry [RUN] [--only GLOB]...", Short: "Run a task again, perhaps with a narrower scope",
		Long:    "Run a run's task again in a fresh worktree, with the same arguments. With --only\nit halts if it changes other paths, and finds the globs in $DEVTASK_SCOPE.",
		Example: "  devtask retry\n  devtask retry k3f9a2 --only 'src/api/**'", Args: takes(0, 1), ValidArgsFunction: in.completeRuns,
		RunE: in.withRun((*task.Engine).FindResult, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
			job, err := e.PlanRetry(cmd.Context(), run.ID, only)
			if err != nil {
				return err
			}
			return in.runJobs(cmd.Context(), e, job)
		}),
	}
	cmd.Flags().StringArrayVar(&only, "only", nil, "let the task change only paths that match `GLOB`; may be repeated")
	in.stageFlags(cmd, "from", "target", "remote", "sync", "no-auto-commit", "fresh", "dry-run", "exit-code")
	return cmd
}

func (in *invocation) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "inspect [RUN] [-- CMD...]", Short: "Open a shell, or run a command, in a worktree of a result",
		Long:    "Open a shell, or run a command, in a worktree of a run's result. What changes\nthere is saved like any run.",
		Example: "  devtask inspect\n  devtask inspect k3f9a2 -- go test ./...", ValidArgsFunction: in.completeRuns,
		Args: func(cmd *cobra.Command, args []string) error {
			own, _ := splitAtDash(cmd, args)
			return takes(0, 1)(cmd, own)
		},
		RunE: in.withRun((*task.Engine).FindResult, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
			_, argv := splitAtDash(cmd, cmd.Flags().Args())
			job, err := e.PlanInspect(cmd.Context(), run.ID, argv)
			if err != nil {
				return err
			}
			return in.inLines(cmd.Context(), e, e.CallOf(job))
		}),
		Annotations: map[string]string{changes: "runs"},
	}
	in.stageFlags(cmd, "no-auto-commit", "fresh", "exit-code")
	return cmd
}

func (in *invocation) discardCommand() *cobra.Command {
	return &cobra.Command{
		Use: "discard RUN...", Short: "Drop a result, and say how to get it back", Example: "  devtask discard k3f9a2",
		Args: takes(1, math.MaxInt), ValidArgsFunction: in.completeRuns, Annotations: map[string]string{changes: "refs"},
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := in.open(cmd, true)
			if err != nil {
				return err
			}
			ids := make([]record.ID, len(args))
			for i, arg := range args {
				if arg == "" { // an unset variable in a script must not mean the latest
					return takes(1, 1)(cmd, nil)
				}
				run, findErr := e.Find(arg)
				if findErr != nil {
					return findErr
				}
				ids[i] = run.ID
			}
			for _, id := range ids {
				done, discardErr := e.Discard(cmd.Context(), id)
				if discardErr != nil {
					return discardErr
				}
				err = cmp.Or(err, answer(in, done, plain.Discarded(done)))
			}
			return err
		},
	}
}
