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

func (a *app) inView() []record.ID {
	if a.shown() == nil || a.isTooSmall() {
		return nil
	}
	return a.shown().InView()
}

// ctrlC stops the runs in view. Only if there are none does it offer to stop others.
func (a *app) ctrlC() screen.Intent {
	a.refresh()
	inView := a.inView()
	targets := a.liveOf(inView)
	if a.needsStopConfirmation(targets) && !a.isStopping() {
		question := "Stop " + text.List(a.labelsOf(targets)) + "? What has been done is saved."
		return screen.Open{Dialog: dialog.Confirm("Stop", question, func() screen.Intent { return a.stop(targets...) })}
	}
	hasTargets, hasStopped := len(targets) > 0, false
	for _, c := range a.state.Open() {
		// A call with no runs is still planning, or is the apply or the push that the user waits for.
		isAwaited := len(c.Runs) == 0 && !hasTargets
		if a.coversCall(c, inView) && !a.hasNoRunsLeft(c) || isAwaited || a.isLeaving || a.isTooSmall() {
			a.board.StopCall(c.ID)
			targets = slices.DeleteFunc(targets, func(id record.ID) bool { return slices.Contains(c.Runs, id) })
			hasStopped = true
			if a.calls[c.ID].isFirst && len(a.state.Open()) == 1 {
				a.isLeaving = true
			}
		}
	}
	if hasStopped || len(targets) > 0 {
		return a.stop(targets...)
	}
	return a.quit()
}

// coversCall reports whether ids has a run of a call, and all of its live ones.
func (a *app) coversCall(c board.Call, ids []record.ID) bool {
	isAmong := func(id record.ID) bool { return slices.Contains(ids, id) }
	isLeftOut := func(id record.ID) bool { return !isAmong(id) }
	return slices.ContainsFunc(c.Runs, isAmong) && !slices.ContainsFunc(a.liveOf(c.Runs), isLeftOut)
}

// hasNoRunsLeft reports whether all runs of a call are over, with no more to come. To the user it has ended.
func (a *app) hasNoRunsLeft(c board.Call) bool {
	return len(a.liveOf(c.Runs)) == 0 && !slices.ContainsFunc(c.Runs, a.state.IsWatched)
}

// needsStopConfirmation reports whether Ctrl-C on some live runs may only mean to quit, and so must ask first.
// That holds for another terminal's run, under attach or in the list, and for tiles that the
// list's cursor is not on.
func (a *app) needsStopConfirmation(ids []record.ID) bool {
	hasForeign := slices.ContainsFunc(ids, func(id record.ID) bool { return !a.state.IsOwn(id) })
	if a.focus != onRuns || len(ids) == 0 {
		return a.Attached != nil && hasForeign
	}
	return hasForeign || a.runs.Current() == nil || !slices.Contains(ids, a.runs.Current().ID)
}

func (a *app) liveOf(ids []record.ID) []record.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id record.ID) bool { return !a.state.Run(id).IsLive() })
}

func (a *app) stop(ids ...record.ID) (said screen.Intent) {
	for _, id := range ids {
		isReached := a.board.Stop(id)
		if !isReached {
			said = screen.Status("That run cannot be reached; stop it in its own terminal.")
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
