package ui

import (
	"fmt"
	"slices"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/internal/board"
	"devtask/ui/internal/dialog"
	"devtask/ui/internal/screen"
)

// leave closes the interface as soon as every call has saved its results.
func (a *app) leave() { a.isLeaving, a.dialog = true, nil }

func (a *app) inView() []record.ID {
	if a.shown() == nil || a.isTooSmall() {
		return nil
	}
	return a.shown().InView()
}

// ctrlC stops the runs in view. Only if there are none does it offer to stop others.
func (a *app) ctrlC() screen.Intent {
	a.refresh()
	inView, hasStopped := a.inView(), false
	others := a.liveOf(inView)
	if a.isGlance(others) && !a.isStopping() {
		question := "Stop " + text.List(a.labelsOf(others)) + "? What has been done is saved."
		return screen.Open{Dialog: dialog.Confirm("Stop", question, func() screen.Intent { return a.stop(others...) })}
	}
	isAimed := len(others) > 0
	for _, c := range a.state.Open() {
		isHidden := func(id record.ID) bool { return !slices.Contains(inView, id) && a.state.Run(id).IsLive() }
		isSeen := func(id record.ID) bool { return slices.Contains(inView, id) }
		isWhole := slices.ContainsFunc(c.Runs, isSeen) && !slices.ContainsFunc(c.Runs, isHidden)
		// A call with no runs is still planning, or is the apply or the push that the user waits for.
		if isWhole || len(c.Runs) == 0 && !isAimed || a.isLeaving || a.isTooSmall() {
			a.board.StopCall(c.ID)
			others = slices.DeleteFunc(others, func(id record.ID) bool { return slices.Contains(c.Runs, id) })
			hasStopped = true
			a.isLeaving = a.isLeaving || a.calls[c.ID].isFirst && len(a.state.Open()) == 1
		}
	}
	if hasStopped || len(others) > 0 {
		return a.stop(others...)
	}
	return a.quit()
}

// isGlance reports whether the user may only be looking at some live runs, and mean to quit. So
// it is with another terminal's under attach or in the list, and with tiles that the cursor is not on.
func (a *app) isGlance(ids []record.ID) bool {
	hasForeign := slices.ContainsFunc(ids, func(id record.ID) bool {
		_, isOwn := a.state.CallOf(id)
		return !isOwn
	})
	if a.focus != onRuns || len(ids) == 0 {
		return a.Attached != nil && hasForeign
	}
	return hasForeign || a.runs.Current() == nil || !slices.Contains(ids, a.runs.Current().ID)
}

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

func (a *app) liveOf(ids []record.ID) []record.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id record.ID) bool { return !a.state.Run(id).IsLive() })
}

func (a *app) stop(ids ...record.ID) (said screen.Intent) {
	for _, id := range ids {
		if !a.board.Stop(id) {
			said = screen.Say("That run cannot be reached; stop it in its own terminal.")
		}
	}
	a.refresh()
	return said
}

// isStopping reports whether the user waits for a stop, of a run in view or of all.
func (a *app) isStopping() bool {
	if a.isLeaving {
		return slices.ContainsFunc(a.state.Open(), func(c board.Call) bool { return c.Stopping })
	}
	return slices.ContainsFunc(a.inView(), func(id record.ID) bool { return a.state.Run(id).Stopping })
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
		return a.quitBy(false)
	}
	all := a.labelsOf(slices.Concat(free, tied))
	question := &dialog.Question{
		Heading: "Stop and quit?", Lines: []string{fmt.Sprintf("Still running: %s.", text.List(all))},
	}
	var answers screen.Bindings
	if len(free) > 0 {
		question.Heading = "Leave them running, or stop and quit?"
		answers.Add("l", "leave them running; devtask shows them again", "leave",
			func() screen.Intent { return a.quitBy(true) })
	}
	if len(free) > 0 && len(tied) > 0 {
		question.Lines = append(question.Lines,
			"These need this terminal, and stop either way: "+text.List(a.labelsOf(tied))+".")
	}
	answers.Add("s y Y", "stop them, and save what they have done", "stop",
		func() screen.Intent { return a.quitBy(false) })
	question.Answers = answers
	return screen.Open{Dialog: question}
}

func (a *app) quitBy(leaving bool) screen.Intent {
	for _, c := range a.state.Open() {
		switch {
		case c.Stopping:
		case leaving && c.CanLeave:
			a.board.Leave(c.ID)
		case len(c.Runs) > 0 || a.calls[c.ID].heading == "": // an apply is let finish
			a.board.StopCall(c.ID)
		}
	}
	a.leave()
	a.refresh()
	return nil
}
