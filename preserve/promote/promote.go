// Package promote pushes a run's result and opens its pull request. The steps are Prepare, AlreadyMerged,
// CheckUnpushed, MergeWithTarget and Publish. The caller runs the verification between the last two.
//
// Below it, policy decides which checks a change must pass, and forge talks to GitHub.
package promote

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
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/stage"
)

// Report says where a result was pushed. Its JSON is what the command prints.
type Report struct {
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
	// Next says what the user still has to do.
	Next string `json:"next,omitempty"`
}

// claimTimeout is how long a promotion waits for another of the same result.
const claimTimeout = 2 * time.Minute

// BorrowTerminal lends the terminal to git, for its prompts, until release is called.
type BorrowTerminal func() (_ stage.Terminal, release func())

// Promotion is the state of one promotion.
type Promotion struct {
	project.Result
	// Target is the branch that the pull request goes into.
	Target sync.Base
	// Report is filled in by the steps.
	Report Report

	proj     *project.Project
	settings config.Settings
	source   sync.Source
	borrow   BorrowTerminal
	route    forge.Route
}

// Prepare chooses the remotes for a result that has passed Check, and fetches the target.
func Prepare(
	ctx context.Context, proj *project.Project, r project.Result, settings config.Settings, borrow BorrowTerminal,
) (p *Promotion, err error) {
	p = &Promotion{Result: r, proj: proj, settings: settings, borrow: borrow}
	if p.source, err = r.Repo.Source(); err != nil {
		return nil, err
	}
	remote, err := p.source.Remote(ctx, p.settings.Remote)
	if err != nil {
		return nil, err
	}
	if remote == "" {
		return nil, noTarget()
	}
	clone := forge.Clone{Repo: r.Repo.Repo, Config: p.source.Config, Env: proj.Env, Procs: proj.Procs}
	p.route, err = clone.Route(ctx, forge.Choice{
		Remote: remote, Named: p.settings.Remote != "", PushThere: proj.Flags["remote"] != "",
	})
	if err != nil {
		return nil, err
	}
	names := preserve.Request{
		Run: string(r.ID), Task: r.Task, Name: r.Name, Called: r.Called(), Pattern: r.Call.Branch,
	}.BranchNames(true)
	p.Report = Report{
		Version: record.Version, Run: r.ID, Remote: p.route.Push.Name, Commit: r.Commit,
		Branch: cmp.Or(r.Result.Branch, names[0]),
	}
	return p, p.fetchTarget(ctx)
}

// Publish pushes the result and opens its pull request. Evidence is the verification that it passed.
func (p *Promotion) Publish(ctx context.Context, evidence record.Run) error {
	p.Report.Verification = evidence.ID
	release, err := p.proj.Store.Claim(ctx, p.ID, claimTimeout)
	if err != nil {
		return err
	}
	defer release()
	if err = p.push(ctx); err != nil {
		return err
	}
	err = p.propose(ctx, evidence)
	// A failure here does no harm, since the next promotion asks the remote.
	_ = p.proj.Store.UpdateResult(p.ID, func(result *record.Result) {
		result.Pushed = p.Report.Remote + "/" + p.Report.Branch
		result.PullRequest = cmp.Or(p.Report.PullRequest, result.PullRequest)
	})
	return err
}

// withTerminal returns the repository for git calls that may ask for a password or a passphrase.
func (p *Promotion) withTerminal() (repo git.Repo, release func()) {
	terminal, release := p.borrow()
	if !terminal.Keyboard {
		terminal.Stdin = nil
	}
	return p.Repo.WithTerminal(terminal.Stdin), release
}

func (p *Promotion) fetchTarget(ctx context.Context) (err error) {
	repo, release := p.withTerminal()
	defer release()
	source, base := p.source, p.route.Base
	source.Repo = repo
	if base.Remote != "" {
		want := sync.Upstream{Remote: base.Remote, Target: p.settings.Target, Mode: sync.Strict}
		p.Target, err = source.Upstream(ctx, want)
	} else {
		p.Target, err = source.BranchAt(ctx, base.Name, base.URL, p.settings.Target, git.RunRef(string(p.ID), "target"))
	}
	if err == nil && p.Target.Target == "" {
		return noTarget()
	}
	p.Report.Target = p.Target.Target
	return err
}

// AlreadyMerged reports whether nothing is left to promote, and says so in the report.
func (p *Promotion) AlreadyMerged(ctx context.Context) bool {
	// If git cannot tell, the result counts as not merged, and is verified.
	contained, _ := p.Repo.Contained(ctx, p.Target.Commit, []git.Commit{p.Commit})
	if p.Run.Result.Pushed != "" {
		// A pull request may have been changed before it was merged, and its branch deleted since.
		request, err := p.route.Find(ctx, p.Report.Branch, p.Commit)
		if err == nil && request.State == forge.Merged {
			p.found(request)
		}
	}
	if contained[p.Commit] {
		next := "devtask sweep --merged"
		if p.Target.Remote == "" {
			next = "devtask discard " + string(p.ID)
		} else if p.inFork() {
			next += " --remote " + text.Quote(p.Target.Remote)
		}
		p.Report.Next = fmt.Sprintf("%s already has this result. To delete its branch: %s", p.Target.Name, next)
	}
	return p.Report.Next != ""
}

// inFork reports whether the target is on another remote than the branch.
func (p *Promotion) inFork() bool { return p.Target.Remote != p.Report.Remote }

// retry is the command that runs the task again on the target.
func (p *Promotion) retry() string {
	if p.FollowUpOf != "" {
		return fmt.Sprintf("%s, and then: devtask retry %s --after NEW_RUN", p.retryOf(p.FollowUpOf), p.ID)
	}
	return p.retryOf(p.ID)
}

func (p *Promotion) retryOf(id record.ID) string {
	command := "devtask retry " + string(id)
	switch {
	case p.Target.Remote == "":
		return command + " --from " + p.Target.Commit.Short()
	case p.inFork() || p.Call.From != string(config.FromUpstream):
		return command + " --from " + text.Quote(p.Target.Name)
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

// push checks the result again, since the verification took time. The caller has claimed the result.
func (p *Promotion) push(ctx context.Context) (err error) {
	if p.Run, err = p.proj.Load(p.ID); err != nil {
		return err
	}
	if err = Check(ctx, p.Result); err != nil {
		return err
	}
	repo, release := p.withTerminal()
	defer release()
	remote, branch := p.Report.Remote, p.Report.Branch
	tips, err := repo.PushedTips(ctx, p.route.Push, branch)
	for _, tip := range tips {
		if tip != "" && tip != p.Commit {
			return notPromoted(record.CodeRefused,
				"%s/%s exists and is at %s, not at the result. Look at it with: git fetch %s %s",
				remote, branch, tip.Short(), remote, branch)
		}
	}
	if slices.Contains(tips, "") {
		err = repo.Push(ctx, p.source.Config, remote, p.Commit, branch)
		p.Report.Pushed = err == nil
	}
	if err != nil {
		return fmt.Errorf("the push failed: %w\nFix that, then: devtask promote %s", err, p.ID)
	}
	return nil
}
