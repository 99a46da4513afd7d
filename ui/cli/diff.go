package cli

import (
	"bufio"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"devtask/internal/git"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/plain"
)

func (in *invocation) diffCommand() *cobra.Command {
	var stat bool
	cmd := &cobra.Command{
		Use:               "diff [RUN] [--stat]",
		Short:             "Show what a run changed",
		Long:              "Show what a run changed. Into a pipe or a file, it is a patch for git apply.",
		Example:           "  devtask diff --stat\n  devtask diff k3f9a2 > change.patch",
		Args:              takes(0, 1),
		ValidArgsFunction: in.completeRuns,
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
			format := git.Patch
			w, finish := io.Writer(in.Stdout), func() {}
			if isTerminal(in.Stdout) {
				format = git.Readable
				w, finish = in.colouredDiff()
			}
			if stat {
				format = git.Stat
			}
			changed, err := e.Diff(cmd.Context(), run.ID, w, format)
			finish()
			if err == nil && !changed {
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
