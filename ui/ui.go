// Package ui is devtask's full-screen interface. It lays out the models of its subpackages,
// feeds them the board's state, and turns their intents into the engine calls that the command
// line makes too.
package ui

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/term"

	"devtask/internal/proc"
	"devtask/task"
	"devtask/task/live"
	"devtask/task/record"
	_ "devtask/ui/background" // its init must come before Bubble Tea's
	"devtask/ui/theme"
)

// Options say what the interface works with.
type Options struct {
	Engine        *task.Engine
	Procs         *proc.Runner
	Env           proc.Env
	Theme         theme.Theme
	Stdin, Stdout *os.File
	// Hurry ends when grace periods are to be cut short.
	Hurry context.Context //nolint:containedctx // a second signal, beside the first
	// Call is run at once, and the interface closes when it is over. With none,
	// the dashboard opens.
	Call task.Call
	// Attached, if set, is the one run to show. The interface closes when that is over.
	Attached *live.Feed
}

// Outcome is what happened while the interface was open.
type Outcome struct {
	// Calls are the runs of each call, in the order in which the calls started.
	Calls [][]record.Run
	// Left are the runs of those calls that the user has left running.
	Left []record.Run
	// Notes are the messages that should stay in the scrollback.
	Notes []string
	// Err is the error of Options.Call, of the interface itself, or one that the user left before seeing.
	Err error
}

// framesPerSecond bounds the wait for a key's echo. A frame like the last is not drawn.
const framesPerSecond = 120

var errInterface = errors.New("the interface failed")

// Run shows the interface. Whatever becomes of it, Run returns only when every
// call has saved its results, and with the terminal restored.
func Run(ctx context.Context, options Options) Outcome {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a := newApp(ctx, options)
	width, height, _ := term.GetSize(options.Stdout.Fd())
	a.resize(width, height)
	// The signals are the caller's: Bubble Tea would take SIGTERM for success.
	_, err := tea.NewProgram(a, tea.WithInput(options.Stdin), tea.WithOutput(options.Stdout), tea.WithAltScreen(),
		tea.WithMouseCellMotion(), tea.WithoutSignalHandler(), tea.WithFPS(framesPerSecond)).Run()
	a.notifier.restore()
	hasPanicked := errors.Is(err, tea.ErrProgramPanic)
	if hasPanicked {
		stop(errInterface)
	} else {
		stop(proc.Interrupt{Signal: syscall.SIGHUP}) // if anything still runs, the terminal has gone
	}
	a.dropPages(0, len(a.pageStack))
	a.board.Close()
	outcome := a.outcome()
	if hasPanicked {
		outcome.Err = record.CodePanic.Errorf(
			"the interface panicked, which is a bug. What had been done is saved; --plain works without it")
	}
	return outcome
}

// outcome is complete once the board is closed.
func (a *app) outcome() Outcome {
	state := a.board.State()
	outcome := Outcome{Notes: state.Notes}
	for _, c := range state.Calls {
		var over []record.Run
		for _, run := range c.Results {
			if run.Status == record.Running {
				outcome.Left = append(outcome.Left, run)
			} else {
				over = append(over, run)
			}
		}
		if len(over) > 0 {
			outcome.Calls = append(outcome.Calls, withCurrentResults(a.Engine, over))
		}
		own := a.calls[c.ID]
		isUnseen := !own.isErrShown && !c.Stopping
		if outcome.Err == nil && (own.isFirst || isUnseen) {
			outcome.Err = c.Err
		}
	}
	return outcome
}

// withCurrentResults adds what has become of the runs' results since they ended, such as an apply.
func withCurrentResults(e *task.Engine, ended []record.Run) []record.Run {
	runs := slices.Clone(ended)
	for i, run := range runs {
		if run.Worktree != "" || run.Result == nil && run.Outputs == nil {
			continue
		}
		now, err := e.Load(run.ID)
		if err != nil || now.Status != run.Status { // its last record was not stored
			continue
		}
		runs[i].Result, runs[i].Outputs = now.Result, now.Outputs
		runs[i].Removed, runs[i].Replaced = now.Removed, now.Replaced
		if now.IsApplied() {
			runs[i].Error = now.Error // an apply overtakes the refusal of --apply
		}
	}
	return runs
}
