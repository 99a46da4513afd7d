package remote

import (
	"slices"

	"devtask/internal/disk"
	"devtask/task/record"
)

// Received is the stored detail of the receive step. It is written with the verdict and is in no event, so a
// record that has it has the result too.
const Received = "home"

// WasReceived reports whether a remote run's result is in its local record.
func WasReceived(run record.Run) bool {
	return slices.ContainsFunc(run.Steps, func(s record.Step) bool {
		return s.Name == record.StepReceive && s.Detail == Received
	})
}

// CheckReceived refuses a run whose result is still on its runner. IsPending is not enough: it is also true
// when the result has arrived and only the acknowledgement was lost.
func CheckReceived(home disk.Area, run record.Run) error {
	if run.Runner == "" || run.HasChanges() || WasReceived(run) || !IsPending(home, run.ID) {
		return nil
	}
	return record.CodeRefused.Errorf(
		"the work of run %s is still on runner %s; to bring it home: devtask sweep", run.ID, run.Runner)
}
