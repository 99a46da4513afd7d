package results

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/record"
)

func (r result) promotable(ctx context.Context) error {
	refuse := func(format string, args ...any) error { return notPromoted(record.CodeRefused, format, args...) }
	switch {
	case r.Status != record.Pass || r.Is(record.KindVerify):
		return refuse("run %s did not pass as a task (%s). To finish it: devtask resume %s", r.ID, r.Status, r.ID)
	case !r.Passed():
		return refuse("run %s builds on a result that did not pass. "+
			"To check it, before you push it yourself: devtask verify %s", r.ID, r.ID)
	case r.Result.Discarded:
		return refuse("the result of run %s was discarded. To make it again: devtask retry %s", r.ID, r.ID)
	case r.Base.Snapshot && r.FollowUpOf != "":
		return refuse("the result of run %s sits on uncommitted work. To take it: devtask apply %[1]s", r.ID)
	case r.Base.Snapshot:
		return refuse("the result of run %s sits on uncommitted work. "+
			"Commit that, then: devtask retry %s --from HEAD", r.ID, r.ID)
	case r.HasSubmoduleCommits():
		return refuse("the result of run %s points at submodule commits that only this machine has. "+
			"Push those, and then the branch, yourself", r.ID)
	case r.Result.Branch == "":
		return nil
	}
	tip, _, err := r.repo.Resolve(ctx, string(git.Branch(r.Result.Branch)))
	if err == nil && tip != r.commit {
		return refuse("%s has moved or gone since run %s made it at %s. To check it as it is now: devtask verify %s",
			r.Result.Branch, r.ID, r.commit.Short(), r.Result.Branch)
	}
	return err
}

// checkNothingUnpushed refuses a result whose push would also publish the user's own commits.
func (p *promotion) checkNothingUnpushed(ctx context.Context) error {
	const listed = 10
	commits, err := p.usersCommits(ctx, []git.Commit{p.target.Commit})
	if err == nil && len(commits) > 0 {
		// A remote-tracking branch may be stale, as when a branch was deleted for what it leaked.
		repo, giveBack := p.attended()
		var tips []git.Commit
		tips, err = repo.RemoteTips(ctx, p.done.Remote)
		giveBack()
		if err == nil {
			commits, err = p.usersCommits(ctx, append(tips, p.target.Commit))
		}
	}
	if err != nil || len(commits) == 0 {
		return err
	}
	commits = commits[max(0, len(commits)-listed-1):]
	lines := make([]string, len(commits))
	for i, entry := range commits {
		lines[i] = entry.Commit.Short() + " " + text.Safe(entry.Subject)
	}
	if len(lines) > listed {
		lines[0] = "…"
	}
	return notPromoted(record.CodeRefused, "the result of run %s sits on commits that %s does not have:\n    %s\n"+
		"  To publish them too: devtask promote %[1]s --include-unpushed\n  To run the task without them: %[4]s",
		p.ID, p.done.Remote, strings.Join(lines, "\n    "), p.retry())
}

// usersCommits lists the commits of the result that are not published, and that no task made: those of
// its base, and those that the task has merged from one of the user's branches.
func (p *promotion) usersCommits(ctx context.Context, published []git.Commit) ([]git.LogEntry, error) {
	const most = 10_000
	branches, err := p.repo.BranchesWithout(ctx, p.commit)
	if err != nil {
		return nil, err
	}
	runs, _ := p.proj.Store.List()
	for _, run := range runs {
		delete(branches, run.Result.Branch)
	}
	users := slices.AppendSeq([]git.Commit{p.Since()}, maps.Values(branches))
	tasks, err := p.repo.LogExcept(ctx, []git.Commit{p.commit}, slices.Concat(published, users), most)
	if err != nil {
		return nil, err
	}
	all, err := p.repo.LogExcept(ctx, []git.Commit{p.commit}, published, most+len(tasks))
	return slices.DeleteFunc(all, func(entry git.LogEntry) bool { return slices.Contains(tasks, entry) }), err
}

// gate returns a passed verification of the result as it would be on the target.
func (p *promotion) gate(ctx context.Context, check func(plan.Planned)) (record.Run, error) {
	candidate, err := p.onTarget(ctx)
	if err != nil {
		return record.Run{}, err
	}
	planned, err := plan.Verify(ctx, p.proj, candidate, p.settings)
	if err != nil {
		return record.Run{}, err
	}
	evidence, passed := verified(p.proj.Store, planned.Verification)
	if !passed {
		check(planned)
		evidence, passed = verified(p.proj.Store, planned.Verification)
	}
	if !passed || ctx.Err() != nil {
		return record.Run{}, notPromoted(record.CodeRefused,
			"the verification did not pass. To see why: devtask show %s", planned.ID)
	}
	// The same tree may have been checked when the target had another id.
	evidence.Verification = planned.Verification
	return evidence, nil
}

// onTarget is the result, merged with the target if that has moved.
func (p *promotion) onTarget(ctx context.Context) (plan.Candidate, error) {
	repo, target := p.repo, p.target
	c := plan.Candidate{
		ID: p.proj.Store.NewID(), Repo: repo, Commit: p.commit, Base: plan.ResultOf(p.Run, p.commit), Target: target,
		Of: p.Run,
	}
	upToDate, err := repo.IsAncestor(ctx, target.Commit, p.commit)
	if err != nil || upToDate {
		return c, err
	}
	tree, conflicts, err := repo.Merge(ctx, target.Commit, p.commit)
	if err != nil || len(conflicts) > 0 {
		return c, notPromoted(record.CodeConflict,
			"%s has moved, and the result conflicts with it in: %s. To run the task on it: %s",
			target.Name, cmp.Or(text.List(conflicts), fmt.Sprint(err)), p.retry())
	}
	c.Base.Ref += " merged with " + target.Name
	c.Base.Commit, err = repo.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree:    tree,
		Parents: []git.Commit{target.Commit, p.commit},
		Message: "devtask: merged for verification" + git.Trailer(git.RunRef(string(c.ID), "base")),
	})
	return c, err
}
