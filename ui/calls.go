package ui

import (
	"context"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/task"
	"devtask/task/record"
	"devtask/ui/plain"
)

// show gives a call its screen. A run that is started from a run's screen joins it.
func (a *app) show(c *call) {
	ids := c.runIDs()
	if current, ok := a.top().(*runScreen); ok {
		current.add(c)
	} else if plain.IsEach([]record.Run{a.board.run(ids[0])}) {
		a.push(newGrid(a, c))
	} else {
		a.push(newRunScreen(a, c, ""))
	}
}

func (a *app) callEnded(c *call) {
	a.history, _ = a.Engine.Runs()
	if c == a.first || a.leaving {
		return
	}
	if c.err != nil {
		a.fail(c.err)
	}
	current, ok := a.top().(*runScreen)
	if !ok || len(c.results) != 1 {
		return
	}
	run := c.results[0]
	alone := slices.Equal(current.ids(), []record.ID{run.ID})
	if alone && run.Status == record.Pass && (run.HasChanges() || run.Outputs != nil && len(run.Outputs.Made) > 0) {
		a.push(newResult(a, run.ID))
	}
}

// launch plans jobs on a new look at the repository, and runs them.
func (a *app) launch(plan task.Planner) tea.Cmd {
	opened := a.Engine
	run := func(ctx context.Context, console task.Console, control *task.Control) ([]record.Run, error) {
		e, err := opened.Reopen(ctx)
		if err != nil {
			return nil, err
		}
		if e.Settings().Watch {
			return e.Watch(ctx, plan, console, control)
		}
		jobs, err := plan(ctx, e)
		if err != nil {
			return nil, err
		}
		return e.Run(ctx, jobs, console, control), nil
	}
	a.board.start(a.ctx, a.Hurry, run)
	return nil
}

// operation acts on a result, and returns the lines that report it.
type operation func(context.Context, *task.Engine, task.Console, *task.Control) ([]string, error)

// perform makes an engine call off the screen's goroutine, and shows its lines.
func (a *app) perform(heading string, do operation) tea.Cmd {
	opened := a.Engine
	lines := make(chan []string, 1)
	run := func(ctx context.Context, console task.Console, control *task.Control) ([]record.Run, error) {
		defer close(lines)
		e, err := opened.Reopen(ctx)
		if err != nil {
			return nil, err
		}
		said, err := do(ctx, e, console, control)
		if err == nil {
			console.Note(strings.Join(said, "\n"))
			lines <- said
		}
		return nil, err
	}
	a.board.start(a.ctx, a.Hurry, run)
	return func() tea.Msg {
		said := <-lines
		return action(func() tea.Cmd {
			for _, s := range a.screens {
				if r, ok := s.(*resultScreen); ok {
					r.reload()
				}
			}
			cmd := a.sync()
			if said != nil && !a.leaving {
				a.flash = ""
				a.dialog = &dialog{heading: heading, lines: said}
			}
			return cmd
		})
	}
}

func (a *app) fail(err error) {
	a.dialog = &dialog{heading: "That did not work", lines: strings.Split(err.Error(), "\n"), grave: true}
}
