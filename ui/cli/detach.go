package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"devtask/internal/text"
	"devtask/task"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/ui/plain"
)

func (in *invocation) detachFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&in.detach, "detach", "d", false, "run in the background, and print the run's id")
}

// detachJobs prints the ids alone on stdout, for a script to keep.
func (in *invocation) detachJobs(ctx context.Context, e *task.Engine, jobs []plan.Planned) error {
	how := task.Detaching{Note: in.note}
	how.Columns, how.Rows, _ = term.GetSize(in.Stderr.Fd()) // without a terminal, the usual size
	runs, err := e.Detach(ctx, jobs, how)
	var over []record.Run
	for _, run := range runs {
		if in.json || run.Status == record.Running || run.Dir != "" && run.Base != nil {
			err = cmp.Or(err, printReport(in, run, []string{string(run.ID)}))
		}
		if run.Status != record.Running {
			over = append(over, run)
			_ = printLines(in.Stderr, plain.Verdict(in.err, run, true)...)
			continue
		}
		for _, message := range slices.Concat(run.Notices, run.Warnings) {
			in.note(message)
		}
		if !in.json && len(runs) <= maxAnnounced {
			_ = printLines(in.Stderr,
				strings.TrimSpace(in.err.Accent("▸ ")+in.err.Bold(text.Safe(run.Title()))+" "+plain.Where(run)),
				in.err.Dim("  "+plain.Command(e, "attach", run.ID)+" · "+plain.Command(e, "stop", run.ID)))
		}
	}
	in.exit = record.Overall(over)
	return err
}

// maxAnnounced bounds the detached runs that each get two lines beside their id.
const maxAnnounced = 10
