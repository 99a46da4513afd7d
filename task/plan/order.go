package plan

import (
	"cmp"
	"context"
	"slices"

	"devtask/config"
	"devtask/config/expand"
	"devtask/config/settings"
	"devtask/internal/proc"
	"devtask/task/project"
)

// runsOf reads a call, and returns one task for each of its runs. Tasks that run in order on the
// user's work are joined into one, so that each sees what those before it did.
func runsOf(
	ctx context.Context, proj *project.Project, words, args []string, after *Followed,
) (tasks []called, variables proc.Env, err error) {
	inOneRun := proj.Settings().Serial
	tasks, variables, err = readCall(ctx, proj, words, inOneRun)
	if err != nil || len(tasks) < 2 {
		return tasks, variables, err
	}
	overrides := overridesOfCall(proj, after)
	if !inOneRun {
		if inOneRun, err = sharesRun(proj, tasks, overrides); err != nil || !inOneRun {
			return tasks, variables, err
		}
		if tasks, _, err = readCall(ctx, proj, words, inOneRun); err != nil {
			return nil, nil, err
		}
	}
	if err = checkTakeArgs(tasks, args); err != nil {
		return nil, nil, err
	}
	members := make([]config.Task, len(tasks))
	for i, one := range tasks {
		members[i] = one.task
	}
	joined, err := expand.Serial(proj.Config.Project, members, overrides)
	return []called{{proj: proj, task: joined}}, variables, err
}

// overridesOfCall also has the base, if the call leaves its tasks no choice of one.
func overridesOfCall(proj *project.Project, after *Followed) settings.Layer {
	switch {
	case after != nil:
		return proj.Overrides.WithFrom(cmp.Or(config.From(after.Run.Call.From), config.FromUpstream))
	case proj.Caller != nil || obstacleToWorktree(proj.Repo) != "":
		return proj.Overrides.WithFrom(config.FromWork).Isolated()
	default:
		return proj.Overrides
	}
}

// sharesRun refuses tasks that take turns on different bases. Those of a glob, and those of a
// folder with a workspace of its own, need their own worktrees.
func sharesRun(proj *project.Project, tasks []called, overrides settings.Layer) (bool, error) {
	turns := tasks[len(tasks)-1].turn + 1
	if turns == 1 {
		return false, nil
	}
	first := settings.For(tasks[0].proj.Config.Project, tasks[0].task, overrides)
	for _, other := range tasks[1:] {
		theirs := settings.For(other.proj.Config.Project, other.task, overrides)
		if err := expand.CheckSameBase(tasks[0].task, other.task, first, theirs); err != nil {
			return false, err
		}
	}
	hasOwnWorkspace := func(c called) bool { return c.proj != proj && !c.proj.Config.Workspace.IsEmpty() }
	isOnWork := !first.Isolate || first.Watch || BaseOf(first).IsSnapshot()
	return isOnWork && turns == len(tasks) && !slices.ContainsFunc(tasks, hasOwnWorkspace), nil
}

// runsAlone reports whether no other task of the call has the same turn as the one at i.
func runsAlone(tasks []called, i int) bool {
	return (i == 0 || tasks[i-1].turn != tasks[i].turn) && (i == len(tasks)-1 || tasks[i+1].turn != tasks[i].turn)
}
