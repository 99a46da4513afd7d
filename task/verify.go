package task

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/sync"
	"devtask/task/history"
	"devtask/task/policy"
	"devtask/task/record"
)

const verifyName = "verify"

// Candidate names what to verify. With neither field it is the user's work.
type Candidate struct {
	// Name is a run, or else a git revision.
	Name  string
	Patch string
}

// candidate is a commit to check, with where it came from.
type candidate struct {
	id     record.ID
	site   *site
	base   record.Base
	commit git.Commit
	// of is the run that made it.
	of                record.Run
	notices, warnings []string
}

// PlanVerify plans the checks that a candidate must pass. It fetches the target,
// unless this is a dry run.
func (e *Engine) PlanVerify(ctx context.Context, wanted Candidate) (job Job, err error) {
	c := candidate{id: e.store.NewID()}
	if run, found := e.runNamed(ctx, wanted.Name); found {
		defer e.store.Use(run.ID)()
		if e, err = e.reopenToVerify(ctx, run); err != nil {
			return Job{}, err
		}
		c.of = run
	}
	if c.site, err = e.siteAt(ctx, c.of.Call.Repo); err != nil {
		return Job{}, err
	}
	if c.site.head == "" {
		return Job{}, record.CodeUsage.Errorf("verify compares with a commit, and this repository has none yet")
	}
	settings := isolated(e.Settings(), c.of.Call)
	if settings.DryRun {
		settings.Sync = config.SyncNone
	}
	defer func() {
		if err != nil || settings.DryRun { // no record will own these refs
			refs, _ := c.site.repo.Refs(context.WithoutCancel(ctx), git.RunRef(string(c.id), ""))
			_ = c.site.repo.DeleteRefs(context.WithoutCancel(ctx), refs...)
		}
	}()
	source, mode, err := c.site.source(settings.Sync)
	if err != nil {
		return Job{}, err
	}
	target, err := source.Upstream(ctx, sync.Upstream{Remote: settings.Remote, Target: settings.Target, Mode: mode})
	if err != nil {
		return Job{}, err
	}
	if err = e.resolveCandidate(ctx, &c, wanted, source, mode, target); err != nil {
		return Job{}, err
	}
	if job, err = e.verification(ctx, c, c.commit, target, settings); err == nil {
		job.Record.Verification.Promotable = c.of.Promotable()
	}
	return job, err
}

// runNamed finds the run that a candidate's name means. Of a run and a revision
// with one name, the revision must be spelt out in full.
func (e *Engine) runNamed(ctx context.Context, name string) (record.Run, bool) {
	if name == "" {
		return record.Run{}, false
	}
	run, err := e.Find(name)
	return run, err == nil && (name == string(run.ID) || !e.isRevision(ctx, name))
}

func (e *Engine) isRevision(ctx context.Context, name string) bool {
	if e.site == nil {
		return false
	}
	_, found, _ := e.site.repo.Resolve(ctx, name)
	return found
}

// reopenToVerify reads the policy from the user's config, also for a run of exec.
func (e *Engine) reopenToVerify(ctx context.Context, run record.Run) (*Engine, error) {
	run.Call.Argv = nil
	return e.reopenFor(ctx, run)
}

func (e *Engine) resolveCandidate(ctx context.Context, c *candidate, wanted Candidate, source sync.Source, mode sync.Mode, target sync.Base) error {
	pin, settings := git.RunRef(string(c.id), "base"), e.Settings()
	if c.of.ID != "" {
		r, err := e.result(ctx, c.of.ID)
		if changedNothing(err) {
			return record.CodeEmptyCandidate.Errorf("there is nothing to verify: %v", err)
		}
		c.fromRun(r)
		return err
	}
	switch {
	case wanted.Name != "":
		settings.From = config.From(wanted.Name)
	case e.overrides.From() == "" && wanted.Patch == "":
		settings.From = config.FromWork
	}
	base := target
	var err error
	if settings.From != config.FromUpstream {
		if base, err = findBase(ctx, source, mode, settings, pin); err != nil {
			return err
		}
		c.notices, c.warnings = base.Notices, base.Warnings
	}
	c.base = record.Base{From: string(settings.From), Ref: base.Name, Commit: base.Commit, Snapshot: base.Snapshot}
	if c.commit = base.Commit; wanted.Patch == "" {
		return nil
	}
	patch := wanted.Patch
	if !filepath.IsAbs(patch) {
		patch = filepath.Join(e.options.Dir, patch)
	}
	if info, statErr := os.Stat(patch); statErr != nil || !info.Mode().IsRegular() {
		return record.CodeUsage.Errorf("there is no patch file %s; check the path", wanted.Patch)
	} else if info.Size() == 0 {
		return record.CodeEmptyCandidate.Errorf("there is nothing to verify: the patch %s is empty", wanted.Patch)
	}
	c.commit, err = e.commitPatch(ctx, c.site, base.Commit, patch, pin)
	c.base.Ref, c.base.Commit = fmt.Sprintf("%s applied to %s", filepath.Base(patch), base.Name), c.commit
	return err
}

