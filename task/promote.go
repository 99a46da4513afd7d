package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"devtask/config"
	"devtask/internal/forge"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/sync"
	"devtask/task/record"
	"devtask/task/stage"
)

// Promoted is a result that has reached the remote.
type Promoted struct {
	Version int        `json:"version"`
	Run     record.ID  `json:"run"`
	Remote  string     `json:"remote"`
	Branch  string     `json:"branch"`
	Commit  git.Commit `json:"commit"`
	Target  string     `json:"target"`
	// Verification is the run that passed. There is none if the result is already merged.
	Verification record.ID `json:"verification,omitempty"`
	// Pushed is false if the remote already had the commit.
	Pushed      bool   `json:"pushed"`
	PullRequest string `json:"pullRequest,omitempty"`
	// Next says what is left for the user to do.
	Next string `json:"next,omitempty"`
}

// promotePatience is how long a promotion waits for another of the same result.
const promotePatience = 2 * time.Minute

// Promote pushes a run's result and opens a pull request, if the result passes
// its checks. Check runs the verification, and is not called when this very tree
// has passed this very plan. The verdict is read from the history, not from check.
func (e *Engine) Promote(ctx context.Context, id record.ID, check func(Job)) (Promoted, error) {
	return e.PromoteOnTerminal(ctx, id, func() (stage.Terminal, func()) { return stage.Terminal{}, func() {} }, check)
}

// PromoteOnTerminal is Promote for a user who can answer git's prompts. It borrows
// the terminal while it talks to a remote, and never during check.
func (e *Engine) PromoteOnTerminal(
	ctx context.Context, id record.ID, borrow func() (stage.Terminal, func()), check func(Job),
) (Promoted, error) {
	defer e.store.Use(id)()
	p, err := e.newPromotion(ctx, id, borrow)
	if err != nil {
		return Promoted{}, err
	}
	if err = p.fetchTarget(ctx); err != nil {
		return Promoted{}, err
	}
	if p.alreadyMerged(ctx) {
		return p.done, nil
	}
	evidence, err := p.gate(ctx, check)
	if err != nil {
		return Promoted{}, err
	}
	p.done.Verification = evidence.ID

	release, err := e.claim(ctx, id, promotePatience)
	if err != nil {
		return Promoted{}, err
	}
	defer release()
	if err = p.push(ctx); err != nil {
		return Promoted{}, err
	}
	err = p.propose(ctx, evidence)
	_ = e.mark(p.Run, func(result *record.Result) { // the remote is the authority on both
		result.Pushed = p.done.Remote + "/" + p.done.Branch
		result.PullRequest = cmp.Or(p.done.PullRequest, result.PullRequest)
	})
	return p.done, err
}

// promotion is one result on its way to a remote.
type promotion struct {
	result
	engine   *Engine
	settings config.Settings
	source   sync.Source
	borrow   func() (stage.Terminal, func())
	route    forge.Route
	// target is the branch that the pull request goes into.
	target sync.Base
	done   Promoted
}

func (e *Engine) newPromotion(
	ctx context.Context, id record.ID, borrow func() (stage.Terminal, func()),
) (*promotion, error) {
	r, err := e.result(ctx, id)
	if err == nil {
		err = r.promotable(ctx)
	}
	if err == nil {
		e, err = e.reopenToVerify(ctx, r.Run)
	}
	if err != nil {
		return nil, err
	}
	p := &promotion{result: r, engine: e, settings: isolated(e.Settings(), r.Call), borrow: borrow}
	if p.source, _, err = r.site.source(config.SyncStrict); err != nil {
		return nil, err
	}
	remote, err := p.source.Remote(ctx, p.settings.Remote)
	if err != nil {
		return nil, err
	}
	if remote == "" {
		return nil, noTarget()
	}
	clone := forge.Clone{Repo: r.site.repo, Config: p.source.Config, Env: e.options.Env, Procs: e.options.Procs}
	p.route, err = clone.Route(ctx, forge.Choice{
		Remote: remote, Named: p.settings.Remote != "", PushThere: e.options.Flags["remote"] != "",
	})
	p.done = Promoted{
		Version: record.Version, Run: id, Remote: p.route.Push.Name, Commit: r.commit,
		Branch: cmp.Or(r.Result.Branch, preserve.BranchNames(r.Task, string(id), true)[0]),
	}
	return p, err
}

