package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"devtask/task"
	"devtask/task/live"
	"devtask/task/record"
	"devtask/ui"
	"devtask/ui/plain"
)

func (in *invocation) attachCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "attach [RUN]",
		Short: "Show a run in progress, and send it input",
		Long: `Show a run that is in progress, wherever it was started, and send it your input.
The run continues when you leave. Without RUN, attach to the newest run that is
waiting for input, or else to the newest that is running.`,
		Example:           "  devtask attach\n  devtask attach k3f9a2\n  echo yes | devtask attach k3f9a2",
		Args:              argCount(0, 1),
		ValidArgsFunction: in.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := in.open(cmd, anyConfig)
			if err != nil {
				return err
			}
			var id record.ID
			if len(args) > 0 {
				id, err = live.Find(e.Project, args[0])
			} else {
				id, err = live.Latest(e.Project)
			}
			if err != nil {
				return err
			}
			feed, err := live.Attach(cmd.Context(), e.Project, id)
			if err != nil {
				return err
			}
			defer feed.Close()
			return in.attach(cmd.Context(), e, feed)
		},
	}
}

func (in *invocation) attach(ctx context.Context, e *task.Engine, feed *live.Feed) (err error) {
	isLive := feed.State().Status == record.Running
	onScreen := isLive && in.fullScreen(e)
	if onScreen {
		options := in.screenOptions(e)
		options.Attached = feed
		err = ui.Run(ctx, options).Err
	} else if isLive {
		err = in.attachInLines(ctx, e, feed)
	}
	run := feed.State().Run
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
func (in *invocation) attachInLines(ctx context.Context, e *task.Engine, feed *live.Feed) error {
	lines := make(chan []byte)
	go in.readLines(lines)
	var printing sync.WaitGroup
	var printErr error
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	printLogs := sync.OnceFunc(func() {
		printing.Go(func() {
			if printErr = in.printLogs(ctx, e, feed.State().Run, "", true); printErr != nil {
				stop()
			}
		})
	})
	for {
		run := feed.State()
		if run.Dir != "" && !in.json { // else it still waits for its turn
			printLogs()
		}
		name, input := stageForInput(run), lines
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
			if lines != nil && feed.State().Progress == live.InputDropped {
				in.note(live.InputDropped + " The rest of stdin was not sent.")
				lines = nil
			}
		case <-feed.Done():
			if feed.State().Dir != "" && !in.json {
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

// stageForInput is the stage that waits for an answer, or else the first that takes keys.
func stageForInput(run live.State) (name string) {
	for _, s := range slices.Backward(run.AllStages()) {
		if run.Screen(s.Name) != nil && (s.Waiting || !run.Waiting) {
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
