package plan

import (
	"cmp"
	"context"
	"slices"

	"devtask/config"
	"devtask/internal/proc"
	site "devtask/task/project"
)

// runsOf reads a call, and returns one task for each of its runs. Tasks that run in order on the
// user's work are joined into one, so that each sees what those before it did.
func runsOf(
	ctx context.Context, s *site.Site, words, args []string, after *Followed,
) (tasks []called, variables proc.Env, err error) {
	inOneRun := s.Settings().Serial
	tasks, variables, err = readCall(ctx, s, words, inOneRun)
	if err != nil || len(tasks) < 2 {
		return tasks, variables, err
	}
	overrides := overridesOfCall(s, after)
	if !inOneRun {
		if inOneRun, err = sharesRun(s, tasks, overrides); err != nil || !inOneRun {
			return tasks, variables, err
		}
		if tasks, _, err = readCall(ctx, s, words, inOneRun); err != nil {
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
	joined, err := s.Project.Serial(members, overrides)
	return []called{{site: s, task: joined}}, variables, err
}

// overridesOfCall also has the base, if the call leaves its tasks no choice of one.
func overridesOfCall(s *site.Site, after *Followed) config.Overrides {
	switch {
	case after != nil:
		return s.Overrides.WithFrom(cmp.Or(config.From(after.Run.Call.From), config.FromUpstream))
	case s.Caller != nil || obstacleToWorktree(s.Repo) != "":
		return s.Overrides.WithFrom(config.FromWork).Isolated()
	default:
		return s.Overrides
	}
}

// sharesRun refuses tasks that take turns on different bases. Those of a glob, and those of a
// folder with a workspace of its own, need their own worktrees.
func sharesRun(s *site.Site, tasks []called, overrides config.Overrides) (bool, error) {
	turns := tasks[len(tasks)-1].turn + 1
	if turns == 1 {
		return false, nil
	}
	first := tasks[0].site.Project.Settings(tasks[0].task, overrides)
	for _, other := range tasks[1:] {
		settings := other.site.Project.Settings(other.task, overrides)
		if err := config.CheckSameBase(tasks[0].task, other.task, first, settings); err != nil {
			return false, err
		}
	}
	hasOwnWorkspace := func(c called) bool { return c.site != s && !c.site.Project.Workspace.IsEmpty() }
	isOnWork := !first.Isolate || first.Watch || BaseOf(first).IsSnapshot()
	return isOnWork && turns == len(tasks) && !slices.ContainsFunc(tasks, hasOwnWorkspace), nil
}

// runsAlone reports whether no other task of the call has the same turn as the one at i.
func runsAlone(tasks []called, i int) bool {
	return (i == 0 || tasks[i-1].turn != tasks[i].turn) && (i == len(tasks)-1 || tasks[i+1].turn != tasks[i].turn)
}
