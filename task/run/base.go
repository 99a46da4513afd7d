package run

import (
	"context"
	"fmt"
	"strings"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/sync"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run/guard"
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/worktree/checkout"
)

// base is the commit that a run starts at.
type base struct {
	feed     *runstate.Feed
	repo     *project.Repo
	commit   git.Commit
	snapshot bool
	newData  int64
	// isForeign is set for the code of a pull request.
	isForeign bool
	// described is the base for the record. It is nil for one that was fixed.
	described *record.Base
	// head is where the task's HEAD starts, if not at commit.
	head git.Commit
	// work is set when the user's checkout was looked at for this run.
	work *checkout.Work
	// countExcluded starts to count the user's commits and files that the base lacks, and does not wait. It is
	// nil for a base that lacks nothing.
	countExcluded func() *future[*record.Excluded]
}

// foundBase is the part of a base that the runs of a call share.
type foundBase struct {
	sync.Base
	// by is the run whose ref pins a snapshot.
	by  record.ID
	err error
}

// baseFinder resolves a run's base. It shares the fetch or the snapshot with the other runs of the call.
type baseFinder struct {
	inputs.Inputs
	feed *runstate.Feed
	call *Call
	// mustScan takes a snapshot without the watcher.
	mustScan bool
}

// resolve finds the base, and pins the commits that the run needs. It halts a follow-up whose base is
// already out of scope.
func (f baseFinder) resolve(ctx context.Context) (base, error) {
	b, err := f.resolveBase(ctx)
	if err == nil && f.Plan.Earlier.Carry != nil {
		found := b
		var start *record.Base
		if start, f.Plan.Earlier.Origin, err = f.carryOver(ctx, found); err == nil {
			b, err = f.fixedBase(ctx, found.repo, start)
			b.newData = found.newData
		}
	}
	b.feed = f.feed
	if err == nil {
		err = f.noteWithheld(ctx, b)
	}
	if err != nil || f.Plan.Earlier.After == "" || f.Plan.Earlier.Origin == nil {
		return b, err
	}
	// With a ref of its own, a follow-up can outlive the run that it builds on.
	if err = b.repo.Hide(ctx, f.Plan.Ref("origin"), f.Plan.Earlier.Origin.Commit); err != nil {
		return b, err
	}
	return b, guard.CheckCarried(ctx, f.Plan, b.repo.Repo, b.commit)
}

// noteWithheld says what the code of a pull request does not get. Its commit, named as such, is the user's choice.
func (f baseFinder) noteWithheld(ctx context.Context, b base) error {
	names, err := f.Withheld(ctx, b.repo)
	if len(names) > 0 {
		f.feed.Notice("The code of a pull request does not get %s. If you trust it: --from %s",
			text.List(names), b.commit.Short())
	}
	return err
}

func (f baseFinder) resolveBase(ctx context.Context) (base, error) {
	if ctx.Err() != nil {
		return base{}, context.Cause(ctx)
	}
	repo, err := f.Project.RepoAt(ctx, f.Plan.Place.Repo)
	if err != nil {
		return base{}, err
	}
	if fixed := f.Plan.Base.Fixed; fixed != nil {
		return f.fixedBase(ctx, repo, fixed)
	}
	var found base
	err = f.feed.Step(stepFor(f.Plan.Base), func() (err error) {
		found, err = f.findBase(ctx, repo)
		return err
	})
	return found, err
}

// fixedBase is a commit that is known already, such as the base of an earlier run.
func (f baseFinder) fixedBase(ctx context.Context, repo *project.Repo, fixed *record.Base) (b base, err error) {
	f.feed.Emit(record.Event{Type: record.BaseResolved, Base: fixed, Origin: f.Plan.Earlier.Origin})
	b = base{repo: repo, commit: fixed.Commit, snapshot: fixed.Snapshot, isForeign: fixed.PullRequest}
	// These commits are on no branch.
	if fixed.Snapshot || fixed.PullRequest || !f.Plan.Repeatable() || f.Plan.Earlier.After != "" {
		err = repo.Hide(ctx, f.Plan.Ref("base"), fixed.Commit)
	}
	if err == nil && fixed.Snapshot && (f.Plan.Base.Mirror || fixed.From == string(config.FromStaged)) {
		snapshot := fixed.Commit
		if origin := f.Plan.Earlier.Origin; origin != nil {
			snapshot = origin.Commit
		}
		b.head, _, err = repo.Resolve(ctx, string(snapshot)+"^")
	}
	if err == nil && f.Plan.Base.Mirror {
		b.work, err = f.currentWork(ctx, b)
	}
	return b, err
}

func stepFor(b plan.Base) record.StepName {
	mayBeRemote := b.From == config.FromUpstream || strings.ContainsAny(string(b.From), "/@")
	switch {
	case b.IsSnapshot():
		return record.StepSnapshot
	case b.Sync != config.SyncNone && mayBeRemote:
		return record.StepFetch
	default:
		return record.StepBase
	}
}

