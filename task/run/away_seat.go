package run

import (
	"context"
	"slices"

	"devtask/internal/git"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/remote"
)

// destination is a runner, with what a call wants of it.
type destination struct {
	pool *remote.Pool
	// commits are the bases that are known before any run starts, by repository. They go together.
	commits map[string][]git.Commit
}

// ToolsOf runs an engine's tool as the user would, but never aims it at their repository.
func ToolsOf(proj *project.Project, dir string) remote.Tools {
	return remote.Tools{Procs: proj.Procs, Env: git.Scrub(proj.Env), Dir: dir}
}

// Expect readies the runners of a call's plans. It connects to none.
func (c *Call) Expect(planned []plan.Planned) {
	binary := remote.OwnBinary()
	for _, p := range planned {
		if p.Runner == nil {
			continue
		}
		key := plan.Hash(p.Runner)
		if c.destinations[key] == nil {
			isElsewhere := func(o plan.Planned) bool { return plan.Hash(o.Runner) != key }
			sharing := slices.DeleteFunc(slices.Clone(planned), isElsewhere)
			dialer := remote.Dialer{
				Tools:  ToolsOf(p.Project, p.Place.Project),
				Runner: *p.Runner,
				Home:   p.Project.Home,
				Binary: binary,
			}
			c.destinations[key] = &destination{remote.NewPool(dialer, len(sharing)), map[string][]git.Commit{}}
		}
		commits := c.destinations[key].commits
		if fixed := p.Base.Fixed; fixed != nil && !fixed.Snapshot &&
			!slices.Contains(commits[p.Place.Repo], fixed.Commit) {
			commits[p.Place.Repo] = append(commits[p.Place.Repo], fixed.Commit)
		}
	}
}

// Disconnect returns when nothing of the call is left on any runner.
func (c *Call) Disconnect() (warnings []string) {
	for _, d := range c.destinations {
		warnings = append(warnings, d.pool.Close()...)
	}
	return warnings
}

// seat is one run's claim on a destination.
type seat struct {
	*destination
	isTaken bool
}

func (s *seat) take(ctx context.Context, progress func(string)) (*remote.Link, func(), error) {
	s.isTaken = true
	return s.pool.Take(ctx, progress)
}

func (s *seat) leave() {
	if !s.isTaken {
		s.pool.Skip()
	}
}
