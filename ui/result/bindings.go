package result

import (
	"slices"

	"devtask/task/record"
	"devtask/ui/dialog"
	"devtask/ui/screen"
)

// choices are what can be done with a result. The first changes nothing, and applying what
// did not pass comes last.
func (p *Page) choices() (b screen.Bindings) {
	run := p.run().Run
	if p.isComparison() || run.Dir == "" {
		return nil
	}
	act := func(verb screen.Verb) screen.Act { return screen.Act{Verb: verb, Run: run, Paths: p.marks.paths()} }
	b.Offer(true, "o", "show the output", "output", screen.Show(screen.At(screen.Output, run.ID)))
	b = append(b, screen.SendBinding(run, !p.isAlone && p.state.HasFailure(run))...)
	if run.Status == record.Running {
		b = append(b, screen.LiveBindings(run)...)
		b.Offer(true, "c", "cancel: stop this run, and save its work", "cancel", act(screen.Stop))
		return b
	}
	apply := screen.Apply{Run: run, Selection: p.marks.selection(), Files: p.marks.described(p.set.Files)}
	var commit screen.Intent = act(screen.Commit)
	if apply.Selection.Hunks != nil {
		commit = screen.Status("A commit takes whole files. Mark those with space, or apply the hunks with a.")
	}
	withOutputs := apply
	withOutputs.Selection.Outputs = true
	help, word, commitHelp := "apply to your files", "apply", "commit to your branch"
	if len(p.marks) > 0 {
		help, word, commitHelp = "apply what is marked", "apply marked", "commit the marked files"
	}
	isKept := !run.IsDiscarded()
	isOpen := run.HasChanges() && isKept
	hasOutputs := run.Outputs.CanBeApplied() && run.Outputs.Lost == "" && isKept && run.Passed()
	offerToTake := func(when bool, caveat string) {
		b.Offer(when, "a", help+caveat, word, apply)
		b.Offer(when && !run.Is(record.KindVerify), "C", commitHelp+caveat, "commit", commit)
	}
	offerToTake(isOpen && run.Passed(), "")
	b.Offer(hasOutputs && isOpen, "A", help+", with the outputs", "with outputs", withOutputs)
	b.Offer(hasOutputs && !isOpen, "a A", "apply the outputs", "apply", withOutputs)
	b.Offer(run.IsApplied(), "u", "undo the apply or the commit", "undo", act(screen.Undo))
	b.Offer(run.Resumable(), "R", "resume the run", "resume", act(screen.Resume))
	b.Offer(run.CanBeFollowed() && !p.isAlone, "F", "follow up on this result", "follow up", act(screen.FollowUp))
	b.Offer(run.Repeatable() && run.Isolated, "r", "retry, within the marked paths", "retry", act(screen.Retry))
	b.Offer(run.Base != nil, "i", "inspect in a shell", "inspect", act(screen.Inspect))
	b.Offer(isOpen && !run.Is(record.KindVerify), "v", "verify the result", "verify", act(screen.Verify))
	b.Offer(run.Promotable(), "p", "verify, then push", "promote", act(screen.Promote))
	b.Offer(run.Result != nil && isKept, "d", "discard the result", "discard", act(screen.Discard))
	offerToTake(isOpen && !run.Passed(), ", though it did not pass")
	return b
}

// Actions implements screen.Page.
func (p *Page) Actions() []screen.Binding {
	b := p.choices()
	for i := range b {
		if p.showsChoices || !slices.Contains([]string{"a", "C", "S", "u", "R", "c", "F"}, b[i].Key()) {
			b[i].Hint = ""
		}
	}
	if !p.isComparison() {
		b.Add("m", "more about this run: its base, commits and warnings", "", p.more)
		b.Add("y", "copy the id or the branch", "", func() screen.Intent { return dialog.Copy(p.run().Run, nil) })
	}
	return b
}

// Bindings implements screen.Model.
func (p *Page) Bindings() []screen.Binding {
	var b screen.Bindings
	b.Change(p.isZoomed, "esc", "leave the zoom", "back", func() { p.isZoomed = false })
	if choices := p.choices(); len(choices) > 0 && !p.isZoomed && !p.showsChoices {
		b.Add("enter", choices[0].Help, "", choices[0].Do)
	} else if len(choices) > 0 && !p.isZoomed {
		choose := func(by int) { p.choice = (p.choice + by + len(choices)) % len(choices) }
		b.Add("enter", "take the chosen action", "", choices[min(p.choice, len(choices)-1)].Do)
		b.Change(true, "right l tab", "next action", "", func() { choose(1) })
		b.Change(true, "left h shift+tab", "previous action", "", func() { choose(-1) })
	}
	b = append(b, p.Actions()...)
	if len(p.set.Files) == 0 {
		return b
	}
	file, hasMore := p.file(), len(p.set.Files) > 1
	canMark := !p.isComparison() && !p.set.Live && p.run().HasChanges() && !p.run().Result.Discarded
	editHelp := "edit this hunk, and save that as a new result"
	if p.IsLive() {
		editHelp = "edit this hunk, in the run's worktree"
	}
	b.Offer(!p.isComparison() && file.Kind != record.FileDeleted && !file.Binary, "e", editHelp, "edit",
		screen.EditInRun{Run: p.Current(), File: file.Path, Line: firstChange(file, p.hunk)})
	b.Change(hasMore, "down j", "next file", "file", func() { p.showFile(p.cursor.At + 1) })
	b.Change(hasMore, "up k", "previous file", "", func() { p.showFile(p.cursor.At - 1) })
	b.Change(canMark, "space", "mark this file, to apply or retry", "mark", func() {
		p.marks.toggleFile(file)
		p.showFile(p.cursor.At + 1)
	})
	b.Change(hasMore || len(file.Hunks) > 1, "]", "next hunk", "hunk", func() { p.nextHunk(1) })
	b.Change(hasMore || len(file.Hunks) > 1, "[", "previous hunk", "", func() { p.nextHunk(-1) })
	b.Change(canMark && len(file.Hunks) > 1, "x", "mark this hunk, to apply", "mark hunk", func() {
		p.marks.toggleHunk(file, p.hunk)
		p.nextHunk(1)
	})
	b.Change(true, "z", "zoom the diff", "zoom", func() { p.isZoomed = !p.isZoomed })
	return slices.Concat(b, dialog.ScrollBindings(p.diff.View, func() {
		p.diff.Scroll(0)
		p.followScroll()
	}))
}
