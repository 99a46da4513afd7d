package record

import (
	"devtask/internal/git"
	"devtask/internal/text"
)

// Checked is what a check ran on. A check is a follow-up that changes nothing, and so has no result.
type Checked struct {
	Run  ID       `json:"run"`
	Tree git.Tree `json:"tree"`
	// Name is what that run is called, if it has a name: see Run.Called.
	Name string `json:"name,omitempty"`
	// Dir is where the check started, as a path from the top of the tree. It is empty for the top.
	Dir string `json:"dir,omitempty"`
}

// IsCheck reports whether the run is a check of another. A live follow-up is one until it has saved a change.
func (r Run) IsCheck() bool { return r.Checked != nil }

// CheckTitle is what a check is called beside the run that it checked. Its own name is no part of that.
func (r Run) CheckTitle() string {
	r.Name = ""
	if r.Checked.Dir == "" {
		return r.Title()
	}
	return r.Title() + " in " + text.Safe(r.Checked.Dir)
}

// CheckResult is the state of one task's check of a run.
type CheckResult struct {
	// Task has the task's parameters, arguments and directory too, and for exec the command.
	Task string `json:"task"`
	// Run is the check's own run.
	Run    ID     `json:"run"`
	Status Status `json:"status"`
	// Current is set if the check ran on the files that the checked run has now. Without it, Status says
	// nothing about those.
	Current bool `json:"current"`
}

// Passed reports whether the run's present files have passed the check.
func (c CheckResult) Passed() bool { return c.Current && c.Status == Pass }

// Failed reports whether they have failed it. A check that was interrupted has done neither.
func (c CheckResult) Failed() bool {
	return c.Current && (c.Status == Fail || c.Status == Timeout || c.Status == Error)
}

// Tested is the run whose files a check or a verification ran on. It is empty for any other run.
func (r Run) Tested() ID {
	switch {
	case r.Checked != nil:
		return r.Checked.Run
	case r.Verification != nil:
		return r.Verification.Of
	}
	return ""
}
