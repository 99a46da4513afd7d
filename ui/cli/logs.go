package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"devtask/internal/pathswap"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/ui/logview"
)

const followInterval = 50 * time.Millisecond

func (in *invocation) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:               "logs [RUN] [STAGE] [--follow]",
		Short:             "Print a run's output",
		Long:              "Print the output of a run, or of one stage. The default is the latest run.",
		Example:           "  devtask logs\n  devtask logs k3f9a2 build\n  devtask logs --follow",
		Args:              argCount(0, 2),
		ValidArgsFunction: in.completeLogs,
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := in.open(cmd, anyConfig)
			if err != nil {
				return err
			}
			// A single word is a stage of the latest run, if that has one of this name.
			var run record.Run
			if len(args) < 2 {
				run, err = in.latest(cmd, e, history.AnyRun)
			}
			if len(args) == 1 && slices.Contains(stageNames(run), args[0]) {
				args = []string{string(run.ID), args[0]}
			} else if len(args) > 0 {
				run, err = e.Find(args[0])
			}
			if err != nil {
				return err
			}
			only := first(args[min(1, len(args)):])
			if names := stageNames(run); only != "" && !slices.Contains(names, only) {
				return record.CodeUsage.Errorf("run %s has no stage %q.%s Its stages are %s",
					run.ID, only, text.Suggest(only, names), text.List(names))
			}
			return in.printLogs(cmd.Context(), e, run, only, follow)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the run ends")
	return cmd
}

func stageNames(run record.Run) []string {
	var names []string
	for _, s := range run.AllStages() {
		names = append(names, s.Name)
	}
	return names
}

// openLog is a stage's log, as far as it has been printed.
type openLog struct {
	follower *stage.Follower
	joiner   text.Joiner
	// swapped shows the worktree's path as the checkout's.
	swapped *pathswap.Writer
}

func (in *invocation) printLogs(ctx context.Context, e *task.Engine, run record.Run, only string, follow bool) error {
	var err error
	logs := map[string]*openLog{}
	defer func() {
		for _, log := range logs {
			log.follower.Close()
		}
	}()
	out := &logWriter{in: in, to: in.Stdout, run: run.ID, headings: only == "" && len(run.AllStages()) > 1}
	onScreen := isTerminal(in.Stdout)
	if onScreen {
		out.to = logview.NewFilter(in.Stdout, in.out.Colour)
	}
	for {
		waiting := false
		for _, s := range run.AllStages() {
			if only != "" && s.Name != only {
				continue
			}
			waiting = waiting || s.Service || s.Status == record.Pending || s.Status == record.Running
			if s.Log == "" {
				continue
			}
			log := logs[s.Log]
			if log == nil {
				log = &openLog{follower: stage.Follow(s.Log), swapped: pathswap.New(s.Worktree, s.Checkout).Writer(out)}
				logs[s.Log] = log
			}
			out.stage, out.joiner = s.Name, &log.joiner
			var to io.Writer = out
			if onScreen && !in.json {
				to = log.swapped
			}
			if err = log.follower.CopyTo(to, 0); err != nil {
				return err
			}
			if !follow || run.Status != record.Running || s.Status != record.Running && !s.Service {
				if err = errors.Join(log.swapped.Flush(), out.print(out.joiner.Rest())); err != nil {
					return err
				}
			}
		}
		if !follow || run.Status != record.Running || only != "" && !waiting {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(followInterval):
		}
		if run, err = e.Load(run.ID); err != nil {
			return err
		}
	}
}

// logWriter prints a stage's output, with a heading on stderr when the stage changes.
type logWriter struct {
	in          *invocation
	to          io.Writer
	run         record.ID
	headings    bool
	stage, last string
	// joiner is that of the stage: a log is read in pieces that may end anywhere.
	joiner *text.Joiner
}

func (w *logWriter) Write(data []byte) (int, error) { return len(data), w.print(w.joiner.Next(data)) }

func (w *logWriter) print(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if w.in.json {
		return printJSON(w.in.Stdout, struct {
			Version int       `json:"version"`
			Run     record.ID `json:"run"`
			Stage   string    `json:"stage"`
			Text    string    `json:"text"`
		}{record.Version, w.run, w.stage, string(data)})
	}
	if w.headings && w.stage != w.last {
		w.last = w.stage
		_ = printLines(w.in.Stderr, w.in.err.Accent("── "+text.Safe(w.stage)))
	}
	_, err := w.to.Write(data)
	return err
}
