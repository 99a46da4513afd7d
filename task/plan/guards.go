package plan

import (
	"cmp"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// Guards confine a run.
type Guards struct {
	Jail bool `json:"jail,omitempty"`
	// Allow are the paths that stay writable in the jail.
	Allow []string `json:"allow,omitempty"`
	// A change must be within both Scope and Only, where they are set.
	Scope  []string       `json:"scope,omitempty"`
	Only   []string       `json:"only,omitempty"`
	Inputs []config.Input `json:"inputs,omitempty"`
	// InputsUndeclared is set for a task that must list its inputs, and does not.
	InputsUndeclared bool `json:"inputsUndeclared,omitempty"`
	// ReadOnly forbids changes to tracked files.
	ReadOnly bool `json:"readOnly,omitempty"`
	// InForce is what a devtask that a stage calls can count on.
	InForce config.Guards `json:"inForce,omitzero"`
}

// GuardsOf returns the guards that a run's record lists.
func GuardsOf(run record.Run) Guards {
	return Guards{
		Jail: run.Call.Jailed, Scope: run.Call.Scope, Only: run.Call.Only, ReadOnly: run.Is(record.KindVerify),
	}
}

// HasLost reports whether a guard of an earlier plan of the same task is gone.
func (p Plan) HasLost(earlier Plan) bool {
	lostJail := earlier.Guards.Jail && !p.Guards.Jail
	lostScope := len(earlier.Guards.Scope) > 0 && len(p.Guards.Scope) == 0
	return lostJail || lostScope || earlier.Place.Repo != p.Place.Repo
}

// guardsInForce are the task's own. But a nested call has no worktree of its own, so
// it has the scope, the repo and the inputs of the run around it.
func guardsInForce(proj *project.Project, t config.Task, jail bool) config.Guards {
	around := proj.Caller
	if around == nil || t.Repo != "" {
		return config.Guards{Jail: jail, Allow: t.Allow, Scope: t.Scope, Repo: t.Repo, Inputs: t.Inputs}
	}
	inForce := around.Guards
	inForce.Jail = around.Jail || jail
	if !around.Jail {
		inForce.Allow = t.Allow
	}
	if dir := proj.Config.Dir; dir != around.Project && dir != around.Dir {
		inForce.Scope, inForce.Inputs = nil, nil // they start at another config's directory
	}
	return inForce
}

// keepGuards gives a task from the current config the guards of an earlier run of it. A changed scope is
// taken as intended; a removed one may be a mistake, so the old one stays.
func keepGuards(proj *project.Project, t config.Task, run record.Run) (kept config.Task, notices []string, err error) {
	was := run.Call
	if !was.IsCommand() && was.Config != "" && proj.Config.Path == "" {
		return t, nil, record.CodeRefused.Errorf(
			"run %s had the config %s, which is gone, and its guards with it. Restore it, or name it with --config",
			run.ID, was.Config)
	}
	if !isSameRepo(t.Repo, was.Repo) {
		return t, nil, record.CodeRefused.Errorf(
			"run %s was in %s, and task %q now runs in %s. Fix its repo, or start anew: devtask run %s",
			run.ID, repoName(was.Repo), t.Name, repoName(t.Repo), text.Quote(t.Name))
	}
	if len(t.Scope) == 0 && len(was.Scope) > 0 {
		t.Scope = was.Scope
		notices = []string{"The task no longer has a scope, so the earlier run's holds: " + text.List(t.Scope) + "."}
	}
	return t, notices, nil
}

// isSameRepo compares two values of the key repo, which is empty for the config's own.
func isSameRepo(a, b string) bool { return a == b || disk.Same(a, b) }

func repoName(repo string) string { return cmp.Or(repo, "this repository") }

// Isolated adjusts settings for a single run in a worktree that is at least as restricted as an earlier call.
func Isolated(s config.Settings, earlier record.Call) config.Settings {
	s.Isolate = true
	s.Each = ""
	s.Watch = false
	s.Jail = s.Jail || earlier.Jailed
	s.AutoCommit = s.AutoCommit && !earlier.Patch
	s.Branch = cmp.Or(s.Branch, earlier.Branch)
	s.Remote = cmp.Or(s.Remote, earlier.Remote)
	s.Target = cmp.Or(s.Target, earlier.Target)
	if s.Sync == config.SyncPull {
		s.Sync = config.SyncFetch
	}
	return s
}
