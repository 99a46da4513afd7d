package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"devtask/internal/text"
	"devtask/task"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/ui/plain"
	"devtask/ui/theme"
)

// shownRun is a record with what is not stored in it, since it changes with other runs and with the user's branch.
type shownRun struct {
	record.Run
	Checks []record.CheckResult `json:"checks,omitempty"`
	// Conflicts are the files in which it would not merge into HEAD. Only show looks for them.
	Conflicts []string `json:"conflicts,omitempty"`
}

func (in *invocation) runsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "runs",
		Short:   "List the runs, newest first",
		Example: "  devtask runs\n  devtask runs --json | jq -r .result.branch",
		Args:    argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.open(cmd, anyConfig)
			if err != nil {
				return err
			}
			runs, problems := e.Runs()
			for _, problem := range problems {
				in.note(problem)
			}
			if len(runs) == 0 {
				in.note("There are no runs yet. To see the tasks: devtask list")
				return nil
			}
			checks := e.ChecksByRun(cmd.Context(), runs)
			if !in.json {
				return printLines(in.Stdout, in.runsTable(runs, checks)...)
			}
			for _, s := range runs {
				if run, loadErr := e.Load(s.ID); loadErr == nil {
					err = cmp.Or(err, printJSON(in.Stdout, shownRun{Run: run, Checks: checks[s.ID]}))
				}
			}
			return err
		},
	}
}

// runsTable fits a terminal. Into a pipe it is whole, since scripts read it.
func (in *invocation) runsTable(runs []history.Summary, checks map[record.ID][]record.CheckResult) []string {
	rows := runRows(in.out, runs)
	const title, started, took, base, result, marks = 1, 3, 4, 5, 6, 7
	least := map[int]int{title: 16, base: 11, result: 20}
	for i, run := range runs {
		if cell := plain.CheckMarks(in.out, checks[run.ID]); cell != "" {
			rows[0] = append(rows[0][:marks], in.out.Dim("CHECKS"))
			rows[i+1] = append(rows[i+1], cell)
			least[marks] = 16
		}
	}
	room, _, err := term.GetSize(in.Stdout.Fd())
	if err != nil || room == 0 {
		return table(rows)
	}
	return tableWithin(rows, room, shrinkRules{least: least, dropped: []int{base, took, started}})
}

func runRows(t theme.Theme, runs []history.Summary) [][]string {
	var header []string
	for _, name := range []string{"RUN", "TASK", "STATUS", "STARTED", "TOOK", "BASE", "RESULT"} {
		header = append(header, t.Dim(name))
	}
	rows := [][]string{header}
	for _, s := range runs {
		status := t.Mark(s.Status) + " " + statusWord(s)
		if s.IsSavedEdit() {
			status = t.EditMark() + " saved"
		}
		rows = append(rows, []string{
			string(s.ID),
			shortTitle(s),
			status,
			text.Ago(time.Since(s.StartedAt)),
			plain.Took(s.Status, s.StartedAt, s.Duration),
			text.Safe(s.Place()),
			plain.Outcome(s.Result, s.HasResult),
		})
	}
	return rows
}

func shortTitle(s history.Summary) string {
	const room = 48
	return ansi.Truncate(s.Title(), max(room, ansi.StringWidth(s.Task)), "…")
}

func statusWord(s history.Summary) string {
	if s.Status == record.Running && s.Waiting {
		return "waiting"
	}
	return string(s.Status)
}

func (in *invocation) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show [RUN]",
		Short:             "Show a run's status, result and stages",
		Long:              "Show a run's status, result and stages. The default is this checkout's latest run.",
		Example:           "  devtask show\n  devtask show k3f --json",
		Args:              argCount(0, 1),
		ValidArgsFunction: in.completeRuns,
		RunE: in.withRun(history.AnyRun, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
			shown := withChecksAndConflicts(cmd.Context(), e, run)
			lines := append(plain.Record(in.out, run), "")
			checks := plain.CheckLines(in.out, shown.Checks)
			conflicts := plain.ConflictLines(in.out, run, shown.Conflicts)
			if len(checks)+len(conflicts) > 0 {
				lines = slices.Concat(lines, checks, conflicts, []string{""})
			}
			for _, s := range run.AllStages() {
				command := in.out.Dim(text.Safe(text.FirstLine(s.Command)))
				lines = append(lines, "  "+plain.StageLine(in.out, s.Name, s), "      "+command)
			}
			started := run.StartedAt.Local().Format(time.DateTime)
			footer := fmt.Sprintf("  Run %s started %s. Its folder is %s", ofTask(run), started, text.Safe(run.Dir))
			lines = append(lines, "", footer)
			if run.Status == record.Running && run.Path != "" {
				lines = append(lines, "  Its worktree is "+text.Safe(strings.TrimPrefix(run.Runner+":"+run.Path, ":")))
			}
			return printReport(in, shown, lines)
		}),
	}
}

// withChecksAndConflicts leaves out what cannot be read in time, since the record is of use without it.
func withChecksAndConflicts(ctx context.Context, e *task.Engine, run record.Run) shownRun {
	const patience = 10 * time.Second
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	shown := shownRun{Run: run, Checks: e.Checks(ctx, run.ID)}
	isOpen := run.HasChanges() && !run.IsDiscarded() && !run.Result.Applied && !run.Is(record.KindVerify)
	if isOpen || run.Status == record.Running && run.Isolated && run.Repeatable() {
		shown.Conflicts, _ = e.Conflicts(ctx, run.ID)
	}
	return shown
}

// ofTask is a run's id, with its task if a name has taken that one's place in the verdict.
func ofTask(run record.Run) string {
	if run.Called() != run.Name {
		return string(run.ID)
	}
	return string(run.ID) + " of " + text.Safe(run.Task)
}
