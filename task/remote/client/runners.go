package client

import (
	"context"
	"slices"
	"sync"

	"devtask/internal/git"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/remote"
)

// Runners holds the connections that the runs of one call share.
type Runners struct {
	ctx context.Context //nolint:containedctx // the lifetime of the call
	// byDigest is keyed by the digest of a runner's definition.
	byDigest map[string]*runner
	// portable caches checkPortable. Its values are of type func() error.
	portable sync.Map
}

type runner struct {
	pool *remote.Pool
	// commits are the bases that are known before any run starts, by repository. One push sends them all.
	commits map[string][]git.Commit
}

// ToolsOf runs an engine's tool in the user's environment, without git's repository variables.
func ToolsOf(proj *project.Project, dir string) remote.Tools {
	return remote.Tools{Procs: proj.Procs, Env: git.Scrub(proj.Env), Dir: dir}
}

// NewRunners prepares a pool for each runner that the plans name. It does not connect yet.
func NewRunners(ctx context.Context, planned []plan.Planned) *Runners {
	rs := &Runners{ctx: ctx, byDigest: map[string]*runner{}}
	binary := remote.OwnBinary()
	for _, p := range planned {
		if p.Runner == nil {
			continue
		}
		key := plan.Hash(p.Runner)
		if rs.byDigest[key] == nil {
			isElsewhere := func(o plan.Planned) bool { return plan.Hash(o.Runner) != key }
			sharing := slices.DeleteFunc(slices.Clone(planned), isElsewhere)
			dialer := remote.Dialer{
				Tools: ToolsOf(p.Project, p.Place.Project), Runner: *p.Runner, Home: p.Project.Home, Binary: binary,
			}
			rs.byDigest[key] = &runner{remote.NewPool(dialer, len(sharing)), map[string][]git.Commit{}}
		}
		commits := rs.byDigest[key].commits
		if fixed := p.Base.Fixed; fixed != nil && !fixed.Snapshot &&
			!slices.Contains(commits[p.Place.Repo], fixed.Commit) {
			commits[p.Place.Repo] = append(commits[p.Place.Repo], fixed.Commit)
		}
	}
	return rs
}

// Close returns when every connection has ended, and its container or Job is removed.
func (rs *Runners) Close() (warnings []string) {
	for _, r := range rs.byDigest {
		warnings = append(warnings, r.pool.Close()...)
	}
	return warnings
}

// checkPortable checks each set of commits once, for all the runs that push it.
func (rs *Runners) checkPortable(repo *project.Repo, gitConfig git.Config, commits []git.Commit) error {
	check, _ := rs.portable.LoadOrStore(repo.GitDir+plan.Hash(commits), sync.OnceValue(func() error {
		return plan.CheckPortable(rs.ctx, repo.Repo, gitConfig, commits)
	}))
	return check.(func() error)()
}

// Reservation is one run's place in a runner's connection pool.
type Reservation struct {
	*runner
	runners *Runners
	isTaken bool
}

// Reserve returns the slot of a plan that NewRunners was given. It must be released.
func (rs *Runners) Reserve(p plan.Plan) *Reservation {
	return &Reservation{runner: rs.byDigest[plan.Hash(p.Runner)], runners: rs}
}

func (s *Reservation) take(ctx context.Context, progress func(string)) (*remote.Conn, func(), error) {
	s.isTaken = true
	return s.pool.Take(ctx, progress)
}

// Release tells the pool not to wait for a run that ended before it connected.
func (s *Reservation) Release() {
	if !s.isTaken {
		s.pool.Skip()
	}
}
