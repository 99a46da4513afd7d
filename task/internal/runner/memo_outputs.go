package runner

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/preserve/apply"
	"devtask/task/record"
)

// This file hands the outputs of a pass on to a run that remembers it.

// hasItsOutputs reports whether a pass can still give all that it made.
func hasItsOutputs(run record.Run) bool {
	if run.Outputs == nil {
		return true
	}
	list, err := apply.LoadOutputs(run.Dir)
	return err == nil && len(list.Lost(run.Dir)) == 0
}

// inheritOutputs gives a remembered pass the outputs of the one that it repeats. BySources
// says that the checkout may have changed in any other way since that.
func inheritOutputs(earlier, run record.Run, bySources bool) (*record.Outputs, error) {
	if earlier.Outputs == nil {
		return nil, nil //nolint:nilnil // most passes have none
	}
	list, err := apply.LoadOutputs(earlier.Dir)
	if err != nil {
		return nil, err
	}
	checkout := checkoutOf(run.Call)
	if bySources && list.Parked == "" {
		list.Files = asMadeNow(list.Files, checkout)
	}
	if err = linkOutputs(list, earlier.Dir, run.Dir); err != nil {
		return nil, err
	}
	if list.Parked == "" {
		list.Tree = apply.CopiesIn(run.Dir)
		return describe(list, time.Unix(0, 0), "", checkout), nil
	}
	was := earlier.Outputs
	return &record.Outputs{Files: was.Files, Deletes: was.Deletes, Made: was.Made, Deleted: was.Deleted}, nil
}

// asMadeNow lets outputs replace what the checkout has today, and deletes only the very
// files that the task did.
func asMadeNow(files []apply.Output, checkout string) []apply.Output {
	var made []apply.Output
	for _, file := range files {
		if !file.IsDeleted() {
			made = append(made, apply.Output{Path: file.Path, Now: file.Now, Fresh: true})
		} else if scan.Lstat(filepath.Join(checkout, file.Path)) == file.Was {
			made = append(made, file)
		}
	}
	return made
}

// checkoutOf is the top of the files that a call's outputs are for.
func checkoutOf(call record.Call) string {
	if call.Repo != "" {
		return call.Repo
	}
	up, _ := filepath.Rel(call.Folder, ".")
	return filepath.Join(call.Project, up)
}

// linkOutputs shares the copies of two runs, which nothing ever writes to.
func linkOutputs(list apply.Outputs, earlier, folder string) error {
	for _, file := range list.Files {
		if list.Parked != "" || file.IsDeleted() {
			continue
		}
		from := filepath.Join(apply.CopiesIn(earlier), file.Path)
		to := filepath.Join(apply.CopiesIn(folder), file.Path)
		err := os.MkdirAll(filepath.Dir(to), 0o777)
		if !file.Now.IsRegular() || os.Link(from, to) != nil {
			err = disk.CopyTree(context.Background(), from, to, nil)
		}
		if err != nil {
			return err
		}
	}
	return list.Store(folder, earlier)
}
