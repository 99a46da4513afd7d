package task

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	stdsync "sync"
	"sync/atomic"
	"time"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/preserve"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
)

// live is the whole life of a run.
func (r *run) live(ctx context.Context) record.Run {
	ctx, r.interrupt = context.WithCancelCause(ctx)
	defer r.interrupt(nil)
	r.conclude(ctx, guard(func() error { return r.work(ctx) }))

	// The rest happens on every way out, and nothing interrupts it.
	r.finish(context.WithoutCancel(ctx))
	return r.state()
}

func (r *run) work(ctx context.Context) error {
	steps := []func(context.Context) error{
		r.begin, r.checkPromises, r.resolveBase, r.recall, r.checkOut, r.hydrate, r.runStages,
	}
	if !r.Record.Isolated {
		r.inPlace.Lock()
		defer r.inPlace.Unlock()
		steps = []func(context.Context) error{r.begin, r.checkPromises, r.pull, r.runStages}
	}
	for _, step := range steps {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// finish saves first, checks the save, and deletes last. The owner of a run
// calls it, and so does the sweep that finds the run orphaned.
func (r *run) finish(ctx context.Context) {
	err := guard(func() error {
		stopErr := r.stopChildren()
		if r.tree != nil {
			r.tree.Recheck()
		}
		r.harvest()
		return errors.Join(stopErr, r.save(ctx))
	})
	if err != nil && r.tree != nil && r.tree.Held() {
		r.keepWorktree(err)
	} else if err = errors.Join(err, guard(r.tearDown)); err != nil {
		r.warn("Cleaning up failed: %v. To try again: devtask sweep", err)
	}
	r.end()
}

// run is a job under way.
type run struct {
	Job
	*batch
	id        record.ID
	interrupt context.CancelCauseFunc

	lease    *worktree.Lease
	tree     *worktree.Tree
	host     *stage.Host
	setups   []config.Setup
	excluded *future[*record.Excluded]
	shared   *preserve.Shared
	// install is set when the one setup command is ours, and not the user's.
	install   bool
	madeUnder record.Conditions
	// dependencies are the setups' caches that were there when the stages began.
	dependencies []string
	stagesBegan  scan.Moment
	// progressed is set when a step has shown progress of its own.
	progressed atomic.Bool
	// saved is nil until a save has been checked.
	saved *preserve.Saved
	// orphan is set when a sweep is finishing the run for its dead owner.
	orphan bool
	// released are called at the very end.
	released []func()

	mu      stdsync.Mutex
	current record.Run
	outcome outcome
	journal *history.Journal
	seq     int
}

func (b *batch) newRun(job Job) *run {
	return &run{Job: job, batch: b, id: job.Record.ID, current: job.Record}
}

// guard turns a panic into an error, so that the save still happens.
func guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = record.CodePanic.Errorf("devtask panicked, which is a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

// begin takes the lease and stores the first record, in that order: a record
// that says "running" always has a lease for a sweep to find.
func (r *run) begin(context.Context) error {
	e, root := r.engine, ""
	if r.Record.Isolated {
		root = e.worktreeRoot(r.site, r.Settings)
	}
	first := r.Record
	first.StartedAt, first.Dir = time.Now().UTC(), e.store.Folder(r.id, r.Settings.OutputDir)
	_, err := disk.MakeArea(string(e.home))
	if err == nil {
		r.lease, err = worktree.Acquire(e.home, worktree.Lease{Run: string(r.id), Folder: first.Dir, Root: root, Repo: r.task.Repo})
	}
	if err == nil {
		err = e.store.Create(first)
	}
	if err == nil {
		r.journal, err = e.store.Journal(r.id)
	}
	if err != nil {
		return fmt.Errorf("cannot record the run: %w. Make room, or check that folder's permissions", err)
	}
	r.emit(record.Event{Type: record.RunStarted, Record: &first})
	return nil
}

func (r *run) state() record.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current
}

// emit is the only way in which a run's state changes.
func (r *run) emit(e record.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seq++
	e.Version, e.Seq, e.Time, e.Run = record.Version, r.seq, time.Now().UTC(), r.id
	r.current = r.current.After(e)
	r.journal.Append(e)
	r.console.Event(e)
}

func (r *run) notice(format string, args ...any) { r.tell([]string{fmt.Sprintf(format, args...)}, nil) }

func (r *run) warn(format string, args ...any) { r.tell(nil, []string{fmt.Sprintf(format, args...)}) }

func (r *run) tell(notices, warnings []string) {
	for _, message := range text.Few(notices) {
		r.emit(record.Event{Type: record.Noticed, Message: message})
	}
	for _, message := range text.Few(warnings) {
		r.emit(record.Event{Type: record.Warned, Message: message})
	}
}

// step shows a piece of devtask's own work while it is done.
func (r *run) step(name record.StepName, do func() (detail string, err error)) error {
	started := time.Now()
	r.emit(record.Event{Type: record.StepChanged, Step: &record.Step{Name: name, Status: record.Running}})
	stop := r.showTime(name, started)
	detail, err := do()
	stop()
	status := record.Pass
	if failure, ok := errors.AsType[*git.Error](err); ok && failure.Status == proc.Interrupted || errors.As(err, new(proc.Interrupt)) {
		status = record.Interrupted
	} else if err != nil {
		status = record.Error
	}
	r.emit(record.Event{Type: record.StepChanged, Step: &record.Step{Name: name, Status: status, Duration: record.Since(started), Detail: detail}})
	return err
}

func (r *run) progress(line string) {
	r.progressed.Store(true)
	r.console.Progress(r.id, line)
}

// showTime counts the seconds of a step that has no better progress to show.
func (r *run) showTime(name record.StepName, started time.Time) (stop func()) {
	r.progressed.Store(false)
	done := make(chan struct{})
	var ticking stdsync.WaitGroup
	ticking.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Second):
			}
			if !r.progressed.Load() {
				r.console.Progress(r.id, fmt.Sprintf("%s: %s", name, text.Duration(time.Since(started))))
			}
		}
	})
	return func() {
		close(done)
		ticking.Wait()
	}
}

func (r *run) ref(name string) git.Ref { return git.RunRef(string(r.id), name) }
