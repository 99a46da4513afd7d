package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"devtask/config/settings"
	"devtask/internal/proc"
	"devtask/task"
	"devtask/task/history"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/ui/plain"
)

func (in *invocation) verifyCommand() *cobra.Command {
	var patch string
	cmd := &cobra.Command{
		Use:   "verify [RUN | REV | --patch FILE]",
		Short: "Run the checks that a change requires",
		Long: `Run the checks that the verify section of devtask.yaml requires for the changed
paths. Name a run, a revision or a patch file; the default is your own work.`,
		Example:           "  devtask verify\n  devtask verify k3f9a2\n  devtask verify --patch fix.patch --dry-run",
		Args:              argCount(0, 1),
		ValidArgsFunction: in.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			named, patched := len(args) > 0, cmd.Flags().Changed("patch")
			if named && patched || named && args[0] == "" || patched && patch == "" {
				return usageError(cmd)
			}
			e, err := in.open(cmd, validConfig)
			if err != nil {
				return err
			}
			job, err := e.PlanVerify(cmd.Context(), task.Candidate{Name: first(args), Patch: patch})
			if err != nil {
				return err
			}
			return in.runJobs(cmd.Context(), e, job)
		},
	}
	cmd.Flags().StringVar(&patch, "patch", "", "apply the patch `FILE` to the base, and verify that")
	in.settingFlags(cmd, settings.Verify)
	return cmd
}

func (in *invocation) promoteCommand() *cobra.Command {
	var includeUnpushed bool
	cmd := &cobra.Command{
		Use:   "promote [RUN] [--include-unpushed]",
		Short: "Push a verified result, and open a pull request",
		Long: `Verify a run's result on top of the target branch. If it passes, push the
result's commit and open a pull request with gh. No flag skips the checks. It is
safe to repeat.`,
		Example:           "  devtask promote\n  devtask promote k3f9a2",
		Args:              argCount(0, 1),
		ValidArgsFunction: in.completeRuns,
		Annotations:       map[string]string{noDryRun: "the remote", needsCertainRun: "true"},
		RunE: in.withRun(history.HasResult, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
			var displayErr error
			done, err := e.Promote(cmd.Context(), run.ID, includeUnpushed, borrowTerminal,
				func(job plan.Planned) {
					displayErr = in.display(cmd.Context(), e, e.CallOf(job))
				})
			if interrupt, ok := errors.AsType[proc.Interrupt](err); ok {
				in.signals.Stop(interrupt) // git had the terminal, so it alone got the signal
			}
			if in.exit > record.ExitSignal {
				return nil // Ctrl-C as a key, which the verdict has reported
			}
			err = cmp.Or(err, displayErr)
			if err != nil {
				return err
			}
			in.json = in.json || e.Settings().Events
			return printReport(in, done, plain.Promoted(done))
		}),
	}
	cmd.Flags().BoolVar(&includeUnpushed, "include-unpushed", false,
		"also push your unpushed commits that the result is based on")
	in.settingFlags(cmd, settings.Promote)
	return cmd
}

// borrowTerminal is the terminal that git would prompt on, whatever is redirected.
// A job in the background has none, since a prompt would stop it.
func borrowTerminal() (terminal stage.Terminal, giveBack func()) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return stage.Terminal{}, func() {}
	}
	return stage.Terminal{Stdin: tty, Keyboard: proc.InForeground(tty)}, func() { _ = tty.Close() }
}
