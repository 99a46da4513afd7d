package live

import (
	"context"
	"encoding/json"

	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// Detach gives plans to an owner of their own, whose stages get terminals of a size. It
// returns their records once the bases are fixed. If ctx ends before, the runs are stopped.
func Detach(
	ctx context.Context, proj *project.Project, planned []plan.Planned, size proc.Size, note func(string),
) ([]record.Run, error) {
	owner, err := startOwner(proj, planned, detached)
	if err != nil {
		return nil, err
	}
	defer owner.Release()
	defer owner.Output.Close()                    //nolint:errcheck // opened for reading
	_ = json.NewEncoder(owner.Input).Encode(size) // the reports tell of a death
	_ = owner.Input.Close()
	defer context.AfterFunc(ctx, owner.Interrupt)()

	runs, last := readReports(owner.Output, planned, func(r report) {
		if r.Note != "" {
			note(r.Note)
		}
	})
	switch {
	case last.Problem != nil:
		return nil, last.Problem
	case !last.Ready:
		return nil, record.CodeInfra.Errorf("the devtask that was to own the run has died. To clear up: devtask sweep")
	}
	return runs, nil
}
