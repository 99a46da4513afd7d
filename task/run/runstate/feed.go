// Package runstate holds the state of a live run: the Feed of events that builds its record, and the
// Outcome that goes into that record at the end.
package runstate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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

// Feed numbers a run's events, and sends each to the journal and the console. The record changes only through events.
type Feed struct {
	ID         record.ID
	Store      history.Store
	onEvent    func(record.Event)
	onProgress func(record.ID, string)
	// timed is false for an orphan, whose duration is unknown.
	timed bool
	// Apply, if set, is called after the verdict is stored and before the last event. It returns the updated record.
	Apply func(record.Run) record.Run
	// progressed is set once the current step has shown progress of its own.
	progressed atomic.Bool

	mu      sync.Mutex
	current record.Run
	journal *history.Journal
	seq     int
}

// NewFeed returns the feed of a run that has not started. The callbacks must not block for long.
func NewFeed(
	planned record.Run, store history.Store, onEvent func(record.Event), onProgress func(record.ID, string),
) *Feed {
	return &Feed{ID: planned.ID, Store: store, onEvent: onEvent, onProgress: onProgress, timed: true, current: planned}
}

// ReopenFeed continues the events of a run whose owner has died.
func ReopenFeed(stored record.Run, store history.Store) *Feed {
	f := &Feed{
		ID: stored.ID, Store: store, current: stored,
		onEvent: func(record.Event) {}, onProgress: func(record.ID, string) {},
	}
	_, f.seq = store.Replay(stored)
	f.journal, _ = store.Journal(stored.ID) // the record is stored even without a journal
	return f
}

// The details of the checkout step: whether a cached worktree was reused.
const (
	Warm = "warm"
	Cold = "cold"
)

// Start makes the run's directory, and stores its first record.
func (f *Feed) Start(first record.Run) (err error) {
	if err = f.Store.Create(first); err != nil {
		return err
	}
	if f.journal, err = f.Store.Journal(f.ID); err != nil {
		return err
	}
	f.Emit(record.Event{Type: record.RunStarted, Record: &first})
	return nil
}

// End stores the last record.
func (f *Feed) End(result Outcome) record.Run {
	final := f.Final(result)
	if final.Dir != "" {
		_ = syscall.Rmdir(ArtifactsIn(final.Dir)) // if it is empty
		if err := f.Store.Save(final); err != nil {
			warning := fmt.Sprintf("The run's record could not be stored: %v.", err)
			final.Warnings = append(slices.Clip(final.Warnings), warning)
		}
	}
	if final.Dir != "" && final.Verification != nil {
		f.Store.NoteVerdict(final)
	}
	if f.Apply != nil {
		final = f.Apply(final)
	}
	f.Emit(record.Event{Type: record.RunEnded, Record: &final})
	f.Close()
	return final
}

// Close closes the journal without ending the run.
func (f *Feed) Close() { f.journal.Close() }

// Final returns the record with the outcome in it.
func (f *Feed) Final(result Outcome) record.Run {
	final := result.applyTo(f.State().Settled())
	if final.StartedAt.IsZero() {
		final.StartedAt = time.Now().UTC()
	} else if f.timed {
		final.Duration = record.Since(final.StartedAt)
	}
	return final
}

// ArtifactsIn returns the directory of the artifacts in a run's directory.
func ArtifactsIn(dir string) string { return filepath.Join(dir, "artifacts") }

// Dir is the run's directory.
func (f *Feed) Dir() string { return f.State().Dir }

// State returns the record as it is now.
func (f *Feed) State() record.Run {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

// Emit numbers an event, applies it to the record and sends it on.
func (f *Feed) Emit(e record.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seq++
	e.Version = record.Version
	e.Seq = f.seq
	e.Time = time.Now().UTC()
	e.Run = f.ID
	f.current = f.current.After(e)
	f.journal.Append(e)
	f.onEvent(e)
}

// Notice adds a notice to the record.
func (f *Feed) Notice(format string, args ...any) {
	f.NoticeAll([]string{fmt.Sprintf(format, args...)})
}

// Warn adds a warning to the record.
func (f *Feed) Warn(format string, args ...any) { f.WarnAll([]string{fmt.Sprintf(format, args...)}) }

// NoticeAll adds notices, and shortens a long list.
func (f *Feed) NoticeAll(messages []string) {
	for _, message := range text.Few(messages) {
		f.Emit(record.Event{Type: record.Noticed, Message: message})
	}
}

// WarnAll adds warnings, and shortens a long list.
func (f *Feed) WarnAll(messages []string) {
	for _, message := range text.Few(messages) {
		f.Emit(record.Event{Type: record.Warned, Message: message})
	}
}

// Step runs a piece of devtask's own work, and reports its start and end.
func (f *Feed) Step(name record.StepName, do func() error) error {
	return f.DetailedStep(name, func() (string, error) { return "", do() })
}

// DetailedStep is Step for work that returns a detail to show.
func (f *Feed) DetailedStep(name record.StepName, do func() (detail string, err error)) error {
	started := time.Now()
	f.Emit(record.Event{Type: record.StepChanged, Step: &record.Step{Name: name, Status: record.Running}})
	stopCounting := f.countSeconds(name, started)
	defer stopCounting()
	detail, err := do()
	stopCounting()
	step := record.Step{Name: name, Status: statusOf(err), Duration: record.Since(started), Detail: detail}
	f.Emit(record.Event{Type: record.StepChanged, Step: &step})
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

// countSeconds shows the elapsed time until the step shows other progress.
func (f *Feed) countSeconds(name record.StepName, started time.Time) (stop func()) {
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
				f.onProgress(f.ID, fmt.Sprintf("%s: %s", name, text.Duration(time.Since(started))))
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		ticking.Wait()
	})
}

// Progress shows a line that the next one replaces. It is not stored.
func (f *Feed) Progress(line string) {
	f.progressed.Store(true)
	f.onProgress(f.ID, line)
}

// GitProgress returns a writer that turns git's progress output into Progress lines.
func (f *Feed) GitProgress() io.Writer { return progress{f} }

type progress struct{ feed *Feed }

func (p progress) Write(data []byte) (int, error) {
	lines := bytes.FieldsFunc(data, func(r rune) bool { return r == '\r' || r == '\n' })
	if len(lines) > 0 && bytes.Contains(lines[len(lines)-1], []byte("% (")) {
		p.feed.Progress(string(lines[len(lines)-1]))
	}
	return len(data), nil
}
