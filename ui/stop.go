package ui

import (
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
	if a.isGlance(targets) && !a.isStopping() {
		question := "Stop " + text.List(a.labelsOf(targets)) + "? What has been done is saved."
		return screen.Open{Dialog: dialog.Confirm("Stop", question, func() screen.Intent { return a.stop(targets...) })}
	}
	hasTargets, hasStopped := len(targets) > 0, false
	for _, c := range a.state.Open() {
		// A call with no runs is still planning, or is the apply or the push that the user waits for.
		isAwaited := len(c.Runs) == 0 && !hasTargets
		if a.isWhollyAmong(c, inView) && !a.isWindingUp(c) || isAwaited || a.isLeaving || a.isTooSmall() {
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

// isWhollyAmong reports whether ids has a run of a call, and all of its live ones.
func (a *app) isWhollyAmong(c board.Call, ids []record.ID) bool {
	isAmong := func(id record.ID) bool { return slices.Contains(ids, id) }
	isLeftOut := func(id record.ID) bool { return !isAmong(id) }
	return slices.ContainsFunc(c.Runs, isAmong) && !slices.ContainsFunc(a.liveOf(c.Runs), isLeftOut)
}

// isWindingUp reports whether all runs of a call are over, with no more to come. To the user it has ended.
func (a *app) isWindingUp(c board.Call) bool {
	return len(a.liveOf(c.Runs)) == 0 && !slices.ContainsFunc(c.Runs, a.state.IsWatched)
}

// isGlance reports whether Ctrl-C on some live runs may only mean to quit, and so must ask first.
// That holds for another terminal's run, under attach or in the list, and for tiles that the
// list's cursor is not on.
func (a *app) isGlance(ids []record.ID) bool {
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
