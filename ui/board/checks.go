package board

import (
	"cmp"
	"slices"

	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/ui/theme"
)

// Check is one task's check of a run.
type Check struct{ record.CheckResult }

// Show is the check's sign and task. One that ran on other files has a sign of its own, whatever its status.
func (c Check) Show(t theme.Theme) string {
	name := text.Safe(c.Task)
	switch {
	case c.IsOutdated():
		return t.Dim("○ " + name)
	case c.Failed():
		return t.Mark(c.Status) + " " + t.Bad(name)
	}
	return t.Mark(c.Status) + " " + name
}

func (c Check) isLive() bool { return c.Status == record.Running || c.Status == record.Pending }

// IsOutdated reports whether it is over, and the run's files have changed since.
func (c Check) IsOutdated() bool { return !c.Current && !c.isLive() }

// rank puts first what must not be cut off the end of a row, and last what is outdated.
func (c Check) rank() int {
	return slices.Index([]bool{c.Failed(), c.isLive(), !c.IsOutdated(), true}, true)
}

// IsCheck reports whether a run is shown as a check of another. Any follow-up counts as one until it saves a
// change, but one that is interactive or has a prompt is probably at work on such a change.
func (s *State) IsCheck(e *Entry) bool {
	if e.Checked.Run == "" || s.byID[e.Checked.Run] == nil {
		return false
	}
	return !e.IsLive() || e.Args == "" && !s.Run(e.ID).Call.IsInteractive()
}

// HasChecks reports whether any run has checked this one.
func (s *State) HasChecks(id record.ID) bool { return len(s.checks[id]) > 0 }

// storedChecks are newest first.
func (s *State) storedChecks(id record.ID) (checks []history.Summary) {
	for _, e := range s.checks[id] {
		if s.IsCheck(e) {
			checks = append(checks, e.Summary)
		}
	}
	return checks
}

// queuedChecks are those that this interface has started, and that the history does not have yet.
func (s *State) queuedChecks(id record.ID) (queued []*Run) {
	for _, run := range s.Runs {
		if run.IsLive() && run.IsCheck() && run.Checked.Run == id && s.byID[run.ID] == nil && s.IsCheck(run.Entry()) {
			queued = append(queued, run)
		}
	}
	slices.SortFunc(queued, func(a, b *Run) int { return cmp.Compare(a.ID, b.ID) })
	return queued
}

// checksOf lays a run's queued checks over its stored ones, and orders them.
func (s *State) checksOf(id record.ID, stored []record.CheckResult) (checks []Check) {
	for _, result := range stored {
		checks = append(checks, Check{result})
	}
	for _, run := range s.queuedChecks(id) {
		title := run.CheckTitle()
		checks = slices.DeleteFunc(checks, func(c Check) bool { return c.Task == title })
		checks = append(checks, Check{record.CheckResult{Task: title, Run: run.ID, Status: record.Pending}})
	}
	slices.SortFunc(checks, func(a, b Check) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Task, b.Task))
	})
	return checks
}
