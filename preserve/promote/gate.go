package promote

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/project"
	"devtask/task/record"
)

// Check says why a result must not be promoted, whatever its verification says.
func Check(ctx context.Context, r project.Result) error {
	refuse := func(format string, args ...any) error { return notPromoted(record.CodeRefused, format, args...) }
	switch {
	case r.Is(record.KindVerify):
		return refuse("run %s is a verification, and not a task. To choose another: devtask runs", r.ID)
	case r.BrokeGuard():
		return refuse("run %s holds work that left its scope or broke another guard. To read it: devtask diff %[1]s",
			r.ID)
	case !r.Passed() && r.Status != record.Pass:
		return refuse("run %s did not pass as a task (%s). To finish it: devtask resume %[1]s. "+
			"To have it count as passed: devtask verify %[1]s", r.ID, r.Status)
	case !r.Passed():
		return refuse("run %s builds on a result that did not pass. To have it count as passed: devtask verify %[1]s",
			r.ID)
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
	tip, _, err := r.Repo.Resolve(ctx, string(git.Branch(r.Result.Branch)))
	if err == nil && tip != r.Commit {
		return refuse("%s has moved or gone since run %s made it at %s. To check it as it is now: devtask verify %s",
			r.Result.Branch, r.ID, r.Commit.Short(), r.Result.Branch)
	}
	return err
}

// CheckUnpushed refuses a result whose push would also publish the user's own commits.
func (p *Promotion) CheckUnpushed(ctx context.Context) error {
	const listed = 10
	commits, err := p.usersCommits(ctx, []git.Commit{p.Target.Commit})
	if err == nil && len(commits) > 0 {
		// A remote-tracking branch may be stale, as when a branch was deleted for what it leaked.
		repo, release := p.withTerminal()
		var tips []git.Commit
		tips, err = repo.RemoteTips(ctx, p.Report.Remote)
		release()
		if err == nil {
			commits, err = p.usersCommits(ctx, append(tips, p.Target.Commit))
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
		p.ID, p.Report.Remote, strings.Join(lines, "\n    "), p.retry())
}

// usersCommits lists the unpublished commits below the result that no task made: those of its base, and those
// that the task merged from one of the user's branches.
func (p *Promotion) usersCommits(ctx context.Context, published []git.Commit) ([]git.LogEntry, error) {
	const most = 10_000
	branches, err := p.Repo.BranchesWithout(ctx, p.Commit)
	if err != nil {
		return nil, err
	}
	runs, _ := p.proj.Store.List()
	for _, run := range runs {
		delete(branches, run.Result.Branch)
	}
	users := slices.AppendSeq([]git.Commit{p.Since()}, maps.Values(branches))
	tasks, err := p.Repo.LogExcept(ctx, []git.Commit{p.Commit}, slices.Concat(published, users), most)
	if err != nil {
		return nil, err
	}
	all, err := p.Repo.LogExcept(ctx, []git.Commit{p.Commit}, published, most+len(tasks))
	return slices.DeleteFunc(all, func(entry git.LogEntry) bool { return slices.Contains(tasks, entry) }), err
}

// MergeWithTarget returns the commit to verify: the result, merged with the target if that has moved.
// The verification is the run that will pin the merge.
func (p *Promotion) MergeWithTarget(ctx context.Context, verification record.ID) (git.Commit, error) {
	upToDate, err := p.Repo.IsAncestor(ctx, p.Target.Commit, p.Commit)
	if err != nil || upToDate {
		return p.Commit, err
	}
	tree, conflicts, err := p.Repo.Merge(ctx, p.Target.Commit, p.Commit)
	if err != nil || len(conflicts) > 0 {
		return "", notPromoted(record.CodeConflict,
			"%s has moved, and the result conflicts with it in: %s. To run the task on it: %s",
			p.Target.Name, cmp.Or(text.List(conflicts), fmt.Sprint(err)), p.retry())
	}
	return p.Repo.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree:    tree,
		Parents: []git.Commit{p.Target.Commit, p.Commit},
		Message: "devtask: merged for verification" + git.Trailer(git.RunRef(string(verification), "base")),
	})
}

// Passed finds the latest verification of exactly this tree by exactly these checks, if it passed.
func Passed(store history.Store, v *record.Verification) (record.Run, bool) {
	runs, _ := store.List()
	key := history.Verified(v.Tree, v.Plan)
	i := slices.IndexFunc(runs, func(s history.Summary) bool { return s.Verified == key })
	if i < 0 {
		return record.Run{}, false
	}
	run, err := store.Load(runs[i].ID)
	passed := err == nil && run.Status == record.Pass && run.Is(record.KindVerify)
	return run, passed && history.Verified(run.Verification.Tree, run.Verification.Plan) == key
}
