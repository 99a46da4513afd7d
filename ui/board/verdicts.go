package board

import (
	"slices"

	"devtask/task/record"
)

// HasFailure reports whether a run is a check that failed, or its present files have failed one.
func (s *State) HasFailure(run record.Run) bool {
	hasFailed := func(status record.Status) bool { return status == record.Fail || status == record.Timeout }
	if run.Tested() != "" && run.Status != record.Running { // a live follow-up may have checks of its own
		return hasFailed(run.Status)
	}
	if check := s.Verification[run.ID]; check != nil && hasFailed(check.Status) {
		return true
	}
	return slices.ContainsFunc(s.Reviews[run.ID].Checks, Check.Failed)
}
