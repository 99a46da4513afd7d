package results

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/preserve/promote/forge"
	"devtask/sync"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/stage"
)

// Promoted is described at task.Promoted.
type Promoted struct {
	Version      int
	Run          record.ID
	Remote       string
	Branch       string
	Commit       git.Commit
	Target       string
	Verification record.ID
	Pushed       bool
	PullRequest  string
	Next         string
}

// promotePatience is how long a promotion waits for another of the same result.
const promotePatience = 2 * time.Minute

// Promote pushes a run's result and opens a pull request, if the result passes
// its checks. Check runs the verification, and is not called when this very tree
// has passed this very plan. The verdict is read from the history, not from check.
// It borrows the terminal while it talks to a remote, and never during check.
func Promote(
	ctx context.Context, proj *project.Project, id record.ID, includeUnpushed bool,
	borrow func() (stage.Terminal, func()), check func(plan.Planned),
) (Promoted, error) {
	stopUsing := proj.Store.Use(id)
	defer stopUsing()
	p, err := newPromotion(ctx, proj, id, borrow)
	if err != nil {
		return Promoted{}, err
	}
	if err = p.fetchTarget(ctx); err != nil {
		return Promoted{}, err
	}
	if p.alreadyMerged(ctx) {
		return p.done, nil
	}
	if !includeUnpushed && p.Result.Pushed == "" {
		if err = p.checkNothingUnpushed(ctx); err != nil {
			return Promoted{}, err
		}
	}
	evidence, err := p.gate(ctx, check)
	if err != nil {
		return Promoted{}, err
	}
	p.done.Verification = evidence.ID

	release, err := claim(ctx, proj, id, promotePatience)
	if err != nil {
		return Promoted{}, err
	}
	defer release()
	if err = p.push(ctx); err != nil {
		return Promoted{}, err
	}
	err = p.propose(ctx, evidence)
	_ = mark(proj, p.Run, func(result *record.Result) { // the remote is the authority on both
		result.Pushed = p.done.Remote + "/" + p.done.Branch
		result.PullRequest = cmp.Or(p.done.PullRequest, result.PullRequest)
	})
	return p.done, err
}

// promotion is one result on its way to a remote.
type promotion struct {
	result
	proj     *project.Project
	settings config.Settings
	source   sync.Source
	borrow   func() (stage.Terminal, func())
	route    forge.Route
	// target is the branch that the pull request goes into.
	target sync.Base
	done   Promoted
}

func newPromotion(
	ctx context.Context, proj *project.Project, id record.ID, borrow func() (stage.Terminal, func()),
) (*promotion, error) {
	r, err := resultOf(ctx, proj, id)
	if err == nil {
		err = r.promotable(ctx)
	}
	if err == nil {
		proj, err = proj.ReopenFor(ctx, r.Run)
	}
	if err != nil {
		return nil, err
	}
	p := &promotion{result: r, proj: proj, settings: plan.Isolated(proj.Settings(), r.Call), borrow: borrow}
	if p.source, err = r.repo.Source(); err != nil {
		return nil, err
	}
	remote, err := p.source.Remote(ctx, p.settings.Remote)
	if err != nil {
		return nil, err
	}
	if remote == "" {
		return nil, noTarget()
	}
	clone := forge.Clone{Repo: r.repo.Repo, Config: p.source.Config, Env: proj.Env, Procs: proj.Procs}
	p.route, err = clone.Route(ctx, forge.Choice{
		Remote: remote, Named: p.settings.Remote != "", PushThere: proj.Flags["remote"] != "",
	})
	names := preserve.Request{Run: string(id), Task: r.Task, Name: r.Name, Pattern: r.Call.Branch}.BranchNames(true)
	p.done = Promoted{
		Version: record.Version, Run: id, Remote: p.route.Push.Name, Commit: r.commit,
		Branch: cmp.Or(r.Result.Branch, names[0]),
	}
	return p, err
}

// attended is the repository for calls that may ask for a password or a passphrase.
func (p *promotion) attended() (repo git.Repo, giveBack func()) {
	terminal, giveBack := p.borrow()
	if !terminal.Keyboard {
		terminal.Stdin = nil
	}
	return p.repo.WithTerminal(terminal.Stdin), giveBack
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
	contained, _ := p.repo.Contained(ctx, p.target.Commit, []git.Commit{p.commit})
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
	if p.FollowUpOf != "" {
		return fmt.Sprintf("%s, and then: devtask retry %s --after NEW_RUN", p.retryOf(p.FollowUpOf), p.ID)
	}
	return p.retryOf(p.ID)
}

func (p *promotion) retryOf(id record.ID) string {
	command := "devtask retry " + string(id)
	switch {
	case p.target.Remote == "":
		return command + " --from " + p.target.Commit.Short()
	case p.inFork() || p.Call.From != string(config.FromUpstream):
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

// push decides anew, since the checks took time. The caller has claimed the result.
func (p *promotion) push(ctx context.Context) (err error) {
	if p.Run, err = Settled(ctx, p.proj, p.ID); err != nil {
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