func (f baseFinder) findBase(ctx context.Context, repo *project.Repo) (base, error) {
	wanted := f.Plan.Base
	wanted.Hot = false // hot runs share the snapshot of the others
	key := fmt.Sprint(repo.GitDir, plan.Hash(wanted), f.mustScan)
	pending := once(f.call, f.call.bases, key, func(ctx context.Context) foundBase {
		open := repo.Source
		if wanted.IsSnapshot() {
			open = repo.SnapshotSource
		}
		source, err := open()
		if err != nil {
			return foundBase{err: err}
		}
		source.Progress = f.feed.GitProgress()
		source = source.Scanning(f.mustScan)
		found, err := wanted.Find(ctx, source, f.Plan.Ref("base"))
		return foundBase{Base: found, by: f.Plan.ID, err: err}
	})
	select {
	case <-pending.done:
	case <-ctx.Done():
		return base{}, context.Cause(ctx)
	}

	found := pending.value
	described := &record.Base{
		From: string(wanted.From), Ref: found.Name, Commit: found.Commit, Snapshot: found.Snapshot,
		Mirror: wanted.Mirror, PullRequest: found.IsPullRequest, Hot: f.Plan.Base.Hot,
	}
	if found.err == nil && f.Plan.Earlier.Carry == nil {
		f.feed.Emit(record.Event{Type: record.BaseResolved, Base: described})
	}
	f.feed.NoticeAll(found.Notices)
	f.feed.WarnAll(found.Warnings)
	if found.err != nil {
		return base{}, found.err
	}
	if (found.Snapshot || found.IsPullRequest) && found.by != f.Plan.ID {
		if err := repo.Hide(ctx, f.Plan.Ref("base"), found.Commit); err != nil {
			return base{}, err
		}
	}
	b := base{
		repo: repo, commit: found.Commit, snapshot: found.Snapshot, newData: found.NewData, work: found.Work,
		countExcluded: f.excludedCounter(repo, found.Commit), isForeign: found.IsPullRequest, described: described,
	}
	if wanted.Mirror || wanted.From == config.FromStaged {
		b.head = found.Work.Head
	}
	return b, nil
}

// excludedCounter returns the value of base.countExcluded.
func (f baseFinder) excludedCounter(repo *project.Repo, commit git.Commit) func() *future[*record.Excluded] {
	if f.Plan.Base.From == config.FromWork {
		return nil
	}
	staged := f.Plan.Base.From == config.FromStaged
	count := func(ctx context.Context) *record.Excluded {
		source, err := repo.SnapshotSource()
		if err != nil {
			return nil
		}
		commits, files, err := source.Excluded(ctx, commit, staged, f.Plan.Place.Config)
		if err != nil || commits+files == 0 {
			return nil
		}
		return &record.Excluded{Commits: commits, Files: files}
	}
	key := fmt.Sprint(repo.GitDir, commit, staged)
	return func() *future[*record.Excluded] { return once(f.call, f.call.excluded, key, count) }
}

// startCounting starts the count in the background.
func (b base) startCounting() {
	if b.countExcluded != nil {
		b.countExcluded()
	}
}

// addInfo waits for the count and reports it, and adds the size of the objects that the base stored.
func (b base) addInfo(o runstate.Outcome) runstate.Outcome {
	o.NewData += b.newData
	if b.countExcluded == nil {
		return o
	}
	if excluded := b.countExcluded().wait(); excluded != nil {
		known := *b.feed.State().Base
		known.Excluded = excluded
		b.feed.Emit(record.Event{Type: record.BaseResolved, Base: &known})
	}
	return o
}

// currentWork scans the checkout as it is now, for the ignored files that a mirror of an earlier snapshot gets.
func (f baseFinder) currentWork(ctx context.Context, b base) (*checkout.Work, error) {
	source, err := b.repo.Source()
	if err != nil {
		return nil, err
	}
	source.ForMirror = true
	now, err := source.Scanning(f.mustScan).Snapshot(ctx, false, f.Plan.Ref("work"))
	if err != nil {
		return nil, err
	}
	changes, err := b.repo.Diff(ctx, b.commit.Tree(), now.Commit.Tree())
	if len(changes) > 0 {
		now.Work.Unlike = git.ChangedPaths(changes)
		now.Work.Index, now.Work.Staged, now.Work.Unstaged = nil, "", nil
	}
	return now.Work, err
}

// pull is the one step that moves the user's branch: in place, and on request.
func pull(ctx context.Context, in inputs.Inputs, f *runstate.Feed) error {
	if in.Plan.Base.Sync != config.SyncPull || in.Project.Repo == nil || in.Project.Caller != nil {
		return nil
	}
	return f.DetailedStep(record.StepFetch, func() (string, error) {
		source, err := in.Project.Repo.Source()
		if err == nil {
			err = source.Pull(ctx, in.Plan.Base.Upstream())
		}
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w. Bring your branch up to date yourself, or use --sync none", err)
			err = record.Classify(err, record.CodeFetchFailed)
		}
		return "pull", err
	})
}
