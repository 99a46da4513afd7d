package task

import (
	"context"

	"devtask/preserve/promote"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// Promote pushes a run's result and opens a pull request, if the result passes its checks on the target.
// Check runs the verification, unless the same tree has already passed the same checks. The terminal is
// borrowed while git talks to a remote, and never during check.
func (e *Engine) Promote(
	ctx context.Context, id record.ID, includeUnpushed bool, borrow promote.BorrowTerminal, check func(plan.Planned),
) (promote.Report, error) {
	release := e.Store.Use(id)
	defer release()
	r, err := e.result(ctx, id)
	if err == nil {
		err = promote.Check(ctx, r)
	}
	if err != nil {
		return promote.Report{}, err
	}
	proj, err := e.ReopenFor(ctx, r.Run)
	if err != nil {
		return promote.Report{}, err
	}
	p, err := promote.Prepare(ctx, proj, r, plan.Isolated(proj.Settings(), r.Call), borrow)
	if err != nil {
		return promote.Report{}, err
	}
	if p.AlreadyMerged(ctx) {
		return p.Report, nil
	}
	if !includeUnpushed && r.Result.Pushed == "" {
		if err = p.CheckUnpushed(ctx); err != nil {
			return promote.Report{}, err
		}
	}
	evidence, err := verifyOnTarget(ctx, proj, p, check)
	if err != nil {
		return promote.Report{}, err
	}
	err = p.Publish(ctx, evidence)
	return p.Report, err
}

// verifyOnTarget returns a passed verification of the result as it would be on the target.
func verifyOnTarget(
	ctx context.Context, proj *project.Project, p *promote.Promotion, check func(plan.Planned),
) (_ record.Run, err error) {
	c := plan.Candidate{
		ID: proj.Store.NewID(), Repo: p.Repo, Commit: p.Commit, Base: plan.ResultOf(p.Run, p.Commit),
		Target: p.Target, Of: p.Run,
	}
	if c.Base.Commit, err = p.MergeWithTarget(ctx, c.ID); err != nil {
		return record.Run{}, err
	}
	if c.Base.Commit != p.Commit {
		c.Base.Ref += " merged with " + p.Target.Name
	}
	planned, err := plan.Verify(ctx, proj, c, plan.Isolated(proj.Settings(), p.Call))
	if err != nil {
		return record.Run{}, err
	}
	evidence, passed := passVerification(ctx, proj, planned, check)
	if !passed {
		return record.Run{}, record.CodeRefused.Errorf(
			"nothing was pushed: the verification did not pass. To see why: devtask show %s", planned.ID)
	}
	// The same tree may have been checked when the target was at another commit.
	evidence.Verification = planned.Verification
	return evidence, nil
}
