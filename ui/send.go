package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/dialog"
	"devtask/ui/logview"
	"devtask/ui/screen"
)

// A prompt has at most this much of the output of all its failures, and of one line.
const (
	promptLines   = 80
	promptBytes   = 8 << 10
	promptColumns = 400
)

// sendFailure opens a prompt with the output of some checks of a run, or else of all that failed, for the task
// that made the run.
func (a *app) sendFailure(id record.ID, checks ...record.ID) screen.Intent {
	return a.inBackground(func(e *task.Engine) (continuation, error) {
		checked, failures, err := e.Failures(a.ctx, id, checks)
		for maker := checked; err == nil && maker.Is(record.KindInspect); checked.Task = maker.Task {
			var loadErr error
			if maker, loadErr = e.Load(maker.InspectOf); loadErr != nil {
				break
			}
		}
		return func() screen.Intent {
			switch {
			case len(failures) == 0:
				return screen.Status("No check has failed on the files that it has now. Press t to check those.")
			case checked.Status == record.Running:
				return a.askToPaste(checked.ID, failurePrompt(failures))
			}
			a.focusOn(onTasks)
			return a.tasks.FollowUp(checked, failurePrompt(failures))
		}, err
	})
}

// askToPaste offers a prompt to a live run. The user presses Enter there, since the program may be asking
// something else.
func (a *app) askToPaste(id record.ID, prompt string) screen.Intent {
	takesKeys := func(s record.Stage) bool { return s.Input && s.Status == record.Running }
	if run := a.state.Run(id); run.Input == nil || !slices.ContainsFunc(run.Stages, takesKeys) {
		return a.onceOver(run.Run, "send the failure", func(over record.Run) screen.Intent {
			a.focusOn(onTasks)
			return a.tasks.FollowUp(over, prompt)
		})
	}
	label := dialog.Label{Name: "Prompt", About: "is pasted into its terminal"}
	field := dialog.Prompt(label, prompt, func() []string { return nil })
	form := &dialog.Form{
		Heading: "Send to " + text.Safe(a.state.Run(id).Called()), Verb: "paste", Fields: []dialog.Field{field},
	}
	form.Send = func() (screen.Intent, error) {
		run := a.state.Run(id)
		at := slices.IndexFunc(run.Stages, takesKeys)
		if at < 0 || run.Input == nil {
			a.focusOn(onTasks)
			return a.tasks.FollowUp(run.Run, field.Value()), nil // it has ended meanwhile
		}
		pasted := field.Value()
		// Without bracketed paste, a program takes each line break for Enter, and would act on each line of output.
		if now := run.Screen(run.Stages[at].Name); now == nil || !now.Paste {
			pasted = oneLine(pasted)
		}
		if !run.Input.Paste(run.Stages[at].Name, []byte(pasted)) {
			return nil, dialog.InputError("That is too much to paste at once. Shorten it.")
		}
		a.show(screen.At(screen.Output, id))
		a.top().Update(screen.TypeTo{Run: id, Stage: run.Stages[at].Name})
		return screen.Status("Pasted. Press enter to send it."), nil
	}
	return form.Open(field)
}

// oneLine joins the words of a text. Of more than a terminal's line can hold, it keeps the start and the end.
func oneLine(lines string) string {
	const start, end = 250, 700 // macOS takes 1,024 bytes
	line := strings.Join(strings.Fields(lines), " ")
	if len(line) > start+end {
		line = strings.ToValidUTF8(line[:start]+" [...] "+line[len(line)-end:], "")
	}
	return line
}

// failurePrompt starts with a line that can serve as a run's name.
func failurePrompt(failures []task.Failure) string {
	var names, parts []string
	for _, f := range failures {
		names = append(names, text.Safe(f.Stage.Name))
		how := "failed"
		if f.Stage.Status == record.Timeout {
			how = "timed out"
		} else if f.Stage.ExitCode != nil {
			how = fmt.Sprintf("failed with exit code %d", *f.Stage.ExitCode)
		}
		output := logview.LastLines(f.Output, promptLines/len(failures), promptColumns, promptBytes/len(failures))
		command := ansi.Truncate(text.SafeLines(strings.TrimSpace(f.Stage.Command)), promptColumns, "…")
		parts = append(parts, fmt.Sprintf("$ %s\n%s(%s)", command, output, how))
	}
	return "Make " + strings.Join(names, " and ") + " pass\n\n" + strings.Join(parts, "\n\n")
}
