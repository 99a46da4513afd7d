package run

import (
	"context"
	"fmt"
	"strings"

	"devtask/config"
	"devtask/internal/git"
	"devtask/sync"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree/checkout"
)

// base is the commit that a run starts at.
type base struct {
	repo     *project.Repo
	commit   git.Commit
	snapshot bool
	newData  int64
	// head is where the task's HEAD starts, if not at commit.
	head git.Commit
	// work is set when the user's checkout was looked at for this run.
	work *checkout.Work
	// countExcluded starts to count what it lacks, unless that has begun, and does not wait.
	// It is nil for a base that lacks nothing.
	countExcluded func() *future[*record.Excluded]
}

// foundBase is what the runs of a call share of it.
type foundBase struct {
	sync.Base
	// by is the run whose ref pins a snapshot.
	by  record.ID
	err error
}

func (r run) resolveBase(ctx context.Context) (base, error) {
	if ctx.Err() != nil {
		return base{}, context.Cause(ctx)
	}
	repo, err := r.proj.RepoAt(ctx, r.plan.Place.Repo)
	if err != nil {
		return base{}, err
	}
	if fixed := r.plan.Base.Fixed; fixed != nil {
		return r.fixedBase(ctx, repo, fixed)
	}
	var found base
	err = r.feed.step(stepFor(r.plan.Base), func() (err error) {
		found, err = r.findBase(ctx, repo)
		return err
	})
	return found, err
}

// fixedBase is a commit that is known already, such as the base of an earlier run.
func (r run) fixedBase(ctx context.Context, repo *project.Repo, fixed *record.Base) (b base, err error) {
	r.feed.emit(record.Event{Type: record.BaseResolved, Base: fixed})
	b = base{repo: repo, commit: fixed.Commit, snapshot: fixed.Snapshot}
	// These commits are on no branch.
	if fixed.Snapshot || !r.plan.Repeatable() || r.plan.Earlier.After != "" {
		err = repo.Hide(ctx, r.plan.Ref("base"), fixed.Commit)
	}
	if err == nil && fixed.Snapshot && (r.plan.Base.Mirror || fixed.From == string(config.FromStaged)) {
		snapshot := fixed.Commit
		if origin := r.plan.Earlier.Origin; origin != nil {
			snapshot = origin.Commit
		}
		b.head, _, err = repo.Resolve(ctx, string(snapshot)+"^")
	}
	if err == nil && r.plan.Base.Mirror {
		b.work, err = r.workAround(ctx, b)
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

func (r run) findBase(ctx context.Context, repo *project.Repo) (base, error) {
	wanted := r.plan.Base
	pending := once(r.call, r.call.bases, repo.GitDir+plan.Hash(wanted), func(ctx context.Context) foundBase {
		open := repo.Source
		if wanted.IsSnapshot() {
			open = repo.SnapshotSource
		}
		source, err := open()
		if err != nil {
			return foundBase{err: err}
		}
		source.Progress = progress{r.feed}
		found, err := wanted.Find(ctx, source, r.plan.Ref("base"))
		return foundBase{Base: found, by: r.plan.ID, err: err}
	})
	select {
	case <-pending.done:
	case <-ctx.Done():
		return base{}, context.Cause(ctx)
	}

	found := pending.value
	if found.err == nil {
		r.feed.emit(record.Event{Type: record.BaseResolved, Base: &record.Base{
			From: string(wanted.From), Ref: found.Name, Commit: found.Commit, Snapshot: found.Snapshot,
			Mirror: wanted.Mirror,
		}})
	}
	r.feed.noticeAll(found.Notices)
	r.feed.warnAll(found.Warnings)
	if found.err != nil {
		return base{}, found.err
	}
	if found.Snapshot && found.by != r.plan.ID {
		if err := repo.Hide(ctx, r.plan.Ref("base"), found.Commit); err != nil {
			return base{}, err
		}
	}
	b := base{
		repo: repo, commit: found.Commit, snapshot: found.Snapshot, newData: found.NewData, work: found.Work,
		countExcluded: r.counterOfExcluded(repo, found.Commit),
	}
	if wanted.Mirror || wanted.From == config.FromStaged {
		b.head = found.Work.Head
	}
	return b, nil
}

// counterOfExcluded is for the user's commits and files that a base lacks.
func (r run) counterOfExcluded(repo *project.Repo, commit git.Commit) func() *future[*record.Excluded] {
	if r.plan.Base.From == config.FromWork {
		return nil
	}
	staged := r.plan.Base.From == config.FromStaged
	count := func(ctx context.Context) *record.Excluded {
		commits, files, err := sync.Source{Repo: repo.Repo, Head: repo.Head}.Excluded(ctx, commit, staged)
		if err != nil || commits+files == 0 {
			return nil
		}
		return &record.Excluded{Commits: commits, Files: files}
	}
	key := fmt.Sprint(repo.GitDir, commit, staged)
	return func() *future[*record.Excluded] { return once(r.call, r.call.excluded, key, count) }
}

// startCounting lets the count go on beside the run.
func (b base) startCounting() {
	if b.countExcluded != nil {
		b.countExcluded()
	}
}

// noteOn adds what is known of the base by the end: what it lacks, and what it stored.
func (b base) noteOn(f *feed, o outcome) outcome {
	o.newData += b.newData
	if b.countExcluded == nil {
		return o
	}
	if excluded := b.countExcluded().wait(); excluded != nil {
		known := *f.state().Base
		known.Excluded = excluded
		f.emit(record.Event{Type: record.BaseResolved, Base: &known})
	}
	return o
}

// pull is the one step that moves the user's branch: in place, and on request.
func (r run) pull(ctx context.Context) error {
	if r.plan.Base.Sync != config.SyncPull || r.proj.Repo == nil || r.proj.Caller != nil {
		return nil
	}
	return r.feed.detailedStep(record.StepFetch, func() (string, error) {
		source, err := r.proj.Repo.Source()
		if err == nil {
			err = source.Pull(ctx, r.plan.Base.Upstream())
		}
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w. Bring your branch up to date yourself, or use --sync none", err)
			err = record.Classify(err, record.CodeFetchFailed)
		}
		return "pull", err
	})
}
