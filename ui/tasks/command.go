package tasks

import (
	"maps"
	"slices"
	"strings"

	"devtask/config"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// AskForCommand opens a line for a command that is no task. It runs with the base and the modes that are set.
func (p *Panel) AskForCommand() screen.Intent {
	e, err := p.engine.With(p.modes)
	if err != nil {
		return screen.Status(err.Error())
	}
	run := func(line string) (screen.Intent, error) {
		if strings.TrimSpace(line) == "" {
			return nil, dialog.InputError("Type a command, such as: go test ./...")
		}
		return p.started(screen.Start{Flags: maps.Clone(p.modes), Command: line}), nil
	}
	question := "The shell runs it " + placeOfCommand(e.Settings(), p.modes[flagAfter]) +
		". To change that, set the base and the modes in the tasks first."
	ask := dialog.Line{Heading: "Run a command", Question: question, IsWarning: !e.Settings().Isolate, OnSubmit: run}
	return dialog.Ask(ask, "")
}

func placeOfCommand(s config.Settings, after string) string {
	var place string
	switch {
	case !s.Isolate:
		return "IN PLACE, where it edits your files"
	case after != "":
		place = "on the result of run " + after
	case s.Each != "":
		place = "on each commit of " + s.Each
	case s.Watch:
		place = "on your work, and again after each save"
	case s.From == config.FromWork || s.Mirror == config.On && s.From == "":
		place = "on your work"
	case s.From == "":
		place = "on upstream"
	default:
		place = "on " + string(s.From)
	}
	if !slices.Contains([]string{"", config.Local}, s.Runner) {
		place += ", at " + s.Runner
	}
	return "in a worktree, " + place
}
