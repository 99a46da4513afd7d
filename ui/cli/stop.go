package cli

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"devtask/task"
	"devtask/task/live"
	"devtask/task/record"
	"devtask/ui/plain"
)

func (in *invocation) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop RUN...",
		Short: "Stop runs, and save what they have done",
		Long: `Stop runs, wherever they were started, as Ctrl-C would. It returns once their
work is saved. Ctrl-C while it waits kills the tasks at once, and still saves.`,
		Example:           "  devtask stop k3f9a2",
		Args:              argCount(1, math.MaxInt),
		Annotations:       map[string]string{noDryRun: "runs"},
		ValidArgsFunction: in.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := in.open(cmd, anyConfig)
			if err != nil {
				return err
			}
			ids, err := findEach(args, func(arg string) (record.ID, error) { return live.Find(e.Project, arg) })
			if err != nil {
				return err
			}
			return in.stop(cmd.Context(), e, ids)
		},
	}
}

func (in *invocation) stop(ctx context.Context, e *task.Engine, ids []record.ID) error {
	runs, errs := make([]record.Run, len(ids)), make([]error, len(ids))
	var stopping sync.WaitGroup
	for i, id := range ids {
		stopping.Go(func() { runs[i], errs[i] = live.Stop(in.signals.Hurry, e.Project, id, ctx.Done()) })
	}
	const noticeable = time.Second
	slow := time.AfterFunc(noticeable, func() {
		in.note("Waiting for the task to end, and for its save. Ctrl-C kills it at once, and still saves.")
	})
	stopping.Wait()
	slow.Stop()
	for i, run := range runs {
		if errs[i] != nil {
			continue
		}
		errs[i] = printReport(in, run, plain.Verdict(in.out, run, true))
		if run.Worktree != "" {
			in.exit = record.ExitNotSaved
		}
	}
	return cmp.Or(errs...)
}
