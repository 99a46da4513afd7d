package watch

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	stdsync "sync"
	"time"

	"devtask/internal/proc"
	"devtask/internal/scan"
	"devtask/sync"
)

const (
	// debounce is how long after the last write a save counts as complete.
	debounce = 120 * time.Millisecond
	// longestWait keeps a steady stream of writes from putting a run off for ever.
	longestWait = 2 * time.Second
	// gitFilesInterval is how often git's own files are looked at.
	gitFilesInterval = 250 * time.Millisecond
)

// pollRate is how often git is asked without an event: after least, or after times as long as its last answer
// took, whichever is longer.
type pollRate struct {
	least time.Duration
	times int
}

var (
	withEvents    = pollRate{least: 10 * time.Second, times: 100}
	withoutEvents = pollRate{least: 400 * time.Millisecond, times: 4}
)

// Saves watches one checkout and its submodules. Git decides what counts as a change (state.go). Events only say
// when to ask it, and a slow poll covers for those that never come, as on a network share. Without events, the
// poll is faster.
type Saves struct {
	reader reader
	// journal is nil where there are no events.
	journal *Journal
	// pollRate holds while the journal watches every directory.
	pollRate pollRate

	mu   stdsync.Mutex
	last state
	// unconfirmed is set until a snapshot is known to hold the last state. Until then a change that was undone
	// counts too, since the snapshot may have it.
	unconfirmed bool
}

// Scope changes which files count, beside those that git sees.
type Scope struct {
	// Except is a directory that does not count.
	Except string
	// Included are the paths of files that count wherever they are.
	Included []string
	// WithDotenv makes the ignored files count that are named like dotenv files.
	WithDotenv bool
}

// Start watches a checkout.
func Start(ctx context.Context, source sync.Source, env proc.Env, scope Scope) (*Saves, error) {
	journal, _ := NewJournal() // else it polls
	return start(ctx, reader{source: source, env: env, Scope: scope}, journal)
}

func start(ctx context.Context, r reader, journal *Journal) (*Saves, error) {
	s := &Saves{reader: r, journal: journal, pollRate: withEvents, unconfirmed: true}
	if journal != nil {
		s.reader.source.Journal = journalExcept{journal, r.Except}
	}
	if s.last = s.read(ctx); s.last.err != nil || ctx.Err() != nil {
		s.Close()
		return nil, cmp.Or(context.Cause(ctx), s.last.err)
	}
	return s, nil
}

// journalExcept never watches the directory that the runs write to.
type journalExcept struct {
	*Journal
	except string
}

func (j journalExcept) Watch(root string, dirs []string, files int) {
	isExcepted := func(dir string) bool { return isBelow(j.except, filepath.Join(root, dir)) }
	j.Journal.Watch(root, slices.DeleteFunc(dirs, isExcepted), files)
}

// Close stops watching.
func (s *Saves) Close() {
	if s.journal != nil {
		s.journal.Close()
	}
}

// read also watches the directories that are new, which Status only does for a large checkout. The journal signals
// once it watches them, so that a write in the meantime is seen by the next read.
func (s *Saves) read(ctx context.Context) state {
	now := s.reader.read(ctx)
	for _, c := range now.files.checkouts {
		scan.Watch(s.reader.source.Journal, c.root, c.Files, c.Enters)
	}
	return now
}

// Include makes the content of these files count, wherever they are and whether or not they exist,
// in place of those of the last call. If it reports that the list has changed, earlier edits of any
// file will not be reported, so the caller must read again what it has read. Next must not be running.
func (s *Saves) Include(ctx context.Context, paths []string) (changed bool) {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	if slices.Equal(paths, s.reader.Included) {
		return false
	}
	s.reader.Included = paths
	s.advance(s.read(ctx))
	return true
}

// SnapshotTaken says that the round has its snapshot.
func (s *Saves) SnapshotTaken(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unconfirmed = s.unconfirmed && len(s.last.files.Changed(ctx)) > 0
}

// Seen returns the files as they were at the last look.
func (s *Saves) Seen() Files {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.files
}

// Err is why git could not read the checkout at the last look. Seen then lacks files.
func (s *Saves) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.err
}

// Next waits for the next change.
func (s *Saves) Next(ctx context.Context) error {
	for {
		if err := s.await(ctx); err != nil {
			return err
		}
		now := s.read(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if s.advance(now) {
			return nil
		}
	}
}

func (s *Saves) advance(now state) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed = !slices.Equal(now.content, s.last.content) || s.unconfirmed && len(now.files.Unlike(s.last.files)) > 0
	s.last = now
	s.unconfirmed = s.unconfirmed || changed
	return changed
}

// await returns when it is time to ask git.
func (s *Saves) await(ctx context.Context) error {
	ticker := time.NewTicker(gitFilesInterval)
	defer ticker.Stop()
	var events <-chan struct{}
	rate := withoutEvents
	if s.journal != nil {
		events = s.journal.Changed()
	}
	if s.journal != nil && !s.journal.IsFull() {
		rate = s.pollRate
	}
	poll := time.After(max(rate.least, time.Duration(rate.times)*s.last.took))
	gitFiles := s.last.gitFiles
	var pause, deadline <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-pause:
			return nil
		case <-deadline:
			return nil
		case <-poll:
			return nil
		case <-ticker.C:
			if !gitFiles.changed() {
				continue
			}
			gitFiles = gitFiles.again()
		case <-events:
		}
		pause = time.After(debounce)
		poll = nil
		if deadline == nil {
			deadline = time.After(longestWait)
		}
	}
}
