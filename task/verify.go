package task

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"devtask/config"
	"devtask/internal/git"
	"devtask/preserve/promote"
	"devtask/sync"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// Candidate names what to verify. With neither field it is the user's work.
type Candidate struct {
	// Name is a run, or else a git revision.
	Name  string
	Patch string
}

// PlanVerify finds a candidate's commit, and plans the checks that it must pass. It fetches the target, unless
// this is a dry run.
func (e *Engine) PlanVerify(ctx context.Context, wanted Candidate) (_ plan.Planned, err error) {
	proj := e.Project
	c := plan.Candidate{ID: proj.Store.NewID()}
	run, isRun := runNamed(ctx, proj, wanted.Name)
	if isRun {
		release := proj.Store.Use(run.ID)
		defer release()
		if proj, err = proj.ReopenFor(ctx, run); err != nil {
			return plan.Planned{}, err
		}
		c.Of = run
	}
	if c.Repo, err = proj.RepoAt(ctx, c.Of.Call.Repo); err != nil {
		return plan.Planned{}, err
	}
	if c.Repo.Head == "" {
		return plan.Planned{}, record.CodeUsage.Errorf(
			"verify compares with a commit, and this repository has none yet")
	}
	settings := plan.Isolated(proj.Settings(), c.Of.Call)
	if settings.DryRun {
		settings.Sync = config.SyncNone
	}
	defer func(repo git.Repo, id record.ID) {
		if err != nil || settings.DryRun { // no record will own these refs
			deleteRefsOf(context.WithoutCancel(ctx), repo, id)
		}
	}(c.Repo.Repo, c.ID)

	source, err := c.Repo.Source()
	if err != nil {
		return plan.Planned{}, err
	}
	if c.Target, err = source.Upstream(ctx, plan.BaseOf(settings).Upstream()); err != nil {
		return plan.Planned{}, err
	}
	if isRun {
		c, err = fromRun(ctx, proj, c)
	} else {
		c, err = fromBase(ctx, proj, c, source, baseFor(proj, wanted, settings), wanted.Patch)
	}
	if err != nil {
		return plan.Planned{}, err
	}
	return plan.Verify(ctx, proj, c, settings)
}

// passVerification has check run a verification, unless the same tree has passed the same checks. It reads the
// verdict from the history, and never trusts check.
func passVerification(
	ctx context.Context, proj *project.Project, planned plan.Planned, check func(plan.Planned),
) (evidence record.Run, passed bool) {
	if evidence, passed = promote.Passed(proj.Store, planned.Verification); !passed {
		check(planned)
		evidence, passed = promote.Passed(proj.Store, planned.Verification)
	}
	return evidence, passed && ctx.Err() == nil
}

func deleteRefsOf(ctx context.Context, repo git.Repo, id record.ID) {
	refs, _ := repo.Refs(ctx, git.RunRef(string(id), ""))
	_ = errors.Join(repo.DeleteRefs(ctx, refs...), repo.Forget(ctx, git.RunRef(string(id), "")))
}

// runNamed finds the run that a candidate's name refers to. If the name is also a git revision, only a run's
// full id counts.
func runNamed(ctx context.Context, proj *project.Project, name string) (record.Run, bool) {
	if name == "" {
		return record.Run{}, false
	}
	run, err := proj.Find(name)
	if err != nil {
		return record.Run{}, false
	}
	if name == string(run.ID) || proj.Repo == nil {
		return run, true
	}
	_, isRevision, _ := proj.Repo.Resolve(ctx, name)
	return run, !isRevision
}

func fromRun(ctx context.Context, proj *project.Project, c plan.Candidate) (plan.Candidate, error) {
	r, err := (&Engine{proj}).result(ctx, c.Of.ID)
	if project.IsNoChanges(err) {
		return c, record.CodeEmptyCandidate.Errorf("there is nothing to verify: %v", err)
	}
	c.Of = r.Run
	c.Commit = r.Commit
	c.Base = plan.ResultOf(r.Run, r.Commit)
	c.Promotable = r.PromotableOnceVerified()
	return c, err
}

func baseFor(proj *project.Project, wanted Candidate, settings config.Settings) plan.Base {
	switch {
	case wanted.Name != "":
		settings.From = config.From(wanted.Name)
	case proj.Overrides.From() == "" && wanted.Patch == "":
		settings.From = config.FromWork
	}
	return plan.BaseOf(settings)
}

// fromBase fills in a candidate that is a revision or the user's work, with an optional patch on top.
func fromBase(
	ctx context.Context, proj *project.Project, c plan.Candidate, source sync.Source, wanted plan.Base, patch string,
) (_ plan.Candidate, err error) {
	pin, base := git.RunRef(string(c.ID), "base"), c.Target
	if wanted.From != config.FromUpstream {
		if base, err = wanted.Find(ctx, source, pin); err != nil {
			return c, err
		}
		c.Notices, c.Warnings = base.Notices, base.Warnings
	}
	c.Commit = base.Commit
	c.Base = record.Base{From: string(wanted.From), Ref: base.Name, Commit: base.Commit, Snapshot: base.Snapshot}
	c.Base.PullRequest = base.IsPullRequest
	if patch == "" {
		return c, nil
	}
	file, err := findPatch(proj.Dir, patch)
	if err != nil {
		return c, err
	}
	c.Commit, err = c.Repo.CommitPatch(ctx, base.Commit, file, pin)
	c.Base.Commit = c.Commit
	c.Base.Ref = fmt.Sprintf("%s applied to %s", filepath.Base(file), base.Name)
	return c, err
}

func findPatch(dir, patch string) (string, error) {
	file := patch
	if !filepath.IsAbs(file) {
		file = filepath.Join(dir, file)
	}
	info, err := os.Stat(file)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return "", record.CodeUsage.Errorf("there is no patch file %s; check the path", patch)
	case info.Size() == 0:
		return "", record.CodeEmptyCandidate.Errorf("there is nothing to verify: the patch %s is empty", patch)
	}
	return file, nil
}
