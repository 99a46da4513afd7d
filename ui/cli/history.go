package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/plain"
)

// table lines up the cells of rows.
func table(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			lines[n] += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

func (in *invocation) runsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "runs", Short: "List the runs, newest first", Example: "  devtask runs\n  devtask runs --json | jq -r .result.branch", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := in.open(cmd, true)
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
			t := in.out
			rows := [][]string{{t.Dim("RUN"), t.Dim("TASK"), t.Dim("STATUS"), t.Dim("STARTED"), t.Dim("TOOK"), t.Dim("BASE"), t.Dim("RESULT")}}
			for _, s := range runs {
				if in.json {
					if run, loadErr := e.Load(s.ID); loadErr == nil {
						err = cmp.Or(err, printJSON(in.Stdout, run))
					}
					continue
				}
				rows = append(rows, []string{
					string(s.ID), text.Safe(s.Task), t.Mark(s.Status) + " " + string(s.Status), text.Ago(time.Since(s.StartedAt)),
					plain.Took(s.Status, s.StartedAt, s.Duration), text.Safe(s.Place()), plain.Outcome(s.Result, s.HasResult),
				})
			}
			if in.json {
				return err
			}
			return printLines(in.Stdout, table(rows)...)
		},
	}
}

// withRun opens the engine and finds the run that a command's first argument names.
func (in *invocation) withRun(find func(*task.Engine, string) (record.Run, error), do func(*cobra.Command, *task.Engine, record.Run) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		e, err := in.open(cmd, true)
		if err != nil {
			return err
		}
		own, _ := splitAtDash(cmd, args)
		run, err := find(e, first(own))
		if err != nil {
			return err
		}
		return do(cmd, e, run)
	}
}

func (in *invocation) showCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show [RUN]", Short: "Show a run's record", Long: "Show a run's record. RUN is an id or its start; the default is the latest run.",
		Example: "  devtask show\n  devtask show k3f --json", Args: takes(0, 1), ValidArgsFunction: in.completeRuns,
		RunE: in.withRun((*task.Engine).Find, func(_ *cobra.Command, _ *task.Engine, run record.Run) error {
			lines := append(plain.Verdict(in.out, run, true), "")
			for _, s := range run.AllStages() {
				lines = append(lines, "  "+plain.StageLine(in.out, s.Name, s), "      "+in.out.Dim(text.Safe(text.FirstLine(s.Command))))
			}
			return answer(in, run, append(lines, "", fmt.Sprintf("  Run %s started %s. Its folder is %s",
				run.ID, run.StartedAt.Local().Format(time.DateTime), text.Safe(run.Dir))))
		}),
	}
}

func (in *invocation) diffCommand() *cobra.Command {
	var stat bool
	cmd := &cobra.Command{
		Use: "diff [RUN] [--stat]", Short: "Show what a run changed",
		Long:    "Show what a run changed. Into a pipe or a file, it is a patch for git apply.",
		Example: "  devtask diff --stat\n  devtask diff k3f9a2 > change.patch", Args: takes(0, 1), ValidArgsFunction: in.completeRuns,
		RunE: in.withRun((*task.Engine).FindResult, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
			if in.json {
				files, err := e.Files(cmd.Context(), run.ID)
				if err != nil {
					return err
				}
				return printJSON(in.Stdout, struct {
					Version int                `json:"version"`
					Run     record.ID          `json:"run"`
					Files   []task.ChangedFile `json:"files"`
				}{record.Version, run.ID, files})
			}
			format, w, finish := git.Patch, io.Writer(in.Stdout), func() {}
			if isTerminal(in.Stdout) {
				format = git.Readable
				w, finish = in.colouredDiff()
			}
			if stat {
				format = git.Stat
			}
			changed, err := e.Diff(cmd.Context(), run.ID, w, format)
			if finish(); err == nil && !changed {
				in.note(fmt.Sprintf("Run %s of %s saved no changes.", run.ID, run.Task))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&stat, "stat", false, "one line for each file")
	return cmd
}

func (in *invocation) colouredDiff() (w io.Writer, finish func()) {
	r, pipe := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		out := bufio.NewWriter(in.Stdout)
		for lines := bufio.NewReaderSize(r, 64<<10); ; {
			line, _, err := lines.ReadLine()
			if err != nil {
				_ = out.Flush()
				return
			}
			_, _ = out.WriteString(plain.DiffLine(in.out, string(line)) + "\n")
		}
	}()
	return pipe, func() {
		_ = pipe.Close()
		<-done
	}
}
