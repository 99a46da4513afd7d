package ui

import (
	"context"
	"slices"

	"devtask/internal/text"
	"devtask/task"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/screen"
)

// inSight are the runs whose reviews are on the screen, or give a key to the page that is.
func (a *app) inSight() (ids []record.ID) {
	if page := a.shown(); page != nil && page.Address().Kind == screen.SideBySide {
		ids = slices.Clone(page.InView())
	} else if page != nil && a.state.HasChecks(page.Current()) {
		ids = []record.ID{page.Current()}
	}
	if a.layout().runs.Height > 0 {
		ids = append(ids, a.runs.InSight()...)
	}
	return ids
}

// startAfter runs a task on the files of some runs. The screen stays, since their rows show how it goes.
func (a *app) startAfter(start screen.Start) {
	// These come from the command line, and would keep the task from those files, or apply them.
	flags := singleRunFlags()
	for _, flag := range []string{"from", "in-place", "no-worktree-isolation", "apply", "name"} {
		flags[flag] = ""
	}
	a.launch(&ownCall{staysHidden: true}, flags, func(ctx context.Context, e *task.Engine) ([]plan.Planned, error) {
		e, err := e.After(start.After...)
		if err != nil {
			return nil, err
		}
		return e.Plan(ctx, start.Words, nil)
	})
}

// selectedRuns are the marked runs in the list, or all those of a page, or else the current one.
func (a *app) selectedRuns(current record.ID) []record.ID {
	if marked := a.runs.Marked(); a.focus == onRuns && len(marked) > 0 {
		return marked
	}
	if a.focus == onPage && a.top().Address().Kind != screen.Grid {
		return slices.Clone(a.top().Address().Runs)
	}
	return []record.ID{current}
}

// taskBindings run a task on the files of the selected runs, and lead to where its results are compared.
func (a *app) taskBindings(current *board.Run) (b screen.Bindings) {
	selected := a.selectedRuns(current.ID)
	targets := slices.DeleteFunc(slices.Clone(selected), func(id record.ID) bool { return !a.state.HasFiles(id) })
	if len(targets) > 0 {
		about := text.Count(len(targets), "run")
		if len(targets) == 1 {
			about = a.state.Run(targets[0]).Label()
		}
		b.Add("t", "run a task, such as the tests, on "+about, "test", func() screen.Intent {
			return a.tasks.AskForCheck(targets, about)
		})
	}
	isTiled := a.focus == onPage && a.top().Address().Kind == screen.Output && len(selected) > 1
	b.Offer(isTiled && len(targets) > 0, "s", "show these runs side by side", "side by side",
		screen.Show(screen.At(screen.SideBySide, selected...)))
	return b
}

func (a *app) checkBindings(current *board.Run) (b screen.Bindings) {
	var checks []record.ID
	for _, check := range a.state.Reviews[current.ID].Checks {
		checks = append(checks, check.Run)
	}
	b.Offer(len(checks) > 0, "T", "show the output of this run's checks", "checks",
		screen.Show(screen.At(screen.Output, checks...)))
	return b
}
