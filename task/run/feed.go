package run

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
)

// feed is a run's numbered events. They are the only way in which its state changes,
// and each goes to the journal and to the console.
type feed struct {
	id      record.ID
	store   history.Store
	console Console
	// timed is false for an orphan, whose length nobody knows.
	timed bool
	// apply, if set, comes between the stored verdict and the last event, and returns the record as it is then.
	apply func(record.Run) record.Run
	// progressed is set when the present step has shown progress of its own.
	progressed atomic.Bool

	mu      sync.Mutex
	current record.Run
	journal *history.Journal
	seq     int
}

func newFeed(planned record.Run, store history.Store, console Console) *feed {
	return &feed{id: planned.ID, store: store, console: console, timed: true, current: planned}
}

// reopenFeed goes on with the events of a run whose owner has died.
func reopenFeed(stored record.Run, store history.Store) *feed {
	f := &feed{id: stored.ID, store: store, console: NoConsole{}, current: stored}
	_, f.seq = store.Replay(stored)
	f.journal, _ = store.Journal(stored.ID) // the record is what counts
	return f
}

// start makes the run's folder, and stores its first record.
func (f *feed) start(first record.Run) (err error) {
	if err = f.store.Create(first); err != nil {
		return err
	}
	if f.journal, err = f.store.Journal(f.id); err != nil {
		return err
	}
	f.emit(record.Event{Type: record.RunStarted, Record: &first})
	return nil
}

// end stores the last record.
func (f *feed) end(result outcome) record.Run {
	final := f.final(result)
	if final.Dir != "" {
		_ = syscall.Rmdir(artifactsIn(final.Dir)) // if it is empty
		if err := f.store.Save(final); err != nil {
			warning := fmt.Sprintf("The run's record could not be stored: %v.", err)
			final.Warnings = append(slices.Clip(final.Warnings), warning)
		}
	}
	if f.apply != nil {
		final = f.apply(final)
	}
	f.emit(record.Event{Type: record.RunEnded, Record: &final})
	f.journal.Close()
	return final
}

// final is the record with the verdict in it.
func (f *feed) final(result outcome) record.Run {
	final := result.onto(f.state().Settled())
	if final.StartedAt.IsZero() {
		final.StartedAt = time.Now().UTC()
	} else if f.timed {
		final.Duration = record.Since(final.StartedAt)
	}
	return final
}

func artifactsIn(folder string) string { return filepath.Join(folder, "artifacts") }

// folder is the run's folder.
func (f *feed) folder() string { return f.state().Dir }

func (f *feed) state() record.Run {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

func (f *feed) emit(e record.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seq++
	e.Version = record.Version
	e.Seq = f.seq
	e.Time = time.Now().UTC()
	e.Run = f.id
	f.current = f.current.After(e)
	f.journal.Append(e)
	f.console.Show(EventUpdate(e))
}

func (f *feed) notice(format string, args ...any) {
	f.noticeAll([]string{fmt.Sprintf(format, args...)})
}

func (f *feed) warn(format string, args ...any) { f.warnAll([]string{fmt.Sprintf(format, args...)}) }

func (f *feed) noticeAll(messages []string) {
	for _, message := range text.Few(messages) {
		f.emit(record.Event{Type: record.Noticed, Message: message})
	}
}

func (f *feed) warnAll(messages []string) {
	for _, message := range text.Few(messages) {
		f.emit(record.Event{Type: record.Warned, Message: message})
	}
}

// step shows a piece of devtask's own work while it is done.
func (f *feed) step(name record.StepName, do func() error) error {
	return f.detailedStep(name, func() (string, error) { return "", do() })
}

// detailedStep is step for work that has a word on how it went.
func (f *feed) detailedStep(name record.StepName, do func() (detail string, err error)) error {
	started := time.Now()
	f.emit(record.Event{Type: record.StepChanged, Step: &record.Step{Name: name, Status: record.Running}})
	stopCounting := f.countSeconds(name, started)
	defer stopCounting()
	detail, err := do()
	stopCounting()
	step := record.Step{Name: name, Status: statusOf(err), Duration: record.Since(started), Detail: detail}
	f.emit(record.Event{Type: record.StepChanged, Step: &step})
	return err
}

func statusOf(err error) record.Status {
	failure, byGit := errors.AsType[*git.Error](err)
	switch {
	case err == nil:
		return record.Pass
	case byGit && failure.Status == proc.Interrupted, errors.As(err, new(proc.Interrupt)):
		return record.Interrupted
	default:
		return record.Error
	}
}

// countSeconds is the progress of a step that has no better one to show.
func (f *feed) countSeconds(name record.StepName, started time.Time) (stop func()) {
	f.progressed.Store(false)
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Second):
			}
			if !f.progressed.Load() {
				f.console.Show(ProgressUpdate(f.id, fmt.Sprintf("%s: %s", name, text.Duration(time.Since(started)))))
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		ticking.Wait()
	})
}

// progress is a writer that hands git's lines of progress to the console.
type progress struct{ feed *feed }

func (p progress) Write(data []byte) (int, error) {
	lines := bytes.FieldsFunc(data, func(r rune) bool { return r == '\r' || r == '\n' })
	if len(lines) > 0 && bytes.Contains(lines[len(lines)-1], []byte("% (")) {
		p.feed.progressed.Store(true)
		p.feed.console.Show(ProgressUpdate(p.feed.id, string(lines[len(lines)-1])))
	}
	return len(data), nil
}
