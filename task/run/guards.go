package run

import (
	"context"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/jail"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
)

// checkGuards refuses a task whose jail or inputs cannot be had, before anything is fetched.
func (r run) checkGuards(ctx context.Context) error {
	guards := r.plan.Guards
	if guards.Jail && r.plan.Runner == nil { // a runner checks its own
		if err := jail.Available(); err != nil {
			return jailUnavailable(err)
		}
	}
	if guards.InputsUndeclared {
		return record.CodeInputUndeclared.Errorf(
			"task %q has repo, so it must list its inputs; if it needs none, write inputs: []", r.plan.Task)
	}
	return worktree.CheckInputs(ctx, r.plan.Place.Project, inputsOf(guards))
}

func inputsOf(guards plan.Guards) []worktree.Input {
	inputs := make([]worktree.Input, len(guards.Inputs))
	for i, input := range guards.Inputs {
		inputs[i] = worktree.Input(input)
	}
	return inputs
}

// judge holds what a task did against its guards.
type judge struct {
	repo git.Repo
	// tree is nil for work that has come from a runner. Start is where HEAD was.
	tree  *worktree.Tree
	start git.Commit
	// folder is where the guards' paths start.
	folder string
	guards plan.Guards
}

func judgeIn(tree *worktree.Tree, repo *project.Repo, folder string, guards plan.Guards) judge {
	return judge{repo: repo.Repo, tree: tree, start: tree.Start(), folder: folder, guards: guards}
}

// overstep says what the task did that it must not.
func (j judge) overstep(ctx context.Context, work preserve.Work) *record.Problem {
	if j.tree != nil {
		if work.Vanished || j.tree.Lost {
			return record.CodeWorktreeGone.Errorf(
				"the worktree was deleted or moved during the run, by the task or from outside")
		}
		changed := worktree.ChangedInputs(filepath.Join(j.tree.Dir, j.folder), inputsOf(j.guards))
		if len(changed) > 0 {
			return record.CodeInputChanged.Errorf("the task changed its pinned inputs: %s", text.List(changed))
		}
	}
	if descends, err := j.repo.IsAncestor(ctx, j.start, work.Head); err != nil || !descends {
		return record.CodeHistoryRewound.Errorf("the task moved HEAD to %s, which does not descend from the base %s",
			work.Head.Short(), j.start.Short())
	}
	if j.guards.ReadOnly && len(work.Altered) > 0 {
		return record.CodeCheckWrote.Errorf(
			"a check changed tracked files, so what was checked is not the candidate: %s", text.List(work.Altered))
	}
	return j.checkScope(ctx, work)
}

func (j judge) checkScope(ctx context.Context, work preserve.Work) *record.Problem {
	scopes := slices.DeleteFunc([][]string{j.guards.Only, j.guards.Scope}, func(s []string) bool { return len(s) == 0 })
	files := work.Files
	if len(scopes) > 0 && work.Head != j.start {
		committed, err := j.repo.PathsInHistory(ctx, j.start, work.Head)
		if err != nil {
			return record.CodeOutOfScope.Errorf(
				"the task's commits cannot be read, so its scope cannot be checked: %v", err)
		}
		files = slices.Concat(files, committed)
		slices.Sort(files)
		files = slices.Compact(files)
	}
	for _, scope := range scopes {
		globs := config.Rooted(j.folder, scope)
		outside := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return config.Matches(globs, file) })
		if len(outside) > 0 {
			return record.CodeOutOfScope.Errorf("the task changed %s outside its scope (%s): %s",
				text.Count(len(outside), "path"), text.List(scope), text.List(outside))
		}
	}
	return nil
}