// attended is the repository for calls that may ask for a password or a passphrase.
func (p *promotion) attended() (repo git.Repo, giveBack func()) {
	terminal, giveBack := p.borrow()
	if !terminal.Keyboard {
		terminal.Stdin = nil
	}
	return p.site.repo.Attended(terminal.Stdin), giveBack
}

func (p *promotion) fetchTarget(ctx context.Context) (err error) {
	repo, giveBack := p.attended()
	defer giveBack()
	source, base := p.source, p.route.Base
	source.Repo = repo
	if base.Remote != "" {
		want := sync.Upstream{Remote: base.Remote, Target: p.settings.Target, Mode: sync.Strict}
		p.target, err = source.Upstream(ctx, want)
	} else {
		p.target, err = source.BranchAt(ctx, base.Name, base.URL, p.settings.Target, git.RunRef(string(p.ID), "target"))
	}
	if err == nil && p.target.Target == "" {
		return noTarget()
	}
	p.done.Target = p.target.Target
	return err
}

// alreadyMerged reports whether nothing is left to promote, and says so in done.
func (p *promotion) alreadyMerged(ctx context.Context) bool {
	// What cannot be told counts as not merged, and so goes through the gate.
	contained, _ := p.site.repo.Contained(ctx, p.target.Commit, []git.Commit{p.commit})
	if p.Result.Pushed != "" {
		// A pull request may have been changed before it was merged, and its branch deleted since.
		request, err := p.route.Find(ctx, p.done.Branch, p.commit)
		if err == nil && request.State == forge.Merged {
			p.found(request)
		}
	}
	if contained[p.commit] {
		next := "devtask sweep --merged"
		if p.target.Remote == "" {
			next = "devtask discard " + string(p.ID)
		} else if p.inFork() {
			next += " --remote " + text.Quote(p.target.Remote)
		}
		p.done.Next = fmt.Sprintf("%s already has this result. To delete its branch: %s", p.target.Name, next)
	}
	return p.done.Next != ""
}

// inFork reports whether the target is on another remote than the branch.
func (p *promotion) inFork() bool { return p.target.Remote != p.done.Remote }

// retry is the command that runs the task again on the target.
func (p *promotion) retry() string {
	command := "devtask retry " + string(p.ID)
	switch {
	case p.target.Remote == "":
		return command + " --from " + p.target.Commit.Short()
	case p.inFork():
		return command + " --from " + text.Quote(p.target.Name)
	default:
		return command
	}
}

func noTarget() error {
	return notPromoted(record.CodeRefused,
		"there is no remote branch to promote to. Add a remote, or name one with --remote and --target")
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
func (p *promotion) gate(ctx context.Context, check func(Job)) (record.Run, error) {
	e, r, target := p.engine, p.result, p.target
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
			return record.Run{}, notPromoted(record.CodeConflict,
				"%s has moved, and the result conflicts with it in: %s. To run the task on it: %s",
				target.Name, cmp.Or(text.List(conflicts), fmt.Sprint(mergeErr)), p.retry())
		}
		checked, err = repo.AsDevtask().CommitTree(ctx, git.NewCommit{
			Tree: tree, Parents: []git.Commit{target.Commit, r.commit}, Message: "devtask: merged for verification" + git.Trailer(git.RunRef(string(c.id), "base")),
		})
		if err != nil {
			return record.Run{}, err
		}
		c.base.Ref += " merged with " + target.Name
	}
	job, err := e.verification(ctx, c, checked, target, p.settings)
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

// push decides anew, since the checks took time. The caller has claimed the result.
func (p *promotion) push(ctx context.Context) (err error) {
	if p.Run, err = p.engine.settled(ctx, p.ID); err != nil {
		return err
	}
	if err = p.promotable(ctx); err != nil {
		return err
	}
	repo, giveBack := p.attended()
	defer giveBack()
	remote, branch := p.done.Remote, p.done.Branch
	tips, err := repo.PushedTips(ctx, p.route.Push, branch)
	for _, tip := range tips {
		if tip != "" && tip != p.commit {
			return notPromoted(record.CodeRefused,
				"%s/%s exists and is at %s, not at the result. Look at it with: git fetch %s %s",
				remote, branch, tip.Short(), remote, branch)
		}
	}
	if slices.Contains(tips, "") {
		err = repo.Push(ctx, p.source.Config, remote, p.commit, branch)
		p.done.Pushed = err == nil
	}
	if err != nil {
		return fmt.Errorf("the push failed: %w\nMend that, then: devtask promote %s", err, p.ID)
	}
	return nil
}
