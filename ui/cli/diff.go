package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"devtask/internal/git"
	"devtask/task"
	"devtask/task/diff"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/ui/plain"
)

func (in *invocation) diffCommand() *cobra.Command {
	var stat bool
	diff := in.withRun(history.HasDiff, func(cmd *cobra.Command, e *task.Engine, run record.Run) error {
		if args := cmd.Flags().Args(); len(args) == 2 {
			return in.diffTwo(cmd.Context(), e, run, args[1], stat)
		}
		return in.diffOne(cmd.Context(), e, run, stat)
	})
	cmd := &cobra.Command{
		Use:   "diff [RUN [RUN]] [--stat]",
		Short: "Show what a run changed",
		Long: `Show what a run changed, or has changed so far. Piped or redirected, the output
is a patch for git apply. With two runs, compare their results.`,
		Example: "  devtask diff --stat\n  devtask diff k3f9a2 > change.patch\n  devtask diff k3f9a2 m81xq4",
		Args:    argCount(0, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			return in.completeRuns(cmd, args[min(len(args), 1):], typed)
		},
		RunE: diff,
	}
	cmd.Flags().BoolVar(&stat, "stat", false, "print one line for each changed file")
	return cmd
}

// diffReport is what diff --json prints. To is the second of two runs.
type diffReport struct {
	Version int         `json:"version"`
	Run     record.ID   `json:"run"`
	To      record.ID   `json:"to,omitempty"`
	Files   []diff.File `json:"files"`
	Notices []string    `json:"notices,omitempty"`
}

func (in *invocation) diffOne(ctx context.Context, e *task.Engine, run record.Run, stat bool) error {
	if in.json {
		files, err := e.Files(ctx, run.ID)
		if err != nil {
			return err
		}
		return printJSON(in.Stdout, diffReport{Version: record.Version, Run: run.ID, Files: files})
	}
	w, format, finish := in.diffOutput(stat)
	changed, err := e.Diff(ctx, run.ID, w, format)
	finish()
	switch isLive := run.Status == record.Running; {
	case err != nil:
	case isLive && changed:
		in.note(fmt.Sprintf("Run %s was still going, so this may not be its result.", run.ID))
	case isLive:
		in.note(fmt.Sprintf("Run %s of %s has changed nothing so far.", run.ID, run.Task))
	case !changed:
		in.note(fmt.Sprintf("Run %s of %s saved no changes.", run.ID, run.Task))
	}
	return err
}

func (in *invocation) diffTwo(ctx context.Context, e *task.Engine, from record.Run, other string, stat bool) error {
	to, err := e.Find(other)
	if err != nil {
		return err
	}
	report := diffReport{Version: record.Version, Run: from.ID, To: to.ID}
	w, format, finish := io.Discard, git.Stat, func() {}
	if !in.json {
		w, format, finish = in.diffOutput(stat)
	}
	report.Files, report.Notices, err = e.DiffBetween(ctx, from.ID, to.ID, w, format)
	finish()
	if err != nil {
		return err
	}
	if in.json {
		return printJSON(in.Stdout, report)
	}
	for _, notice := range report.Notices {
		in.note(notice)
	}
	if len(report.Files) == 0 {
		in.note(fmt.Sprintf("The results of runs %s and %s are the same.", from.ID, to.ID))
	}
	return nil
}

func (in *invocation) diffOutput(stat bool) (w io.Writer, format git.DiffFormat, finish func()) {
	w, format, finish = in.Stdout, git.Patch, func() {}
	if isTerminal(in.Stdout) {
		format = git.Readable
		w, finish = in.colouredDiff()
	}
	if stat {
		format = git.Stat
	}
	return w, format, finish
}

func (in *invocation) colouredDiff() (w io.Writer, finish func()) {
	r, pipe := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		out := bufio.NewWriter(in.Stdout)
		lines := bufio.NewReaderSize(r, 64<<10)
		for {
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
