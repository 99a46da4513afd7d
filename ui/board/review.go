package board

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/logview"
)

const (
	// reviewEvery is the least time between two looks at a live run's files. After one, the next waits
	// reviewRest times as long as it took. A check looks current until then, so past longestRest that is only
	// twice as long.
	reviewEvery = 2 * time.Second
	longestRest = 4 * time.Second
	reviewRest  = 15
	// reviewsKept is how many reviews there may be before those out of sight are dropped.
	reviewsKept = 1000
	// filesKept bounds the files that a review lists.
	filesKept = 100
	// These bound the commits that it lists, and the output of a failed check.
	commitsKept                       = 8
	linesKept, columnsKept, bytesKept = 20, 200, 2 << 10
)

// Review is what a run has changed, its checks, and whether it merges into the user's branch.
type Review struct {
	Added, Removed, FileCount int
	// Files has the first of them, and those that conflict before the others.
	Files []File
	// Checks has those that failed first.
	Checks []Check
	// Commits are the subjects of the last of CommitCount commits that the task made.
	Commits     []string
	CommitCount int
	// FailedStage is the first that failed in a current check, and FailedOutput its last lines.
	FailedStage, FailedOutput string
	// Merges and Conflicts are both unset for a result that is applied, or if git could not tell.
	Merges    bool
	Conflicts int
	// Problem says why the files could not be read.
	Problem string

	// inputs is what it was worked out from, apart from a live run's files.
	inputs string
}

// File is a changed file.
type File struct {
	Path           string
	Added, Removed int
	Conflicts      bool
}

// Review chooses the runs whose reviews are kept up to date.
func (b *Board) Review(ids []record.ID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Equal(ids, b.reviewed) {
		return
	}
	for _, id := range b.reviewed {
		if !slices.Contains(ids, id) && b.state.Run(id).IsLive() { // nothing will see its files change
			b.state.outdate(id)
			notify(b.Changed)
		}
	}
	b.reviewed = ids
	notify(b.wakeReviewer)
}

// outdate has a run reviewed again. Until then, none of its checks counts.
func (s *State) outdate(id record.ID) {
	if review, isKnown := s.Reviews[id]; isKnown {
		review.inputs, review.Checks = "", slices.Clone(review.Checks)
		for i := range review.Checks {
			review.Checks[i].Current = false
		}
		s.Reviews[id] = review
	}
}

func (b *Board) keepReviewing(ctx context.Context) {
	reviewedAt := map[record.ID]time.Time{}
	var restUntil time.Time
	for tick := time.Tick(pollEvery); ctx.Err() == nil; {
		b.mu.Lock()
		ids := b.reviewed
		b.mu.Unlock()
		now := b.State()
		maps.DeleteFunc(reviewedAt, func(id record.ID, _ time.Time) bool { return !now.Run(id).IsLive() })
		id := nextToReview(now, ids, reviewedAt, time.Now().Before(restUntil))
		if id == "" {
			select {
			case <-ctx.Done():
			case <-tick:
			case <-b.wakeReviewer:
			}
			continue
		}
		started := time.Now()
		review := reviewOf(ctx, now, id)
		if now.Run(id).IsLive() {
			reviewedAt[id] = time.Now()
			took := time.Since(started)
			restUntil = time.Now().Add(max(2*took, min(reviewRest*took, longestRest)))
		}
		b.keepReview(id, review, now.Run(id).IsLive())
	}
}

// keepReview drops a review if its run has meanwhile ended, or is live and no longer shown.
func (b *Board) keepReview(id record.ID, review Review, wasLive bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	isLive := b.state.Run(id).IsLive()
	if isLive != wasLive || isLive && !slices.Contains(b.reviewed, id) {
		return
	}
	b.state.Reviews[id] = review
	notify(b.Changed)
}

// nextToReview is a run whose review has other inputs by now, or else the live run whose review is the oldest.
func nextToReview(s *State, ids []record.ID, reviewedAt map[record.ID]time.Time, isResting bool) (next record.ID) {
	oldest := time.Now().Add(-reviewEvery)
	for _, id := range ids {
		switch {
		case s.Reviews[id].inputs != s.inputsOf(id):
			return id
		case s.Run(id).IsLive() && !isResting && reviewedAt[id].Before(oldest):
			next, oldest = id, reviewedAt[id]
		}
	}
	return next
}

// inputsOf changes with HEAD, with what has become of a run, and with its checks.
func (s *State) inputsOf(id record.ID) string {
	inputs := fmt.Append(nil, s.configStamp, s.Run(id).IsLive())
	if e := s.byID[id]; e != nil && !e.IsLive() {
		inputs = fmt.Append(inputs, e.File)
	}
	for _, check := range s.storedChecks(id) {
		inputs = fmt.Append(inputs, check.ID, check.Status)
	}
	for _, check := range s.queuedChecks(id) {
		inputs = fmt.Append(inputs, check.ID)
	}
	return string(inputs)
}

func reviewOf(ctx context.Context, s *State, id record.ID) Review {
	found, err := s.Engine.Review(ctx, id, s.storedChecks(id))
	review := Review{inputs: s.inputsOf(id), FileCount: len(found.Files), Checks: s.checksOf(id, found.Checks)}
	if err != nil {
		review.Problem = text.FirstLine(err.Error())
	}
	if e := s.byID[id]; e != nil && e.Result.Applied {
		found.Merges, found.Conflicts = false, nil
	}
	review.Merges, review.Conflicts = found.Merges, len(found.Conflicts)
	review.CommitCount = len(found.Commits)
	for _, commit := range found.Commits[max(0, len(found.Commits)-commitsKept):] {
		review.Commits = append(review.Commits, commit.Subject)
	}
	if i := slices.IndexFunc(review.Checks, Check.Failed); i >= 0 {
		if _, failures, _ := s.Engine.Failures(ctx, id, []record.ID{review.Checks[i].Run}); len(failures) > 0 {
			review.FailedStage = failures[0].Stage.Name
			review.FailedOutput = logview.LastLines(failures[0].Output, linesKept, columnsKept, bytesKept)
		}
	}
	conflicting := map[string]bool{}
	for _, path := range found.Conflicts {
		conflicting[path] = true
	}
	var first, others []File
	for _, f := range found.Files {
		review.Added += f.Added
		review.Removed += f.Removed
		if file := (File{f.Path, f.Added, f.Removed, conflicting[f.Path]}); file.Conflicts {
			first = append(first, file)
		} else {
			others = append(others, file)
		}
	}
	review.Files = slices.Clone(append(first, others...)[:min(review.FileCount, filesKept)])
	return review
}

// HasFiles reports whether a run has work to check or compare: a live worktree, or a result that is kept.
func (s *State) HasFiles(id record.ID) bool {
	if run := s.Runs[id]; run != nil {
		isAtWork := run.Shown() == record.Running && run.Isolated && run.Repeatable() && !s.IsCheck(run.Entry())
		return isAtWork || run.CanBeFollowed()
	}
	e := s.byID[id]
	return e != nil && e.HasChanges() && !e.Result.Discarded && e.Verified == ""
}
