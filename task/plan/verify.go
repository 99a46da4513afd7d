package plan

import (
	"context"
	"fmt"
	"slices"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/promote/policy"
	"devtask/sync"
	"devtask/task/history"
	"devtask/task/project"
	"devtask/task/record"
)

// Candidate is a commit to verify.
type Candidate struct {
	// ID is that of the verification, which pins what it needs under that name.
	ID   record.ID
	Repo *project.Repo
	// Commit decides the paths. Base is what is checked out: it, or its merge with Target.
	Commit git.Commit
	Base   record.Base
	Target sync.Base
	// Of is the run that made it, if any.
	Of record.Run
	// Promotable is set when a pass leaves only `devtask promote` to be done.
	Promotable        bool
	Notices, Warnings []string
}

// Verify plans the checks that a candidate must pass.
func Verify(ctx context.Context, proj *project.Project, c Candidate, settings config.Settings) (Planned, error) {
	fork, changes, err := c.changes(ctx)
	if err != nil {
		return Planned{}, err
	}
	steps, err := policy.Plan(proj.Config.Policy, c.Repo.Folder, git.ChangedPaths(changes))
	if err != nil {
		return Planned{}, err
	}
	tree, err := c.Repo.TreeOf(ctx, c.Base.Commit)
	if err != nil {
		return Planned{}, err
	}
	var checks []record.Check
	var phases []Stages
	for _, step := range steps {
		checks = append(checks, step.Check)
		if !step.Waived {
			phases = append(phases, step.Stages)
		}
	}
	if len(phases) == 0 && c.Of.ID != "" && !c.Of.Passed() {
		c.Promotable = false
		c.Warnings = append(c.Warnings,
			fmt.Sprintf("Every check is waived, so run %s still counts as not passed.", c.Of.ID))
	}

	// Use no cached worktree, and in the jail no shared cache: a task may have altered them.
	t := proj.Config.Share(config.Task{Name: "verify", Desc: "verify " + c.Base.Ref, Repo: c.Of.Call.Repo})
	t.Allow = nil
	settings.Fresh = true
	settings.AutoCommit = false
	settings.Jail = settings.Jail || c.madeInJail(ctx, proj.Store, changes, fork)
	p, err := build(ctx, request{
		proj: proj, kind: record.KindVerify, id: c.ID, task: t, settings: settings, phases: phases,
		artifacts: settings.Artifacts, fixed: &c.Base,
		notices:  slices.Concat(c.Target.Notices, c.Notices),
		warnings: slices.Concat(c.Target.Warnings, c.Warnings),
	})
	if err != nil {
		return Planned{}, err
	}
	p.Verification = &record.Verification{
		Candidate: c.Base.Ref, Of: c.Of.ID, Tree: tree, Target: c.Target.Name, TargetCommit: c.Target.Commit,
		Merged: c.Base.Commit != c.Commit, Promotable: c.Promotable, Checks: checks,
		Plan: checksDigest(fmt.Sprint(settings.Jail, c.Repo.Folder), p.Provided, phases, checks),
	}
	return p, nil
}

// checksDigest is stored, and decides whether a pass still counts, so its form is fixed.
func checksDigest(where string, given Provided, phases []Stages, checks []record.Check) string {
	var definitions [][]config.Stage
	for _, stages := range phases {
		definitions = append(definitions, stages)
	}
	parts := []string{where, Hash(config.Workspace(given.Workspace)), Hash(given.Dotenv), Hash(definitions)}
	for _, check := range checks {
		parts = append(parts, fmt.Sprint(check.Name, check.Waived))
	}
	return Hash(parts)
}

// changes are the candidate's own, since it forked from the target.
func (c Candidate) changes(ctx context.Context) (fork git.Commit, changes []git.Change, err error) {
	fork, found, err := c.Repo.MergeBase(ctx, c.Target.Commit, c.Commit)
	if err != nil {
		return "", nil, err
	}
	if !found {
		return "", nil, record.CodeRefused.Errorf("%s shares no history with %s, so what it changes cannot be told. "+
			"In a shallow clone: git fetch --unshallow", c.Base.Ref, c.Target.Name)
	}
	changes, err = c.Repo.Diff(ctx, fork.Tree(), c.Commit.Tree())
	if err == nil && len(changes) == 0 {
		err = record.CodeEmptyCandidate.Errorf(
			"there is nothing to verify: %s has no changes that %s lacks", text.Safe(c.Base.Ref), c.Target.Name)
	}
	return fork, changes, err
}

// madeInJail reports whether a run in the jail made these changes, or any of their
// commits, however the candidate was named.
func (c Candidate) madeInJail(ctx context.Context, store history.Store, changes []git.Change, fork git.Commit) bool {
	const mostCommits = 1000
	runs, _ := store.List()
	isOther := func(s history.Summary) bool { return !s.Jailed || !s.HasResult || s.Verified != "" }
	runs = slices.DeleteFunc(runs, isOther)
	if len(runs) == 0 {
		return false
	}
	commits, err := c.Repo.Log(ctx, string(fork)+".."+string(c.Commit), mostCommits)
	digest := preserve.Digest(changes)
	return err != nil || slices.ContainsFunc(runs, func(s history.Summary) bool {
		isResult := func(entry git.LogEntry) bool { return entry.Commit == s.Result.Commit }
		return s.Result.Digest == digest || slices.ContainsFunc(commits, isResult)
	})
}
