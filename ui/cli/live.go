package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui"
	"devtask/ui/plain"
)

func (in *invocation) detachFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&in.detach, "detach", "d", false, "print the run's id, and let it go on without a terminal")
}

// detachJobs prints the ids alone on stdout, for a script to keep.
func (in *invocation) detachJobs(ctx context.Context, e *task.Engine, jobs []task.Job) error {
	how := task.Detaching{Note: in.note}
	how.Columns, how.Rows, _ = term.GetSize(in.Stderr.Fd()) // without a terminal, the usual size
	if info, err := in.Stdin.Stat(); err == nil {
		how.HasInput = info.Mode().IsRegular() || info.Mode()&fs.ModeNamedPipe != 0
	}
	runs, err := e.Detach(ctx, jobs, how)
	var over []record.Run
	for _, run := range runs {
		if in.json || run.Status == record.Running || run.Dir != "" && run.Base != nil {
			err = cmp.Or(err, answer(in, run, []string{string(run.ID)}))
		}
		if run.Status != record.Running {
			over = append(over, run)
			_ = printLines(in.Stderr, plain.Verdict(in.err, run, true)...)
			continue
		}
		for _, message := range slices.Concat(run.Notices, run.Warnings) {
			in.note(message)
		}
		if !in.json && len(runs) <= mostIntroduced {
			_ = printLines(in.Stderr,
				strings.TrimSpace(in.err.Accent("▸ ")+in.err.Bold(text.Safe(run.Title()))+" "+plain.Where(run)),
				in.err.Dim("  "+plain.Command(e, "attach", run.ID)+" · "+plain.Command(e, "stop", run.ID)))
		}
	}
	in.exit = record.Overall(over)
	return err
}

// mostIntroduced bounds the detached runs that each get two lines beside their id.
const mostIntroduced = 10

func (in *invocation) attachCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "attach [RUN]",
		Short: "Show a live run, and type to it",
		Long: "Show a live run of any terminal, and type to its stage. Leaving lets it go on. The\n" +
			"default is the newest run that waits for an answer, or else is live.",
		Example:           "  devtask attach\n  devtask attach k3f9a2\n  echo yes | devtask attach k3f9a2",
		Args:              takes(0, 1),
		ValidArgsFunction: in.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := in.open(cmd, true)
			if err != nil {
				return err
			}
			id, err := e.FindLive(first(args))
			if err != nil {
				return err
			}
			feed, err := e.Attach(cmd.Context(), id)
			if err != nil {
				return err
			}
			defer feed.Close()
			return in.attach(cmd.Context(), e, feed)
		},
	}
}

func (in *invocation) attach(ctx context.Context, e *task.Engine, feed task.Feed) (err error) {
	isLive := feed.Run().Status == record.Running
	onScreen := isLive && in.fullScreen(e)
	if onScreen {
		options := in.screenOptions(e)
		options.Attached = feed
		err = ui.Run(ctx, options).Err
	} else if isLive {
		err = in.attachInLines(ctx, e, feed)
	}
	run := feed.Run()
	if run.Status == record.Running {
		in.note(fmt.Sprintf("Run %s goes on. To come back: %s", run.ID, plain.Command(e, "attach", run.ID)))
		return cmp.Or(err, context.Cause(ctx))
	}
	in.exit = record.Overall([]record.Run{run})
	if in.json {
		return printJSON(in.Stdout, run)
	}
	in.printVerdicts([]record.Run{run}, onScreen || !isLive)
	return err
}

// attachInLines prints a run's log, and types the lines of stdin to it.
func (in *invocation) attachInLines(ctx context.Context, e *task.Engine, feed task.Feed) error {
	lines := make(chan []byte)
	go in.readLines(lines)
	var printing sync.WaitGroup
	var printErr error
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	printLogs := sync.OnceFunc(func() {
		printing.Go(func() {
			if printErr = in.printLogs(ctx, e, feed.Run(), "", true); printErr != nil {
				stop()
			}
		})
	})
	for {
		run := feed.Run()
		if run.Dir != "" && !in.json { // else it still waits for its turn
			printLogs()
		}
		name, input := stageForInput(feed, run), lines
		if name == "" {
			input = nil
		}
		select {
		case line, more := <-input:
			if !more {
				lines = nil
			} else if !feed.Type(name, line) {
				in.note("The stage does not read as fast as that, so the rest of stdin was not sent.")
				lines = nil
			}
		case <-feed.Changed():
			if lines != nil && feed.Progress() == task.InputDropped {
				in.note(task.InputDropped + " The rest of stdin was not sent.")
				lines = nil
			}
		case <-feed.Done():
			if feed.Run().Dir != "" && !in.json {
				printLogs()
			}
			printing.Wait()
			return printErr
		case <-ctx.Done():
			printing.Wait()
			return printErr
		}
	}
}

// stageForInput is the one that waits, or else the first that takes keys.
func stageForInput(feed task.Feed, run record.Run) (name string) {
	for _, s := range slices.Backward(run.AllStages()) {
		if feed.Screen(s.Name) != nil && (s.Waiting || !run.Waiting) {
			name = s.Name
		}
	}
	return name
}

// readLines ends each line as the Enter key does.
func (in *invocation) readLines(lines chan<- []byte) {
	defer close(lines)
	scanner := bufio.NewScanner(in.Stdin)
	for scanner.Scan() {
		lines <- append(slices.Clone(scanner.Bytes()), '\r')
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		in.note("A line of stdin is over 64 KiB, so that and the rest were not sent.")
	}
}

func (in *invocation) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop RUN...",
		Short: "Stop runs, and save what they have done",
		Long: "Stop runs of any terminal, as Ctrl-C would there. It returns once they are saved and\n" +
			"torn down. Ctrl-C meanwhile ends their grace period.",
		Example:           "  devtask stop k3f9a2",
		Args:              takes(1, math.MaxInt),
		Annotations:       map[string]string{changes: "runs"},
		ValidArgsFunction: in.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := in.open(cmd, true)
			if err != nil {
				return err
			}
			ids := make([]record.ID, len(args))
			for i, arg := range args {
				if arg == "" { // as from a variable that is not set
					return usageError(cmd)
				}
				if ids[i], err = e.FindLive(arg); err != nil {
					return err
				}
			}
			return in.stop(cmd.Context(), e, ids)
		},
	}
}

func (in *invocation) stop(ctx context.Context, e *task.Engine, ids []record.ID) error {
	runs, errs := make([]record.Run, len(ids)), make([]error, len(ids))
	var stopping sync.WaitGroup
	for i, id := range ids {
		stopping.Go(func() { runs[i], errs[i] = e.Stop(in.signals.hurry, id, ctx.Done()) })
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
		errs[i] = answer(in, run, plain.Verdict(in.out, run, true))
		if run.Worktree != "" {
			in.exit = record.ExitNotSaved
		}
	}
	return cmp.Or(errs...)
}
