package ui

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/task"
	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/plain"
	"devtask/ui/screen"
)

// onceOver goes on with a run that is over. If it is live, it offers to stop it first.
func (a *app) onceOver(r record.Run, action string, then func(record.Run) screen.Intent) screen.Intent {
	if r.Status != record.Running {
		return then(r)
	}
	load := func() screen.Intent {
		return a.inBackground(func(e *task.Engine) (continuation, error) {
			over, err := e.Load(r.ID)
			return func() screen.Intent {
				switch {
				case !over.HasChanges():
					return screen.Status("It has stopped, and changed no files.")
				case a.dialog != nil || a.typingPage() != nil: // a question now would take keys meant for that
					return screen.Status(fmt.Sprintf("%s has stopped. You can %s now.", over.Called(), action))
				}
				return then(over)
			}, err
		})
	}
	question := fmt.Sprintf("%s is still running. Stop it and save its work, to %s?", board.LabelOf(r), action)
	return screen.Open{Dialog: dialog.Confirm("Stop it first", question, func() screen.Intent {
		if !a.state.Run(r.ID).IsLive() {
			return load()
		}
		if refusal := a.stop(r.ID); refusal != nil {
			return refusal
		}
		if a.awaited == nil {
			a.awaited = map[record.ID]continuation{}
		}
		a.awaited[r.ID] = load
		a.followAwaited()
		return nil
	})}
}

// followAwaited goes on with the runs that have stopped.
func (a *app) followAwaited() {
	for id, then := range a.awaited {
		if !a.state.Run(id).IsLive() && !a.isLeaving {
			delete(a.awaited, id)
			a.handleIntent(then())
		}
	}
}

func (a *app) askToApply(wanted screen.Apply) screen.Intent {
	question := plain.ApplySelectedQuestion(wanted.Run, wanted.Selection, wanted.Files)
	if wanted.Run.Passed() {
		return a.askToWrite(wanted, question, nil, false)
	}
	return a.inBackground(func(e *task.Engine) (continuation, error) {
		checks := e.Checks(a.ctx, wanted.Run.ID)
		return func() screen.Intent { return a.askToWrite(wanted, question, checks, false) }, nil
	})
}

// askToCommit first reads which commits the result has, and the branch that they would go on. Files
// are those that are marked.
func (a *app) askToCommit(r record.Run, files []string) screen.Intent {
	return a.inBackground(func(e *task.Engine) (continuation, error) {
		set, err := e.Changes(a.ctx, r.ID)
		if err != nil {
			return nil, err
		}
		repo, err := e.RepoAt(a.ctx, r.Call.Repo)
		if err != nil {
			return nil, err
		}
		lines := []string{fmt.Sprintf("It commits the result of %s (run %s) on top of %s. "+
			"Your staged and unstaged work stays as it is.",
			board.LabelOf(r), r.ID, cmp.Or(repo.BranchName(a.ctx), "HEAD"))}
		if files != nil {
			lines[0] += fmt.Sprintf(" It takes only %s: %s.", text.Count(len(files), "file"), text.List(files))
			set.Commits = nil
		}
		wanted := screen.Apply{Run: r}
		wanted.Selection = apply.Selection{Commit: files == nil, Squash: files != nil, Files: files}
		if wanted.Selection.ChecksFirst = e.ChecksFirst(a.ctx, r, wanted.Selection); wanted.Selection.ChecksFirst {
			lines = append(lines, plain.ChecksFirst)
		}
		count := len(set.Commits)
		if count > 0 {
			lines = append(lines, "")
		}
		for _, commit := range set.Commits {
			lines = append(lines, "  "+commit.ID.Short()+" "+commit.Subject)
		}
		if count > 0 && r.Result.Commit != "" {
			left, err := repo.Diff(a.ctx, set.Commits[count-1].ID.Tree(), r.Result.Commit.Tree())
			if err != nil {
				return nil, err
			}
			if len(left) > 0 {
				lines, count = append(lines, "  and what the task left uncommitted"), count+1
			}
		}
		question, checks := strings.Join(lines, "\n"), e.Checks(a.ctx, r.ID)
		return func() screen.Intent { return a.askToWrite(wanted, question, checks, count > 1) }, nil
	})
}

