package ui

import (
	"fmt"
	"slices"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// leave closes the interface as soon as every call has saved its results.
func (a *app) leave() { a.isLeaving, a.dialog = true, nil }

// labelsOf names runs, and counts those that have one name.
func (a *app) labelsOf(ids []record.ID) (labels []string) {
	counts := map[string]int{}
	for _, id := range ids {
		label := a.state.Run(id).Label()
		counts[label]++
		if counts[label] == 1 {
			labels = append(labels, label)
		}
	}
	for i, label := range labels {
		if counts[label] > 1 {
			labels[i] = fmt.Sprintf("%s (%d runs)", label, counts[label])
		}
	}
	return labels
}

// quit asks what is to become of the runs that were started here. Those of other terminals go on.
func (a *app) quit() screen.Intent {
	a.refresh()
	var free, tied []record.ID
	for _, c := range a.state.Open() {
		going := slices.DeleteFunc(a.liveOf(c.Runs), func(id record.ID) bool { return a.state.Run(id).Stopping })
		if c.CanLeave {
			free = append(free, going...)
		} else {
			tied = append(tied, going...)
		}
	}
	if len(free)+len(tied) == 0 {
		return a.stopAndQuit()
	}
	all := a.labelsOf(slices.Concat(free, tied))
	question := &dialog.Question{
		Heading: "Stop and quit?", Lines: []string{fmt.Sprintf("Still running: %s.", text.List(all))},
	}
	var answers screen.Bindings
	if len(free) > 0 {
		question.Heading = "Leave them running, or stop and quit?"
		answers.Add("l", "leave them running; devtask shows them again", "leave", a.leaveRunningAndQuit)
	}
	if len(free) > 0 && len(tied) > 0 {
		question.Lines = append(question.Lines,
			"These need this terminal, and stop either way: "+text.List(a.labelsOf(tied))+".")
	}
	answers.Add("s y Y", "stop them, and save what they have done", "stop", a.stopAndQuit)
	question.Answers = answers
	return screen.Open{Dialog: question}
}

func (a *app) stopAndQuit() screen.Intent {
	for _, c := range a.state.Open() {
		a.stopForQuit(c)
	}
	a.leave()
	a.refresh()
	return nil
}

// leaveRunningAndQuit stops only the calls that need this terminal.
func (a *app) leaveRunningAndQuit() screen.Intent {
	for _, c := range a.state.Open() {
		if c.CanLeave && !c.Stopping {
			a.board.Leave(c.ID)
		} else {
			a.stopForQuit(c)
		}
	}
	a.leave()
	a.refresh()
	return nil
}

// stopForQuit lets an operation such as an apply finish, and does not hurry a call that is stopping.
func (a *app) stopForQuit(c board.Call) {
	isOperation := len(c.Runs) == 0 && a.calls[c.ID].heading != ""
	if !c.Stopping && !isOperation {
		a.board.StopCall(c.ID)
	}
}