func (c *candidate) fromRun(r result) {
	c.of, c.commit = r.Run, r.commit
	c.base = record.Base{From: string(r.commit), Ref: "the result of " + string(r.ID), Commit: r.commit}
	if r.Base != nil {
		c.base.Snapshot = r.Base.Snapshot
	}
}

// verification plans the checks of the commit checked, which is the candidate or
// its merge with the target. The paths are always the candidate's own.
func (e *Engine) verification(ctx context.Context, c candidate, checked git.Commit, target sync.Base, settings config.Settings) (Job, error) {
	repo := c.site.repo
	fork, found, err := repo.MergeBase(ctx, target.Commit, c.commit)
	if err != nil || !found {
		return Job{}, cmp.Or(err, error(record.CodeRefused.Errorf(
			"%s shares no history with %s, so what it changes cannot be told. In a shallow clone: git fetch --unshallow", c.base.Ref, target.Name)))
	}
	changes, err := repo.Diff(ctx, fork.Tree(), c.commit.Tree())
	if err != nil {
		return Job{}, err
	}
	if len(changes) == 0 {
		return Job{}, record.CodeEmptyCandidate.Errorf("there is nothing to verify: %s has no changes that %s lacks", text.Safe(c.base.Ref), target.Name)
	}
	steps, err := policy.Plan(e.Project.Policy, c.site.folder, git.ChangedPaths(changes))
	if err != nil {
		return Job{}, err
	}
	v := &record.Verification{Candidate: c.base.Ref, Of: c.of.ID, Target: target.Name, TargetCommit: target.Commit, Merged: checked != c.commit}
	if v.Tree, err = repo.TreeOf(ctx, checked); err != nil {
		return Job{}, err
	}
	var phases [][]config.Stage
	for _, step := range steps {
		if v.Checks = append(v.Checks, step.Check); !step.Waived {
			phases = append(phases, step.Stages)
		}
	}

	// No parked tree, and in the jail no shared cache: a task may have altered them.
	t := e.Project.Share(config.Task{Name: verifyName, Desc: "verify " + c.base.Ref, Repo: c.of.Call.Repo})
	t.Allow, t.Artifacts = nil, nil
	settings.Fresh, settings.AutoCommit = true, false
	settings.Jail = settings.Jail || e.madeInJail(ctx, repo, changes, fork, c.commit)
	job, err := e.newJob(ctx, t, settings, phases, nil)
	if err != nil {
		return Job{}, err
	}
	definitions := []string{fmt.Sprint(settings.Jail, c.site.folder), digest(job.workspace()), digest(job.dotenv), digest(phases)}
	for _, check := range v.Checks {
		definitions = append(definitions, fmt.Sprint(check.Name, check.Waived))
	}
	v.Plan = digest(definitions)
	c.base.Commit = checked
	job.Record.Base, job.Record.ID, job.Record.Verification = &c.base, c.id, v
	job.Record.Notices, job.Record.Warnings = slices.Concat(target.Notices, c.notices), slices.Concat(target.Warnings, c.warnings)
	return job.requireWorktree(verifyName)
}

// madeInJail reports whether a jailed run made these changes, or any of their
// commits, however the candidate was named.
func (e *Engine) madeInJail(ctx context.Context, repo git.Repo, changes []git.Change, fork, tip git.Commit) bool {
	runs, _ := e.store.List()
	runs = slices.DeleteFunc(runs, func(s history.Summary) bool { return !s.Jailed || !s.HasResult || s.Verified != "" })
	if len(runs) == 0 {
		return false
	}
	commits, err := repo.Log(ctx, string(fork)+".."+string(tip), maxEach)
	same := preserve.Digest(changes)
	return err != nil || slices.ContainsFunc(runs, func(s history.Summary) bool {
		return s.Result.Digest == same || slices.ContainsFunc(commits, func(c git.LogEntry) bool { return c.Commit == s.Result.Commit })
	})
}

// verified finds the latest verification of this very tree by this very plan, if
// it passed.
func (e *Engine) verified(v *record.Verification) (record.Run, bool) {
	runs, _ := e.store.List()
	i := slices.IndexFunc(runs, func(s history.Summary) bool { return s.Verified == history.Verified(v.Tree, v.Plan) })
	if i < 0 {
		return record.Run{}, false
	}
	run, err := e.store.Load(runs[i].ID)
	return run, err == nil && run.Status == record.Pass && run.Verification != nil && run.Verification.Tree == v.Tree && run.Verification.Plan == v.Plan
}
