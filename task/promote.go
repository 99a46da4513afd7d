package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/sync"
	"devtask/task/record"
)

// Promoted is a result that has reached the remote.
type Promoted struct {
	Version int        `json:"version"`
	Run     record.ID  `json:"run"`
	Remote  string     `json:"remote"`
	Branch  string     `json:"branch"`
	Commit  git.Commit `json:"commit"`
	Target  string     `json:"target"`
	// Verification is the run that passed. There is none if the target has the result.
	Verification record.ID `json:"verification,omitempty"`
	// Pushed is false if the remote already had the commit.
	Pushed      bool   `json:"pushed"`
	PullRequest string `json:"pullRequest,omitempty"`
	// Next says what is left for the user to do.
	Next string `json:"next,omitempty"`
}

// Promote pushes a run's result and opens a pull request, if the result passes
// its checks. Check runs the verification, and is not called when this very tree
// has passed this very plan. The verdict is read from the history, not from check.
func (e *Engine) Promote(ctx context.Context, id record.ID, check func(Job)) (Promoted, error) {
	r, err := e.result(ctx, id)
	if err == nil {
		err = r.promotable(ctx)
	}
	if err == nil {
		e, err = e.reopenToVerify(ctx, r.Run)
	}
	if err != nil {
		return Promoted{}, err
	}
	settings := isolated(e.Settings(), r.Call)
	source, _, err := r.site.source(config.SyncStrict)
	if err != nil {
		return Promoted{}, err
	}
	target, err := source.Upstream(ctx, sync.Upstream{Remote: settings.Remote, Target: settings.Target, Mode: sync.Strict})
	if err != nil {
		return Promoted{}, err
	}
	if target.Remote == "" {
		return Promoted{}, notPromoted(record.CodeRefused, "there is no remote branch to promote to. Add a remote, or name one with --remote and --target")
	}
	done := Promoted{
		Version: record.Version, Run: id, Remote: target.Remote, Commit: r.commit, Target: target.Target,
		Branch: cmp.Or(r.Result.Branch, preserve.BranchNames(r.Task, string(id), true)[0]),
	}
	if contains(ctx, r.site.repo, target.Commit, r.commit) {
		done.Next = fmt.Sprintf("%s already has this result. To delete its branch: devtask sweep --merged", target.Name)
		return done, nil
	}
	evidence, err := e.gate(ctx, r, target, settings, check)
	if err == nil {
		done.Verification = evidence.ID
		err = r.promotable(ctx) // the checks took time
	}
	if err == nil {
		done.Pushed, err = r.push(ctx, done)
	}
	if err != nil {
		return Promoted{}, err
	}
	err = e.openPullRequest(ctx, r, evidence, source.Config, &done)
	_ = e.mark(r.Run, func(result *record.Result) { // the remote is the authority on both
		result.Pushed, result.PullRequest = done.Remote+"/"+done.Branch, done.PullRequest
	})
	return done, err
}

func notPromoted(code record.Code, format string, args ...any) error {
	return code.Errorf("nothing was pushed: %s", fmt.Sprintf(format, args...))
}

func (r result) promotable(ctx context.Context) error {
	refuse := func(format string, args ...any) error { return notPromoted(record.CodeRefused, format, args...) }
	switch {
	case r.Status != record.Pass || r.Verification != nil:
		return refuse("run %s did not pass as a task (%s). To finish it: devtask resume %s", r.ID, r.Status, r.ID)
	case !r.Passed():
		return refuse("run %s builds on a result that did not pass. To check it, before you push it yourself: devtask verify %s", r.ID, r.ID)
	case r.Result.Discarded:
		return refuse("the result of run %s was discarded. To make it again: devtask retry %s", r.ID, r.ID)
	case r.Base.Snapshot:
		return refuse("the result of run %s sits on uncommitted work. Commit that, then: devtask retry %s --from HEAD", r.ID, r.ID)
	case slices.ContainsFunc(r.Result.Extras, func(extra string) bool { return strings.HasSuffix(extra, ".bundle") }):
		return refuse("the result of run %s points at submodule commits that only this machine has. Push those, and then the branch, yourself", r.ID)
	case r.Result.Branch == "":
		return nil
	}
	tip, _, err := r.site.repo.Resolve(ctx, string(git.Branch(r.Result.Branch)))
	if err == nil && tip != r.commit {
		return refuse("%s has moved or gone since run %s made it at %s. To check it as it is now: devtask verify %s", r.Result.Branch, r.ID, r.commit.Short(), r.Result.Branch)
	}
	return err
}

// gate returns a passed verification of the result as it would be on the target.
func (e *Engine) gate(ctx context.Context, r result, target sync.Base, settings config.Settings, check func(Job)) (record.Run, error) {
	c := candidate{id: e.store.NewID(), site: r.site}
	c.fromRun(r)
	checked, repo := r.commit, r.site.repo
	upToDate, err := repo.IsAncestor(ctx, target.Commit, r.commit)
	if err != nil {
		return record.Run{}, err
	}
	if !upToDate {
		tree, conflicts, mergeErr := repo.Merge(ctx, target.Commit, r.commit)
		if mergeErr != nil || len(conflicts) > 0 {
			return record.Run{}, notPromoted(record.CodeConflict, "%s has moved, and the result conflicts with it in: %s. To run the task on it: devtask retry %s",
				target.Name, cmp.Or(text.List(conflicts), fmt.Sprint(mergeErr)), r.ID)
		}
		checked, err = repo.AsDevtask().CommitTree(ctx, git.NewCommit{
			Tree: tree, Parents: []git.Commit{target.Commit, r.commit}, Message: "devtask: merged for verification" + git.Trailer(git.RunRef(string(c.id), "base")),
		})
		if err != nil {
			return record.Run{}, err
		}
		c.base.Ref += " merged with " + target.Name
	}
	job, err := e.verification(ctx, c, checked, target, settings)
	if err != nil {
		return record.Run{}, err
	}
	evidence, passed := e.verified(job.Record.Verification)
	if !passed {
		check(job)
		evidence, passed = e.verified(job.Record.Verification)
	}
	if !passed || ctx.Err() != nil {
		return record.Run{}, notPromoted(record.CodeRefused, "the verification did not pass. To see why: devtask show %s", job.Record.ID)
	}
	// The same tree may have been checked when the target had another id.
	evidence.Verification = job.Record.Verification
	return evidence, nil
}

func (r result) push(ctx context.Context, to Promoted) (pushed bool, err error) {
	repo := r.site.repo
	theirs, err := repo.RemoteBranch(ctx, to.Remote, to.Branch)
	switch {
	case err != nil || theirs == r.commit:
		return false, err
	case theirs != "":
		return false, notPromoted(record.CodeRefused, "%s/%s exists and is at %s, not at the result. Look at it with: git fetch %s %s", to.Remote, to.Branch, theirs.Short(), to.Remote, to.Branch)
	}
	if err = repo.Push(ctx, to.Remote, r.commit, to.Branch); err != nil {
		return false, fmt.Errorf("the push failed: %w. Mend that, then: devtask promote %s", err, r.ID)
	}
	return true, nil
}
