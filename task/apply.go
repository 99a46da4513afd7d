package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve/apply"
	"devtask/preserve/promote/policy"
	"devtask/sync"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// CheckApply returns a run with the files that Apply would take from it, or the reason why Apply would refuse.
func (e *Engine) CheckApply(ctx context.Context, id record.ID, wanted apply.Selection) (record.Run, []string, error) {
	run, err := e.received(ctx, id)
	if err != nil {
		return run, nil, err
	}
	wanted.ChecksFirst = !run.Passed() && e.ChecksFirst(ctx, run, wanted)
	files, err := apply.Check(ctx, e.Project, run, wanted)
	return run, files, err
}

// ChecksFirst reports whether all that an apply writes has to pass a check of the verify policy first. If so, a
// run that did not pass needs no consent.
func (e *Engine) ChecksFirst(ctx context.Context, run record.Run, wanted apply.Selection) bool {
	if !wanted.MakesCommits() || wanted.Outputs && run.Outputs.CanBeApplied() {
		return false
	}
	proj, err := e.ReopenFor(ctx, run)
	if err != nil || !hasPolicy(proj) {
		return false
	}
	// The apply meets each of the errors below again, and reports it.
	wanted.ChecksFirst = true
	files, err := apply.Check(ctx, e.Project, run, wanted)
	if err != nil {
		return !run.BrokeGuard()
	}
	repo, err := proj.RepoAt(ctx, run.Call.Repo)
	if err != nil {
		return true
	}
	steps, err := policy.Plan(proj.Config.Policy, repo.Folder, files)
	return err != nil || slices.ContainsFunc(steps, func(step policy.Step) bool { return !step.Waived })
}

func hasPolicy(proj *project.Project) bool {
	return len(proj.Config.Policy.Rules)+len(proj.Config.Policy.Fallback) > 0
}

// Apply merges a run's result into the user's files. The caller has asked the user. It runs no checks, so it
// refuses commits that would need them.
func (e *Engine) Apply(ctx context.Context, id record.ID, wanted apply.Selection) (apply.Report, error) {
	return e.ApplyChecked(ctx, id, wanted, func(plan.Planned) {})
}

// ApplyChecked is Apply for any selection. If that makes commits and there is a verify policy, check runs the
// verification of the new commit, as for Promote.
func (e *Engine) ApplyChecked(
	ctx context.Context, id record.ID, wanted apply.Selection, check func(plan.Planned),
) (apply.Report, error) {
	run, err := e.received(ctx, id)
	if err != nil {
		return apply.Report{}, err
	}
	var verify apply.Verifier
	hasConsent := run.Passed() || wanted.AcceptFailed || wanted.BreaksGlass()
	wanted.ChecksFirst = !hasConsent && e.ChecksFirst(ctx, run, wanted)
	if wanted.MakesCommits() {
		release := e.Store.Use(id)
		defer release()
		// This fails on a config that cannot be read, which may well have a policy.
		proj, err := e.ReopenFor(ctx, run)
		if err != nil {
			return apply.Report{}, err
		}
		if wanted.ChecksFirst = wanted.ChecksFirst && hasPolicy(proj); hasPolicy(proj) {
			verify = commitVerifier(ctx, proj, wanted.ChecksFirst, check)
		}
	}
	return apply.Apply(ctx, e.Project, run, wanted, verify)
}

// commitVerifier runs the checks for the paths that the new commits change. With needsCheck, they must not all be
// waived.
func commitVerifier(
	ctx context.Context, proj *project.Project, needsCheck bool, check func(plan.Planned),
) apply.Verifier {
	return func(r project.Result, name string, head, tip git.Commit) (record.ID, error) {
		c := plan.Candidate{
			ID: proj.Store.NewID(), Repo: r.Repo, Commit: tip, Base: plan.ResultOf(r.Run, tip),
			Target: sync.Base{Name: name, Commit: head}, Of: r.Run,
		}
		c.Base.Ref, c.Base.Snapshot = fmt.Sprintf("run %s committed on %s", r.ID, name), false
		planned, err := plan.Verify(ctx, proj, c, plan.Isolated(proj.Settings(), r.Call))
		if err != nil {
			return "", err
		}
		runs := func(c record.Check) bool { return !c.Waived }
		if needsCheck && !slices.ContainsFunc(planned.Verification.Checks, runs) {
			return "", record.CodeRefused.Errorf("nothing was applied, because run %s did not pass, and every check "+
				"of the new commit is waived. Applying it takes --break-glass REASON, which is logged", r.ID)
		}
		if tree, _ := r.Repo.TreeOf(ctx, r.Commit); tree != planned.Verification.Tree {
			planned.Verification.Of = "" // its verdict is about other code than the run's
		}
		evidence, passed := passVerification(ctx, proj, planned, check)
		if !passed {
			return "", record.CodeRefused.Errorf(
				"nothing was applied: the checks did not pass on the new commit. To see why: devtask show %s",
				planned.ID)
		}
		return evidence.ID, nil
	}
}

// ApplyAfterPass implements --apply. It returns the updated record and the paths that it wrote. If the apply
// is refused, the run still passes, and the record's Error says why.
func ApplyAfterPass(ctx context.Context, proj *project.Project, run record.Run) (record.Run, []string) {
	var done apply.Report
	var err error
	if run.Base != nil && run.Base.Saves > 0 {
		err = record.CodeRefused.Errorf("nothing was applied, because you saved files while it ran, "+
			"so the pass may not hold for them. To apply it anyway: devtask apply %s --outputs", run.ID)
	} else {
		done, err = (&Engine{proj}).Apply(ctx, run.ID, apply.Selection{Outputs: true, Unconfirmed: true})
	}
	var problem *record.Problem
	switch {
	case err != nil && ctx.Err() != nil:
		problem = record.CodeRefused.Errorf("nothing was applied, because %v", context.Cause(ctx))
	case err != nil:
		problem = record.Classify(err, record.CodeInfra)
	case len(done.Outside) > 0:
		problem = record.CodeRefused.Errorf("the result is only partly applied, since no apply changes a submodule, "+
			"a repository's own files or what is above your checkout: %s. For where those changes are: devtask show %s",
			text.List(done.Outside), run.ID)
	case len(done.RefsLeft) > 0:
		problem = record.CodeRefused.Errorf("the result is only partly applied, since you have a %s already. "+
			"For the task's: devtask show %s", text.Safe(done.RefsLeft[0].Short()), run.ID)
	}
	note := func(run *record.Run) error {
		run.Error = cmp.Or(problem, run.Error)
		run.Removed, run.Replaced = done.Removed, done.Replaced
		run.Warnings = slices.Concat(run.Warnings, done.Warnings)
		return nil
	}
	stored, err := proj.Store.Update(run.ID, note)
	if err == nil {
		return stored, done.Files
	}
	_ = note(&run)
	run.Warnings = append(run.Warnings, fmt.Sprintf("The run's record could not be updated: %v.", err))
	return run, done.Files
}
