package ui

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/disk"
	"devtask/task"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// inBackground does some work off the screen's goroutine, and goes on with what that returns, or shows its error.
func (a *app) inBackground(work func(e *task.Engine) (continuation, error)) screen.Intent {
	engine := a.state.Engine
	return screen.Work(func() tea.Msg {
		then, err := work(engine)
		if err == nil {
			return then
		}
		return continuation(func() screen.Intent {
			a.report(&dialog.Question{Heading: "That did not work", Lines: []string{err.Error()}, IsWarning: true})
			return nil
		})
	})
}

// findToEdit opens the version of a file that a run had, or the user's if its apply has left markers there.
func (a *app) findToEdit(wanted screen.EditInRun) screen.Intent {
	if run := a.state.Run(wanted.Run); run.Result != nil && slices.Contains(run.Result.Left, wanted.File) {
		checkout := cmp.Or(run.Call.Repo, a.state.Engine.Root())
		if firstMarker(filepath.Join(checkout, wanted.File)) > 0 {
			return a.editConflicts(checkout, []string{wanted.File})
		}
	}
	return a.inBackground(func(e *task.Engine) (continuation, error) {
		f, err := e.FileToEdit(a.ctx, wanted.Run, wanted.File)
		return func() screen.Intent {
			var then func() screen.Intent
			if f.Home != task.InCheckout {
				then = func() screen.Intent { return a.keepEdit(f) }
			}
			a.edit(screen.Edit{Path: f.Path, Line: wanted.Line, Column: wanted.Column}, then)
			return nil
		}, err
	})
}

// keepEdit says what became of an edit to a run's file. That of a finished run is saved as a new result.
func (a *app) keepEdit(opened task.Editable) screen.Intent {
	return a.inBackground(func(e *task.Engine) (continuation, error) {
		f, isChanged, err := e.AfterEdit(a.ctx, opened)
		return func() screen.Intent {
			switch {
			case !isChanged && a.statusLine != "": // the editor failed
				return nil
			case !isChanged:
				return screen.Status("That was the run's file, not yours. It is unchanged.")
			case f.Home == task.InWorktree:
				return screen.Status("Your edit is in the run's worktree, and is part of its result.")
			}
			c := &ownCall{editedCopy: f.Path}
			return a.planOne(c, func(ctx context.Context, e *task.Engine) (plan.Planned, error) {
				return e.PlanEdit(ctx, f)
			})
		}, err
	})
}

// editConflicts opens each file that an apply has written markers to, at the first of them, for as long as
// the user resolves them.
func (a *app) editConflicts(checkout string, files []string) screen.Intent {
	if len(files) == 0 {
		return nil
	}
	path := filepath.Join(checkout, files[0])
	next := func() screen.Intent { return a.editConflicts(checkout, files[1:]) }
	line := firstMarker(path)
	if line == 0 {
		return next()
	}
	a.edit(screen.Edit{Path: path, Line: line}, func() screen.Intent {
		if firstMarker(path) == 0 {
			return next()
		}
		var answers screen.Bindings
		answers.Add("e", "edit it again", "edit", func() screen.Intent { return a.editConflicts(checkout, files) })
		if len(files) > 1 {
			answers.Add("n", "go on to the next file", "next", next)
		}
		lines := []string{files[0] + " still has conflict markers."}
		return screen.Open{Dialog: &dialog.Question{Heading: "Conflicts", Lines: lines, Answers: answers}}
	})
	return nil
}

// firstMarker is the number of the line at which a file's first conflict starts, or zero.
func firstMarker(path string) int {
	const largest = 64 << 20
	content, _ := disk.ReadRegular(path, largest)
	before, _, found := strings.Cut("\n"+string(content), "\n<<<<<<< ")
	if !found {
		return 0
	}
	return strings.Count(before, "\n") + 1
}

// reportEdit ends the call that was to save an edit.
func (a *app) reportEdit(c *ownCall, ended board.Call) {
	if ended.Err == nil && len(ended.Results) == 1 && ended.Results[0].Status == record.Pass {
		a.show(screen.At(screen.Result, ended.Results[0].ID))
		a.statusLine = "Your edit is saved in this new result. Your own files are as they were."
		return
	}
	lines := []string{"Your edit could not be saved as a result. It is kept in " + c.editedCopy}
	if ended.Err != nil {
		lines = append(lines, ended.Err.Error())
	}
	c.isErrShown = a.report(&dialog.Question{Heading: "That did not work", Lines: lines, IsWarning: true})
}
