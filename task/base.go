package task

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	stdsync "sync"

	"devtask/config"
	"devtask/internal/git"
	"devtask/sync"
	"devtask/task/record"
)

// bases lets the runs of one call share a fetch, a snapshot and a status. The
// work belongs to the call: cancelling one run does not fail the others.
type bases struct {
	ctx      context.Context //nolint:containedctx // the life of the call
	group    stdsync.WaitGroup
	mu       stdsync.Mutex
	resolved map[string]*future[resolved]
	excluded map[string]*future[*record.Excluded]
}

type resolved struct {
	sync.Base
	// by is the run whose ref pins a snapshot.
	by  record.ID
	err error
}

type future[T any] struct {
	done  chan struct{}
	value T
}

func newBases(ctx context.Context) *bases {
	return &bases{ctx: ctx, resolved: map[string]*future[resolved]{}, excluded: map[string]*future[*record.Excluded]{}}
}

func (b *bases) wait() { b.group.Wait() }

func shared[T any](b *bases, known map[string]*future[T], key string, compute func(context.Context) T) *future[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	if known[key] == nil {
		f := &future[T]{done: make(chan struct{})}
		known[key] = f
		b.group.Go(func() {
			defer close(f.done)
			f.value = compute(b.ctx)
		})
	}
	return known[key]
}

func findBase(ctx context.Context, source sync.Source, mode sync.Mode, s config.Settings, pin git.Ref) (sync.Base, error) {
	switch s.From {
	case config.FromUpstream:
		return source.Upstream(ctx, sync.Upstream{Remote: s.Remote, Target: s.Target, Mode: mode})
	case config.FromWork, config.FromStaged:
		return source.Snapshot(ctx, s.From == config.FromStaged, pin)
	default:
		return source.Revision(ctx, string(s.From), mode)
	}
}

// resolveBase decides which commit the run starts at.
func (r *run) resolveBase(ctx context.Context) error {
	if known := r.Record.Base; known != nil {
		r.emit(record.Event{Type: record.BaseResolved, Base: known})
		if known.Snapshot || !r.Record.Repeatable() {
			return r.site.repo.SetRef(ctx, r.ref("base"), known.Commit)
		}
		return nil
	}
	s := r.Settings
	step := record.StepBase
	switch {
	case s.From == config.FromWork || s.From == config.FromStaged:
		step = record.StepSnapshot
	case s.Sync != config.SyncNone && (s.From == config.FromUpstream || strings.ContainsAny(string(s.From), "/@")):
		step = record.StepFetch
	}
	return r.step(step, func() (string, error) {
		key := fmt.Sprint(r.site.repo.GitDir, "\x00", s.From, "\x00", s.Remote, "\x00", s.Target, "\x00", s.Sync)
		f := shared(r.bases, r.bases.resolved, key, func(ctx context.Context) resolved {
			source, mode, err := r.site.source(s.Sync)
			if err != nil {
				return resolved{err: err}
			}
			source.Progress = &progressLines{run: r}
			base, err := findBase(ctx, source, mode, s, r.ref("base"))
			return resolved{base, r.id, err}
		})
		select {
		case <-f.done:
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
		return "", r.useBase(ctx, f.value)
	})
}

func (r *run) useBase(ctx context.Context, found resolved) error {
	if found.err == nil {
		r.emit(record.Event{Type: record.BaseResolved, Base: &record.Base{
			From: string(r.Settings.From), Ref: found.Name, Commit: found.Commit, Snapshot: found.Snapshot,
		}})
	}
	r.tell(found.Notices, found.Warnings)
	r.outcome.newData = found.NewData
	if found.err != nil {
		return found.err
	}
	if r.Settings.From != config.FromWork {
		key := fmt.Sprint(r.site.repo.GitDir, found.Commit, r.Settings.From == config.FromStaged)
		r.excluded = shared(r.bases, r.bases.excluded, key, func(ctx context.Context) *record.Excluded {
			source := sync.Source{Repo: r.site.repo, Head: r.site.head}
			commits, files, countErr := source.Excluded(ctx, found.Commit, r.Settings.From == config.FromStaged)
			if countErr != nil || commits+files == 0 {
				return nil
			}
			return &record.Excluded{Commits: commits, Files: files}
		})
	}
	if found.Snapshot && found.by != r.id {
		return r.site.repo.SetRef(ctx, r.ref("base"), found.Commit)
	}
	return nil
}

// noteExcluded adds what the base left out, which was counted while the run went on.
func (r *run) noteExcluded() {
	if r.excluded == nil {
		return
	}
	if <-r.excluded.done; r.excluded.value != nil {
		base := *r.state().Base
		base.Excluded = r.excluded.value
		r.emit(record.Event{Type: record.BaseResolved, Base: &base})
	}
}

// pull is the one step that moves the user's branch: in place, and on request.
func (r *run) pull(ctx context.Context) error {
	if r.Settings.Sync != config.SyncPull || r.site == nil || r.engine.parent != nil {
		return nil
	}
	return r.step(record.StepFetch, func() (string, error) {
		source, _, err := r.site.source(r.Settings.Sync)
		if err == nil {
			err = source.Pull(ctx, sync.Upstream{Remote: r.Settings.Remote, Target: r.Settings.Target})
		}
		if err != nil && ctx.Err() == nil {
			err = classify(fmt.Errorf("%w. Bring your branch up to date yourself, or use --sync none", err), record.CodeFetchFailed)
		}
		return "pull", err
	})
}

// progressLines hands git's progress to the console, a line at a time.
type progressLines struct{ run *run }

func (p *progressLines) Write(data []byte) (int, error) {
	if lines := bytes.FieldsFunc(data, func(r rune) bool { return r == '\r' || r == '\n' }); len(lines) > 0 && bytes.Contains(lines[len(lines)-1], []byte("% (")) {
		p.run.progress(string(lines[len(lines)-1]))
	}
	return len(data), nil
}
