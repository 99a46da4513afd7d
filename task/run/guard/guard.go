// Package guard enforces the guards of a task: its jail, pinned inputs and scope, and that a check writes nothing.
package guard

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/jail"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run/runstate"
	"devtask/worktree"
)

// Check refuses a task whose jail or pinned inputs are unavailable, before anything is fetched.
func Check(ctx context.Context, p plan.Plan) error {
	guards := p.Guards
	if guards.Jail && p.Runner == nil { // a runner checks its own
		if err := jail.Available(); err != nil {
			return JailUnavailable(err)
		}
	}
	if guards.InputsUndeclared {
		return record.CodeInputUndeclared.Errorf(
			"task %q has repo, so it must list its inputs; if it needs none, write inputs: []", p.Task)
	}
	return worktree.CheckInputs(ctx, p.Place.Project, PinnedInputs(guards))
}

// PinnedInputs converts a plan's pinned inputs for the package worktree.
func PinnedInputs(guards plan.Guards) []worktree.Input {
	inputs := make([]worktree.Input, len(guards.Inputs))
	for i, input := range guards.Inputs {
		inputs[i] = worktree.Input(input)
	}
	return inputs
}

// Judge checks a task's changes against its guards.
type Judge struct {
	Repo git.Repo
	// Tree is nil for a result from a worker. Start is the commit at which HEAD began.
	Tree  *worktree.Tree
	Start git.Commit
	// Dir is the directory that the guards' paths are relative to.
	Dir    string
	Guards plan.Guards
}

// JudgeIn returns the judge of a run in a local worktree.
func JudgeIn(tree *worktree.Tree, repo *project.Repo, dir string, guards plan.Guards) Judge {
	return Judge{Repo: repo.Repo, Tree: tree, Start: tree.Start(), Dir: dir, Guards: guards}
}

// Violation returns the first guard that the task has violated, or nil.
func (j Judge) Violation(ctx context.Context, work preserve.Work) *record.Problem {
	if j.Tree != nil {
		if work.Vanished || j.Tree.Lost {
			return record.CodeWorktreeGone.Errorf(
				"the worktree was deleted or moved during the run, by the task or from outside")
		}
		changed := worktree.ChangedInputs(filepath.Join(j.Tree.Dir, j.Dir), PinnedInputs(j.Guards))
		if len(changed) > 0 {
			return record.CodeInputChanged.Errorf("the task changed its pinned inputs: %s", text.List(changed))
		}
	}
	if descends, err := j.Repo.IsAncestor(ctx, j.Start, work.Head); err != nil || !descends {
		return record.CodeHistoryRewound.Errorf("the task moved HEAD to %s, which does not descend from the base %s",
			work.Head.Short(), j.Start.Short())
	}
	if j.Guards.ReadOnly && len(work.Altered) > 0 {
		return record.CodeCheckWrote.Errorf(
			"a check changed tracked files, so what was checked is not the candidate: %s", text.List(work.Altered))
	}
	if problem := j.checkScope(ctx, work); problem != nil || len(work.Unresolved) == 0 {
		return problem
	}
	return record.CodeConflict.Errorf(
		"the task left conflict markers in %s; resume the run to resolve them", text.List(work.Unresolved))
}

func (j Judge) checkScope(ctx context.Context, work preserve.Work) *record.Problem {
	scopes := slices.DeleteFunc([][]string{j.Guards.Only, j.Guards.Scope}, func(s []string) bool { return len(s) == 0 })
	files := work.Files
	if len(scopes) > 0 && work.Head != j.Start {
		committed, err := j.Repo.PathsInHistory(ctx, j.Start, work.Head)
		if err != nil {
			return record.CodeOutOfScope.Errorf(
				"the task's commits cannot be read, so its scope cannot be checked: %v", err)
		}
		files = slices.Concat(files, committed)
	}
	for _, scope := range scopes {
		if outside := outsideScope(files, j.Dir, scope); len(outside) > 0 {
			return record.CodeOutOfScope.Errorf("the task changed %s outside its scope (%s): %s",
				text.Count(len(outside), "path"), text.List(scope), text.List(outside))
		}
	}
	return nil
}

// JailUnavailable is the error of a task whose jail cannot be set up.
func JailUnavailable(cause error) error {
	return record.CodeJailUnavailable.Errorf("the task asks for the jail, so it was not run: %v", cause)
}

// Overrule halts a run that violated a guard. An interrupted or orphaned run keeps its status, and gets a warning.
func Overrule(f *runstate.Feed, o runstate.Outcome, problem *record.Problem) runstate.Outcome {
	if problem == nil {
		return o
	}
	o.GuardBroken = true
	if o.Status != record.Interrupted && o.Status != record.Orphaned {
		return o.HaltedBy(problem)
	}
	WarnOnce(f, problem)
	return o
}

// WarnOnce adds a violation as a warning, unless an earlier attempt to save has done so.
func WarnOnce(f *runstate.Feed, problem *record.Problem) {
	warning := strings.ToUpper(problem.Message[:1]) + problem.Message[1:] + "."
	if !slices.Contains(f.State().Warnings, warning) {
		f.Warn("%s", warning)
	}
}

// CheckCarried compares the changes that a follow-up builds on with its scope. No later commit can
// remove a path from the history, so the run is halted before any stage starts.
func CheckCarried(ctx context.Context, p plan.Plan, repo git.Repo, base git.Commit) error {
	origin, scope := p.Earlier.Origin.Commit, p.Guards.Scope
	if len(scope) == 0 {
		return nil
	}
	changes, err := repo.Diff(ctx, origin.Tree(), base.Tree())
	if err != nil {
		return err
	}
	committed, err := repo.PathsInHistory(ctx, origin, base)
	if err != nil {
		return err
	}
	outside := outsideScope(append(committed, git.ChangedPaths(changes)...), p.Place.Folder, scope)
	if len(outside) == 0 {
		return nil
	}
	return runstate.Stopped{Halt: record.CodeOutOfScope.Errorf(
		"no stage was run, since the result of run %s has %s outside this task's scope (%s): %s",
		p.Earlier.After, text.Count(len(outside), "path"), text.List(scope), text.List(outside))}
}

// outsideScope returns the files that no glob of scope matches, sorted. The globs are relative to dir.
func outsideScope(files []string, dir string, scope []string) []string {
	globs := config.Rooted(dir, scope)
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	return slices.DeleteFunc(files, func(file string) bool { return config.Matches(globs, file) })
}
