package output

import (
	"slices"

	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// Actions implements screen.Page.
func (p *Page) Actions() []screen.Binding {
	var b screen.Bindings
	run := p.current().of
	act := func(verb screen.Verb) screen.Act { return screen.Act{Verb: verb, Run: run.Run} }
	isOver := !run.IsLive() && run.Dir != ""
	result := screen.Show(screen.At(screen.Result, run.ID))
	b.Offer(run.IsLive(), "c", "cancel: stop this run, and save its work", "cancel", act(screen.Stop))
	b.Offer(p.state.IsWatched(run.ID), "c", "stop watching", "stop", act(screen.Stop))
	b.Offer(run.Shown() == record.Running && run.Isolated, "D", "the diff so far", "diff", result)
	b.Offer(isOver && run.HasChanges(), "D", "the diff", "", result)
	b.Offer(isOver && run.Repeatable(), "r", "run this task again", "again", act(screen.Again))
	b.Offer(isOver && run.Resumable(), "R", "resume the run", "", act(screen.Resume))
	b.Offer(isOver && run.CanBeFollowed() && !p.isAlone, "F", "follow up on this result", "", act(screen.FollowUp))
	b = append(b, screen.SendBinding(run.Run, !p.isAlone && p.state.HasFailure(run.Run))...)
	if own, isOwn := p.state.CallOf(run.ID); isOwn && run.Is(record.KindEach) {
		b.Offer(true, "=", "the grid of its commits", "grid", screen.Show(screen.At(screen.Grid, own.Runs...)))
	}
	b.Add("y", "copy the id, the branch or the output", "copy", func() screen.Intent {
		var more screen.Bindings
		if one := p.paneOf(p.current()); one != nil {
			more.Add("o", "the output of this stage", "output", one.copy)
		}
		return dialog.Copy(run.Run, more)
	})
	return b
}

// Bindings implements screen.Model.
func (p *Page) Bindings() []screen.Binding {
	var b screen.Bindings
	n := p.current()
	one := p.paneOf(n)
	b.Change(p.screenOf(n) != nil, "enter", "type to this stage", "type", p.enter)
	b.Offer(!n.of.IsLive() && n.of.Dir != "", "enter", "open the result", "result",
		screen.Show(screen.At(screen.Result, n.run)))
	b.Change(p.isZoomed, "esc", "leave the zoom", "back", func() { p.isZoomed = false })
	if one != nil {
		b = append(b, p.placeBindings(n, one)...)
	}
	b = slices.Concat(b, p.Actions(), p.takeBindings(n.of))

	panes := len(slices.DeleteFunc(slices.Clone(p.nodes), func(n node) bool { return !n.hasLog() }))
	hasOthers := panes > 1 || len(p.ids) > 1 || panes == 1 && !n.hasLog()
	b.Change(hasOthers, "tab", "next pane", "pane", func() { p.nextPane(1) })
	b.Change(hasOthers, "shift+tab", "previous pane", "", func() { p.nextPane(-1) })
	b.Change(true, "z", "zoom this pane", "zoom", func() { p.isZoomed = !p.isZoomed })
	b.Change(true, "up k", "up; scroll in zoom", "", func() { p.moveSelection(-1) })
	b.Change(true, "down j", "down; scroll in zoom", "", func() { p.moveSelection(1) })
	if one == nil {
		return b
	}
	b.Change(true, "f", "follow the output, or not", "", func() {
		one.Follow = !one.Follow
		p.userHasMoved = !one.Follow
	})
	b.Change(!one.Wrap, "left h", "scroll left", "", func() { one.Pan(-8) })
	b.Change(!one.Wrap, "right l", "scroll right", "", func() { one.Pan(8) })
	b = append(b, dialog.ScrollBindings(one.View, func() {})...)
	b.Offer(true, "o", "read the log in $PAGER", "", screen.Read{Log: n.stage.Log})
	b.Offer(true, "e E", "open the log in $EDITOR", "", screen.Edit{Path: n.stage.Log})
	return b
}

// takeBindings are the keys for a run's work that its result's page has too. They take no room in the footer.
func (p *Page) takeBindings(run *board.Run) (b screen.Bindings) {
	if p.isAlone {
		return nil
	}
	b.Offer(run.CanBeFollowed(), "a", "apply its result", "", screen.Act{Verb: screen.ApplyAll, Run: run.Run})
	b.Offer(run.CanBeFollowed(), "C", "commit its result", "", screen.Act{Verb: screen.Commit, Run: run.Run})
	if run.Shown() == record.Running {
		for _, one := range screen.LiveBindings(run.Run) {
			b.Add(one.Keys, one.Help, "", one.Do)
		}
	}
	return b
}