// askToWrite asks before an apply or a commit. Work that did not pass gets a label that says so, unless checks
// run first, and work that broke a guard takes a reason.
func (a *app) askToWrite(
	wanted screen.Apply, question string, checks []record.CheckResult, maySquash bool,
) screen.Intent {
	heading, r := apply.Label, wanted.Run
	if !r.Passed() && !wanted.Selection.ChecksFirst {
		heading, wanted.Selection.AcceptFailed = apply.FailedLabel, true
		question = plain.NotPassed(r, checks) + "\n\n" + question
	}
	write := func(squash bool) screen.Intent {
		if squash {
			wanted.Selection.Commit, wanted.Selection.Squash = false, true
		}
		if r.BrokeGuard() {
			return a.askForReason(wanted, question)
		}
		return a.apply(wanted)
	}
	if r.BrokeGuard() && !maySquash {
		return write(false)
	}
	confirm := dialog.Confirm(heading, question, func() screen.Intent { return write(false) })
	if maySquash {
		var answers screen.Bindings
		answers.Add("y Y", "keep them as separate commits", "separate", func() screen.Intent { return write(false) })
		answers.Add("s", "squash them into one", "squash", func() screen.Intent { return write(true) })
		confirm = &dialog.Question{Heading: heading, Lines: []string{question}, Answers: answers}
	}
	confirm.IsWarning = true
	return screen.Open{Dialog: confirm}
}

func (a *app) askForReason(wanted screen.Apply, question string) screen.Intent {
	question = "It left its scope or broke another guard. Type your reason for taking it.\n\n" + question
	withReason := func(reason string) (screen.Intent, error) {
		wanted.Selection.BreakGlass = reason
		if strings.TrimSpace(reason) == "" {
			return nil, dialog.InputError("It takes a reason.")
		}
		return a.apply(wanted), nil
	}
	line := dialog.Line{Heading: apply.FailedLabel, Question: question, IsWarning: true, OnSubmit: withReason}
	return dialog.Ask(line, "")
}

// apply writes a result. The verification of a commit is shown as a run.
func (a *app) apply(wanted screen.Apply) screen.Intent {
	var check record.ID
	c := &ownCall{heading: "Applied", backTo: wanted.Run.ID}
	c.onError = func(err error) screen.Bindings { return a.afterRefusal(wanted, check, err) }
	if wanted.Selection.MakesCommits() {
		c.heading = "Committed"
	}
	return a.perform(c, func(
		ctx context.Context, e *task.Engine, console run.Console, control *live.Control,
	) ([]string, error) {
		done, err := e.ApplyChecked(ctx, wanted.Run.ID, wanted.Selection, func(job plan.Planned) {
			check = job.ID
			e.Run(ctx, []plan.Planned{job}, console, control)
		})
		if len(done.Conflicts) > 0 {
			c.reportKeys.Add("e", "edit the conflicts", "edit", func() screen.Intent {
				return a.editConflicts(done.Checkout, done.Conflicts)
			})
		}
		c.reportKeys.Offer(done.Undo != "", "u", "undo it", "undo", screen.Act{Verb: screen.Undo, Run: wanted.Run})
		return plain.Applied(done), err
	})
}

// afterRefusal has the keys for going on when an apply or a commit has changed nothing. Check is the
// commit's verification, if one ran.
func (a *app) afterRefusal(wanted screen.Apply, check record.ID, err error) (b screen.Bindings) {
	if record.Classify(err, record.CodeInfra).Code == record.CodeConflict && !wanted.Selection.Conflicts {
		help := "apply it with conflict markers; u undoes that"
		if wanted.Selection.MakesCommits() {
			help = "apply it to your files with conflict markers, and commit nothing"
		}
		b.Add("m", help, "markers", func() screen.Intent {
			wanted.Selection.Conflicts, wanted.Selection.Commit, wanted.Selection.Squash = true, false, false
			if wanted.Selection.ChecksFirst && !wanted.Run.Passed() { // no check will run now
				wanted.Selection.ChecksFirst, wanted.Files = false, wanted.Selection.Files
				return a.askToApply(wanted)
			}
			return a.apply(wanted)
		})
	}
	if wanted.Selection.Commit && strings.Contains(err.Error(), "--squash") {
		b.Add("s", "commit it as one", "squash", func() screen.Intent {
			wanted.Selection.Commit, wanted.Selection.Squash = false, true
			return a.apply(wanted)
		})
	}
	if status := a.state.Run(check).Status; a.isDashboard() && (status == record.Fail || status == record.Timeout) {
		b.Add("S", "send the failure to the task, as a prompt", "send failure", func() screen.Intent {
			return a.sendFailure(wanted.Run.ID, check)
		})
	}
	return b
}
