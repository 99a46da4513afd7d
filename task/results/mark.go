package results

import (
	"context"
	"errors"
	"fmt"
	"time"

	"devtask/task/project"
	"devtask/task/record"
)

// claim keeps others from pushing or deleting a run's result. Only a record that
// is read after it tells whether the result is still there.
func claim(
	ctx context.Context, proj *project.Project, id record.ID, patience time.Duration,
) (release func(), err error) {
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	release, err = proj.Store.Claim(waiting, id)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, record.CodeRefused.Errorf(
			"another devtask is pushing or deleting the result of run %s; try again when it has ended", id)
	}
	return release, err
}

// markPatience bounds the wait for a record's lock, which is held for one write.
const markPatience = 10 * time.Second

// mark notes what has become of a run's result.
func mark(proj *project.Project, run record.Run, change func(*record.Result)) error {
	_, err := amend(proj, run.ID, func(present *record.Run) error {
		if present.Result == nil {
			return fmt.Errorf("run %s no longer has a result", run.ID)
		}
		change(present.Result)
		return nil
	})
	return err
}

// amend changes a record as it is now. It tells of what is already done, so Ctrl-C does
// not stop it.
func amend(proj *project.Project, id record.ID, change func(*record.Run) error) (record.Run, error) {
	waiting, stop := context.WithTimeout(context.Background(), markPatience)
	defer stop()
	unlock, err := proj.Store.Lock(waiting, id)
	if err != nil {
		return record.Run{}, fmt.Errorf("cannot lock the record of run %s: %w", id, err)
	}
	defer unlock()
	present, err := proj.Store.Load(id)
	if err == nil {
		err = change(&present)
	}
	if err != nil {
		return record.Run{}, err
	}
	return present, proj.Store.Amend(present)
}
