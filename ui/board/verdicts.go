package board

import (
	"slices"

	"devtask/task/record"
)

// CountsAsPassed reports whether a run's work has passed, by itself or in its latest verification.
func (s *State) CountsAsPassed(run record.Run) bool {
	check := s.Verification[run.ID]
	return run.Passed() || !run.BrokeGuard() && check != nil && check.Status == record.Pass
}

// HasFailure reports whether a run is a check that failed, or has one.
func (s *State) HasFailure(run record.Run) bool {
	hasFailed := func(status record.Status) bool { return status == record.Fail || status == record.Timeout }
	if run.Tested() != "" {
		return hasFailed(run.Status)
	}
	if check := s.Verification[run.ID]; check != nil && hasFailed(check.Status) {
		return true
	}
	return slices.ContainsFunc(s.Stored, func(e *Entry) bool { return e.Checked.Run == run.ID && hasFailed(e.Status) })
}
