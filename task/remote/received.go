package remote

import (
	"slices"

	"devtask/internal/disk"
	"devtask/task/record"
)

// Received is the detail of a run's last step. It is stored with the verdict and in no event, so a
// record that has it has the result too.
const Received = "home"

// WasReceived reports whether a run's record has what its runner made.
func WasReceived(run record.Run) bool {
	return slices.ContainsFunc(run.Steps, func(s record.Step) bool {
		return s.Name == record.StepReceive && s.Detail == Received
	})
}

// CheckReceived refuses a run whose work is still on its runner. A ticket alone does not tell: it
// also stays when the work has come home and only the receipt was lost.
func CheckReceived(home disk.Area, run record.Run) error {
	if run.Runner == "" || run.HasChanges() || WasReceived(run) || !IsPending(home, run.ID) {
		return nil
	}
	return record.CodeRefused.Errorf(
		"the work of run %s is still on runner %s; to bring it home: devtask sweep", run.ID, run.Runner)
}
