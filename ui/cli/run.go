package cli

import (
	"context"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"devtask/config"
	"devtask/config/settings"
	"devtask/task"
	"devtask/task/history"
	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/ui/plain"
)

func (in *invocation) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run TASK... [NAME=VALUE...] [-- ARG...]",
		Short: "Run tasks in a worktree",
		Long: `Run tasks in order, and stop at the first that fails. On your uncommitted work
they share one worktree; on a commit each has its own. With --parallel they run
side by side. You can omit "run", unless a task has the name of a command.`,
		Example:           "  devtask run fmt\n  devtask run test --each main..HEAD\n  devtask run test --watch",
		Args:              argCount(1, math.MaxInt),
		RunE:              in.runTasks,
		ValidArgsFunction: in.completeTasks,
	}
	in.settingFlags(cmd, settings.Run)
	return cmd
}

func (in *invocation) runTasks(cmd *cobra.Command, all []string) error {
	names, args := splitAtDash(cmd, all)
	if len(names) == 0 && len(all) > 0 {
		return record.CodeUsage.Errorf("name a task before --. To run a command: devtask exec -- CMD")
	}
	e, err := in.open(cmd, validConfig)
	switch {
	case err != nil:
		return err
	case len(names) > 0:
		return in.launch(cmd.Context(), e, func(ctx context.Context, e *task.Engine) ([]plan.Planned, error) {
			return e.Plan(ctx, names, args)
		})
	case in.detach:
		return record.CodeUsage.Errorf("name the task to detach, as in: devtask -d TASK")
	case in.fullScreen(e) && !e.Settings().DryRun && (len(e.Config.Tasks) > 0 || hasLiveRun(e)):
		return in.onScreen(cmd.Context(), e, nil)
	default:
		return in.list(e)
	}
}

func hasLiveRun(e *task.Engine) bool {
	runs, _ := e.Runs()
	return slices.ContainsFunc(runs, func(s history.Summary) bool { return s.Status == record.Running })
}

func (in *invocation) execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec -- CMD [ARG...]",
		Short: "Run one command as a task, with no shell",
		Long: `Run one command as a task named exec. It needs no config and uses no shell. It
starts in the worktree's copy of the current folder.`,
		Example:           "  devtask exec -- go mod tidy\n  devtask exec --from work -- sh -c 'make && make test'",
		Args:              argCount(1, math.MaxInt),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, argv []string) error {
			e, err := in.open(cmd, validConfig)
			if err != nil {
				return err
			}
			return in.launch(cmd.Context(), e, func(ctx context.Context, e *task.Engine) ([]plan.Planned, error) {
				return e.PlanExec(ctx, argv)
			})
		},
	}
	cmd.Flags().SetInterspersed(false)
	in.settingFlags(cmd, settings.Run)
	return cmd
}

func (in *invocation) launch(ctx context.Context, e *task.Engine, plan task.Planner) error {
	jobs, err := plan(ctx, e)
	if err != nil {
		return err
	}
	switch settings := e.Settings(); {
	case !settings.Watch:
		return in.runJobs(ctx, e, jobs...)
	case settings.DryRun:
		e = &task.Engine{Project: e.WithFrom(config.FromWork)}
		if jobs, err = plan(ctx, e); err != nil {
			return err
		}
		return in.preview(ctx, e, jobs)
	case in.detach:
		return record.CodeUsage.Errorf(
			"--watch makes a new run at each save, so it cannot be detached; drop one of the two")
	}
	watch := func(ctx context.Context, console run.Console, control *live.Control) ([]record.Run, error) {
		runs, watchErr := e.Watch(ctx, plan, console, control)
		in.watched = watchErr == nil
		return runs, watchErr
	}
	return in.display(ctx, e, watch)
}

func (in *invocation) runJobs(ctx context.Context, e *task.Engine, jobs ...plan.Planned) error {
	switch {
	case e.Settings().DryRun:
		return in.preview(ctx, e, jobs)
	case in.detach:
		return in.detachJobs(ctx, e, jobs)
	case in.fullScreen(e):
		return in.onScreen(ctx, e, e.LeavableCallOf(jobs...))
	default:
		return in.inLines(ctx, e, e.CallOf(jobs...))
	}
}

// preview is a dry run.
func (in *invocation) preview(ctx context.Context, e *task.Engine, jobs []plan.Planned) error {
	jobs, err := e.Preview(ctx, jobs)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		planned := job.Record()
		planned.ID, planned.Status = "", record.Pending
		if err = printReport(in, planned, plain.Plan(in.out, job)); err != nil {
			return err
		}
	}
	return nil
}
