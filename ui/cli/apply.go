package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/task"
	"devtask/task/history"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/ui/plain"
)

func (in *invocation) applyCommand() *cobra.Command {
	var yes, undo, patch bool
	var wanted apply.Selection
	apply := func(cmd *cobra.Command, e *task.Engine, run record.Run) (err error) {
		if patch || !yes {
			if wanted, err = in.askToApply(cmd.Context(), e, run, wanted, patch, yes); err != nil {
				return err
			}
			// The question may have been open for a long time.
			if e, err = e.Reopen(cmd.Context()); err != nil {
				return err
			}
		}
		var displayErr error
		done, err := e.ApplyChecked(cmd.Context(), run.ID, wanted, func(job plan.Planned) {
			displayErr = in.display(cmd.Context(), e, e.CallOf(job))
		})
		if in.exit > record.ExitSignal && err != nil {
			return nil //nolint:nilerr // Ctrl-C during the checks, which their verdict has reported
		}
		if err != nil {
			return cmp.Or(displayErr, err)
		}
		if len(done.Conflicts)+len(done.Skipped)+len(done.Outside)+len(done.RefsLeft) > 0 {
			in.exit = record.ExitFailed
		}
		done.Undo = withProgramPath(done.Undo)
		return printReport(in, done, plain.Applied(done))
	}
	cmd := &cobra.Command{
		Use: "apply [RUN] [--yes] [--commit | --squash] [--only GLOB] [--patch] [--conflicts] [--outputs] " +
			"[--break-glass REASON] [--undo]",
		Short: "Write a result into your files, or commit it",
		Long: `Merge a run's result into your files, keeping your uncommitted edits. If there
is a conflict, nothing is written unless you pass --conflicts, which writes
markers and exits 1.

--commit and --squash also commit the result to your branch, once it passes the
checks in the verify section of devtask.yaml. --only and --patch apply a part;
you can apply the rest later. --undo reverts an apply and keeps your later edits.`,
		Example: `  devtask apply
  devtask apply --commit
  devtask apply --only 'src/**/*.go' --conflicts
  devtask apply --patch
  devtask apply --outputs
  devtask apply k3f9a2 --yes --break-glass "only the flaky test failed"
  devtask apply --undo`,
		Args:              argCount(0, 1),
		ValidArgsFunction: in.completeRuns,
		Annotations:       map[string]string{noDryRun: "files", needsCertainRun: "true"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case wanted.Commit && wanted.Squash:
				return record.CodeUsage.Errorf(
					"--commit keeps the task's commits, and --squash makes one; choose either")
			case wanted.MakesCommits() && undo:
				return record.CodeUsage.Errorf("--undo takes commits back too; leave out --commit and --squash")
			case wanted.MakesCommits() && patch:
				return record.CodeUsage.Errorf("a commit takes whole files; choose them with --only, not --patch")
			case !undo && wanted.Outputs:
				return in.withRun(history.HasResultOrOutputs, apply)(cmd, args)
			case !undo:
				return in.withRun(history.HasResult, apply)(cmd, args)
			case wanted.Only != nil || patch || wanted.Conflicts:
				return record.CodeUsage.Errorf(
					"--undo takes back one whole apply; leave out --only, --patch and --conflicts")
			case wanted.BreakGlass != "":
				return record.CodeUsage.Errorf("--undo needs no reason; leave out --break-glass")
			default:
				return in.undo(cmd, args)
			}
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	cmd.Flags().BoolVar(&wanted.Commit, "commit", false, "add the task's commits to your branch")
	cmd.Flags().BoolVar(&wanted.Squash, "squash", false, "add the result to your branch as one commit")
	cmd.Flags().BoolVar(&wanted.Outputs, "outputs", false, "also apply the run's changes to ignored files")
	cmd.Flags().StringVar(&wanted.BreakGlass, "break-glass", "",
		"apply a result that did not pass, and record `REASON`")
	cmd.Flags().StringArrayVar(&wanted.Only, "only", nil, "apply only the files that match `GLOB`; may be repeated")
	cmd.Flags().BoolVarP(&patch, "patch", "p", false, "choose hunks, as in git add -p")
	cmd.Flags().BoolVar(&wanted.Conflicts, "conflicts", false, "write conflict markers instead of refusing")
	cmd.Flags().BoolVar(&undo, "undo", false, "revert the apply of RUN, or the latest apply in this checkout")
	return cmd
}

// withProgramPath spells out the path in a devtask command, unless the name alone
// finds this very program.
func withProgramPath(command string) string {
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
	e, err := in.open(cmd, anyConfig)
	if err != nil {
		return err
	}
	var run record.Run
	if len(args) > 0 {
		if run, err = e.Find(args[0]); err != nil {
			return err
		}
	}
	done, err := apply.Undo(cmd.Context(), e.Project, run.ID)
	if err != nil {
		return err
	}
	return printReport(in, done, plain.Undone(done))
}

// askToApply returns what the user has agreed to. Only a person at a terminal can accept work that did not pass.
func (in *invocation) askToApply(
	ctx context.Context, e *task.Engine, run record.Run, wanted apply.Selection, patch, yes bool,
) (apply.Selection, error) {
	wanted.AcceptFailed = !yes && isTerminal(in.Stdin)
	run, files, err := e.CheckApply(ctx, run.ID, wanted)
	if err != nil {
		return wanted, err
	}
	wanted.ChecksFirst = e.ChecksFirst(ctx, run, wanted)
	label, question := apply.Label, plain.ApplySelectedQuestion(run, wanted, files)
	wanted.AcceptFailed = wanted.AcceptFailed && !run.Passed() && !wanted.ChecksFirst &&
		!wanted.BreaksGlass()
	if wanted.AcceptFailed {
		label, question = apply.FailedLabel, plain.NotPassed(run, e.Checks(ctx, run.ID))+"\n"+question
	}
	if !patch || wanted.AcceptFailed {
		err = in.confirm(ctx, label, question)
	}
	if err == nil && patch {
		return in.pick(ctx, e, run, wanted, files)
	}
	return wanted, err
}

func (in *invocation) confirm(ctx context.Context, label, question string) error {
	if !isTerminal(in.Stdin) {
		const noTerminal = "%s, and there is no terminal to ask on, so nothing was applied. To confirm, add --yes"
		return record.CodeRefused.Errorf(noTerminal, label)
	}
	heading := in.err.Bold(label + ".")
	typed, err := in.ask(ctx, fmt.Sprintf("%s\n%s\nGo ahead? [y/N] ", heading, question))
	if err == nil && !strings.EqualFold(typed, "y") && !strings.EqualFold(typed, "yes") {
		return record.CodeRefused.Errorf("nothing was applied")
	}
	return err
}

// ask reads one line from the terminal.
func (in *invocation) ask(ctx context.Context, question string) (string, error) {
	_, _ = fmt.Fprint(in.Stderr, question)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in.Stdin).ReadString('\n')
		typed <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case line := <-typed:
		return line, nil
	}
}
