package history

import (
	"errors"
	"slices"

	"devtask/task/record"
)

// NoteVerdict records in a run whether its result has passed a verification that has just ended. A verification
// of other code, or one that reached no verdict, changes nothing.
func (s Store) NoteVerdict(check record.Run) {
	v := check.Verification
	var verifiedBy record.ID
	switch {
	case v.Of == "" || check.Base == nil:
		return
	case check.Status == record.Pass:
		verifiedBy = check.ID
	case check.Status != record.Fail && check.Status != record.Timeout && check.Status != record.Halted:
		return
	}
	// The run may be gone. If a pass is not stored, apply asks for another.
	_, _ = s.Update(v.Of, func(run *record.Run) error {
		if run.Result == nil || run.Result.Commit != check.Base.Commit && run.Result.Tree != v.Tree {
			return errors.New("it checked other code")
		}
		if !run.Passed() && !slices.ContainsFunc(v.Checks, func(c record.Check) bool { return !c.Waived }) {
			return errors.New("no check ran that could make up for a failure")
		}
		run.Result.VerifiedBy = verifiedBy
		return nil
	})
}
