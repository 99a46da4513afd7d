package results

import (
	"context"
	"errors"
	"fmt"
	"time"

	"devtask/task/internal/site"
	"devtask/task/record"
)

// claim keeps others from pushing or deleting a run's result. Only a record that
// is read after it tells whether the result is still there.
func claim(ctx context.Context, s *site.Site, id record.ID, patience time.Duration) (release func(), err error) {
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	release, err = s.Store.Claim(waiting, id)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, record.CodeRefused.Errorf(
			"another devtask is pushing or deleting the result of run %s; try again when it has ended", id)
	}
	return release, err
}

// markPatience bounds the wait for a record's lock, which is held for one write.
const markPatience = 10 * time.Second

// mark notes what has become of a run's result, on the record as it is now. It
// tells of what is already done, so Ctrl-C does not stop it.
func mark(s *site.Site, run record.Run, change func(*record.Result)) error {
	waiting, stop := context.WithTimeout(context.Background(), markPatience)
	defer stop()
	unlock, err := s.Store.Lock(waiting, run.ID)
	if err != nil {
		return fmt.Errorf("cannot lock the record of run %s: %w", run.ID, err)
	}
	defer unlock()
	present, err := s.Store.Load(run.ID)
	if err != nil {
		return err
	}
	if present.Result == nil {
		return fmt.Errorf("run %s no longer has a result", run.ID)
	}
	change(present.Result)
	return s.Store.Save(present)
}
