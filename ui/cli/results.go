package cli

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"devtask/config/settings"
	"devtask/task"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/ui/plain"
)

func (in *invocation) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Continue a run after its last stage that passed",
		Long: `Continue a run that did not pass, as a new run on the same base. Stages that
passed are skipped. A stage that did not finish starts over, without the changes
it had made. An interactive run keeps all its changes.`,
		Example:           "  devtask resume\n  devtask resume k3f9a2 --timeout 2h",
		Args:              argCount(0, 1),
		ValidArgsFunction: in.completeRuns,
		RunE: in.withRun(history.CanBeResumed, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
			job, err := e.PlanResume(cmd.Context(), run.ID)
			if err != nil {
				return err
			}
			return in.runJobs(cmd.Context(), e, job)
		}),
	}
	in.settingFlags(cmd, settings.Resume)
	return cmd
}

func (in *invocation) retryCommand() *cobra.Command {
	var only []string
	cmd := &cobra.Command{
		Use:   "retry [RUN] [--only GLOB]...",
		Short: "Run a task again from the start",
		Long: `Run a run's task again in a fresh worktree, with the same arguments. With --only,
the run is halted if the task changes other paths. The task can read the globs
from $DEVTASK_SCOPE.`,
		Example:           "  devtask retry\n  devtask retry k3f9a2 --only 'src/api/**'",
		Args:              argCount(0, 1),
		ValidArgsFunction: in.completeRuns,
		RunE: in.withRun(history.CanBeRetried, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
			job, err := e.PlanRetry(cmd.Context(), run.ID, only)
			if err != nil {
				return err
			}
			return in.runJobs(cmd.Context(), e, job)
		}),
	}
	cmd.Flags().StringArrayVar(&only, "only", nil, "let the task change only paths that match `GLOB`; may be repeated")
	in.settingFlags(cmd, settings.Retry)
	return cmd
}

func (in *invocation) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [RUN] [-- CMD...]",
		Short: "Open a shell, or run a command, in a worktree of a result",
		Long: `Open a shell, or run a command, in a worktree that has a run's result. Changes
made there are saved as a new result, which counts as passed only if that run
did. For a run in progress, the shell opens in that run's own worktree.`,
		Example:           "  devtask inspect\n  devtask inspect k3f9a2 -- go test ./...",
		ValidArgsFunction: in.completeRuns,
		Args: func(cmd *cobra.Command, args []string) error {
			own, _ := splitAtDash(cmd, args)
			return argCount(0, 1)(cmd, own)
		},
		RunE: in.withRun(history.CanBeInspected, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
			_, argv := splitAtDash(cmd, cmd.Flags().Args())
			if run.Status == record.Running {
				return in.inspectLive(cmd.Context(), e, run, argv)
			}
			job, err := e.PlanInspect(cmd.Context(), run.ID, argv)
			if err != nil {
				return err
			}
			return in.inLines(cmd.Context(), e, e.CallOf(job))
		}),
		Annotations: map[string]string{noDryRun: "runs"},
	}
	in.settingFlags(cmd, settings.Inspect)
	return cmd
}

func (in *invocation) discardCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "discard RUN...",
		Short:             "Delete a run's result, and print how to restore it",
		Example:           "  devtask discard k3f9a2",
		Args:              argCount(1, math.MaxInt),
		ValidArgsFunction: in.completeRuns,
		Annotations:       map[string]string{noDryRun: "refs"},
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := in.open(cmd, anyConfig)
			if err != nil {
				return err
			}
			ids, err := findEach(args, func(name string) (record.ID, error) {
				run, findErr := e.Find(name)
				return run.ID, findErr
			})
			if err != nil {
				return err
			}
			for _, id := range ids {
				done, discardErr := e.Discard(cmd.Context(), id)
				if discardErr != nil {
					return discardErr
				}
				err = cmp.Or(err, printReport(in, done, plain.Discarded(done)))
			}
			return err
		},
	}
}
