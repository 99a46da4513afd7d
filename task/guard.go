package task

import (
	"cmp"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task/record"
)

// guards are those in force while the job runs. A nested call has no worktree of
// its own, so it has the scope, the repo and the inputs of the run around it.
func (j Job) guards() config.Guards {
	t, around := j.task, j.engine.parent
	own := config.Guards{Jail: j.Settings.Jail, Allow: t.Allow, Scope: t.Scope, Repo: t.Repo, Inputs: t.Inputs}
	if around == nil || t.Repo != "" {
		return own
	}
	inForce := around.Guards
	inForce.Jail = around.Jailed || own.Jail
	if !around.Jailed {
		inForce.Allow = own.Allow
	}
	if dir := j.engine.Project.Dir; dir != around.Project && dir != around.Dir {
		inForce.Scope, inForce.Inputs = nil, nil // they start at another config's folder
	}
	return inForce
}

// checkScopeInPlace lets only a flag or a variable set a scope aside.
func (j Job) checkScopeInPlace() error {
	isAsked := !new(config.Project).Settings(config.Task{}, j.engine.overrides).Isolate
	if len(j.task.Scope) == 0 || j.Settings.Isolate || isAsked {
		return nil
	}
	return record.CodeUsage.Errorf("task %q has a scope, which only a worktree can keep, and a config says "+
		"isolate: false. Give the task isolate: true, or call it with --no-worktree-isolation", j.task.Name)
}

// keepGuards gives a task, as today's config has it, what confined an earlier run
// of it. A scope that was rewritten is a decision; one that is gone may be a slip.
func (e *Engine) keepGuards(t config.Task, run record.Run) (kept config.Task, notices []string, err error) {
	was := run.Call
	if was.Argv == nil && was.Config != "" && e.Project.Path == "" {
		return t, nil, record.CodeRefused.Errorf(
			"run %s had the config %s, which is gone, and its guards with it. Bring it back, or name it with --config",
			run.ID, was.Config)
	}
	if t.Repo != was.Repo && !disk.Same(t.Repo, was.Repo) {
		const here = "this repository"
		return t, nil, record.CodeRefused.Errorf(
			"run %s was in %s, and task %q now runs in %s. Mend its repo, or start anew: devtask run %s",
			run.ID, cmp.Or(was.Repo, here), t.Name, cmp.Or(t.Repo, here), text.Quote(t.Name))
	}
	if len(t.Scope) == 0 && len(was.Scope) > 0 {
		t.Scope = was.Scope
		notices = []string{"The task no longer has a scope, so the earlier run's holds: " + text.List(t.Scope) + "."}
	}
	return t, notices, nil
}
