package ui

import (
	"context"
	"fmt"
	"path/filepath"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/config"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/plain"
)

// choices are what can be done with a result. The first changes nothing, and
// applying what did not pass comes last.
func (s *resultScreen) choices() []binding {
	run := s.run
	open := run.HasChanges() && !run.Result.Discarded
	passed := run.Passed()
	var choices []binding
	offer := func(when bool, b binding) {
		if when {
			choices = append(choices, b)
		}
	}
	offer(true, binding{"o", "show the output", "output", s.showOutput})
	applied := run.IsApplied()
	outputs := run.Outputs != nil && run.Outputs.Lost == "" && (run.Result == nil || !run.Result.Discarded)
	offer(open && passed, binding{"a", "apply to your files", "apply", does(s.askApply)})
	offer(outputs && open, binding{"A", "apply with the outputs", "with outputs", does(s.askApplyOutputs)})
	offer(outputs && !open, binding{"a A", "apply the outputs", "apply", does(s.askApplyOutputs)})
	offer(applied, binding{"u", "undo the apply", "undo", does(s.askUndo)})
	offer(run.Resumable(), binding{"c", "resume the run", "resume", s.resume})
	offer(run.Repeatable() && run.Isolated, binding{"r", "retry with chosen paths", "retry", does(s.askRetry)})
	offer(run.Base != nil, binding{"i", "inspect in a shell", "inspect", s.inspect})
	offer(open && !run.Is(record.KindVerify), binding{"v", "verify the result", "verify", s.verify})
	offer(run.Promotable(), binding{"p", "verify, then push", "promote", does(s.askPromote)})
	offer(run.Result != nil && !run.Result.Discarded, binding{"d", "discard the result", "discard", does(s.askDiscard)})
	offer(open && !passed, binding{"a", "apply, with a reason", "apply", does(s.askApply)})
	return choices
}

func (s *resultScreen) resume() tea.Cmd {
	return s.launch(func(ctx context.Context, e *task.Engine) ([]task.Job, error) {
		return oneJob(e.PlanResume(ctx, s.id))
	})
}

func (s *resultScreen) inspect() tea.Cmd {
	return s.launch(func(ctx context.Context, e *task.Engine) ([]task.Job, error) {
		return oneJob(e.PlanInspect(ctx, s.id, nil))
	})
}

func (s *resultScreen) verify() tea.Cmd {
	return s.launch(func(ctx context.Context, e *task.Engine) ([]task.Job, error) {
		return oneJob(e.PlanVerify(ctx, task.Candidate{Name: string(s.id)}))
	})
}

func (s *resultScreen) showOutput() tea.Cmd {
	if n := len(s.screens); n > 1 {
		if _, ok := s.screens[n-2].(*runScreen); ok {
			return s.back()
		}
	}
	return s.push(newRunScreen(s.app, nil, s.id))
}

func (s *resultScreen) askApply() { s.askToWrite(plain.ApplyQuestion(s.run), (*task.Engine).Apply) }

func (s *resultScreen) askApplyOutputs() {
	s.askToWrite(plain.ApplyOutputsQuestion(s.run), (*task.Engine).ApplyOutputs)
}

// applier is one of the engine's ways to apply a run.
type applier func(e *task.Engine, ctx context.Context, id record.ID, breakGlass string) (task.Applied, error)

func (s *resultScreen) askToWrite(question string, write applier) {
	d := &dialog{heading: task.ApplyLabel, lines: []string{question}, grave: true, required: true}
	d.confirm = func(reason string) tea.Cmd {
		apply := func(ctx context.Context, e *task.Engine, _ task.Console, _ *task.Control) ([]string, error) {
			done, err := write(e, ctx, s.id, reason)
			return plain.Applied(done), err
		}
		return s.perform("Applied", apply)
	}
	s.dialog = d
	if !s.run.Passed() {
		const whyApply = "This run did not pass. Type your reason for applying it; it goes into the audit log."
		d.lines = append(d.lines, "", whyApply)
		s.ask(d, "")
	}
}

func (s *resultScreen) askUndo() {
	question := fmt.Sprintf("It takes the result of run %s out of your files. Your later edits stay.", s.id)
	s.dialog = &dialog{heading: task.ApplyLabel, lines: []string{question}, grave: true}
	s.dialog.confirm = func(string) tea.Cmd {
		undo := func(ctx context.Context, e *task.Engine, _ task.Console, _ *task.Control) ([]string, error) {
			done, err := e.Undo(ctx, s.id)
			return plain.Undone(done), err
		}
		return s.perform("Undone", undo)
	}
}

func (s *resultScreen) askRetry() {
	globs := s.run.Call.Only
	if len(s.marked) > 0 {
		globs = nil
	}
	for _, path := range s.marked {
		rel, _ := filepath.Rel(s.run.Call.Folder, path)
		globs = append(globs, config.Rooted(rel, []string{""})...)
	}
	const question = "Run the task again in a fresh worktree. " +
		"Name the paths or globs that it may change, or none to leave its scope as it is."
	s.askWords("Retry", []string{question}, globs, func(only []string) tea.Cmd {
		return s.launch(func(ctx context.Context, e *task.Engine) ([]task.Job, error) {
			return oneJob(e.PlanRetry(ctx, s.id, only))
		})
	})
}

func (s *resultScreen) askDiscard() {
	question := fmt.Sprintf("Drop the result of run %s? You will be told how to get it back.", s.id)
	discard := func(ctx context.Context, e *task.Engine, _ task.Console, _ *task.Control) ([]string, error) {
		done, err := e.Discard(ctx, s.id)
		return plain.Discarded(done), err
	}
	s.dialog = &dialog{heading: "Discard", lines: []string{question}}
	s.dialog.confirm = func(string) tea.Cmd { return s.perform("Discarded", discard) }
}

func (s *resultScreen) askPromote() {
	const question = "Verify the result and, only if it passes, push it and open a pull request?"
	promote := func(
		ctx context.Context, e *task.Engine, console task.Console, control *task.Control,
	) ([]string, error) {
		done, err := e.PromoteOnTerminal(ctx, s.id, console.Borrow, func(job task.Job) {
			e.Run(ctx, []task.Job{job}, console, control)
		})
		return plain.Promoted(done), err
	}
	s.dialog = &dialog{heading: "Promote", lines: []string{question}}
	s.dialog.confirm = func(string) tea.Cmd { return s.perform("Promoted", promote) }
}
