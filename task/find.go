package task

import (
	"errors"
	"io/fs"
	"strings"

	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

// Runs lists the history, newest first, and what could not be read of it.
func (e *Engine) Runs() ([]history.Summary, []string) {
	runs, problems := e.store.List()
	for i := range runs {
		if runs[i].Status == record.Running && !worktree.Alive(e.home, string(runs[i].ID)) {
			if run, err := e.Load(runs[i].ID); err == nil {
				runs[i].Status = run.Status
			}
		}
	}
	return runs, problems
}

// Load reads a run. One whose owner has died never shows as running.
func (e *Engine) Load(id record.ID) (record.Run, error) {
	// In this order, a run that ends in between is not taken for an orphan.
	alive := worktree.Alive(e.home, string(id))
	run, err := e.store.Load(id)
	if err == nil && run.Status == record.Running && !alive {
		run = run.Settled()
		run.Status = record.Orphaned
		switch {
		case worktree.Copied(e.home, string(id)):
			run.Notices = append(run.Notices, "This repository is a copy of the one that ran it; look there.")
		case worktree.Leased(e.home, string(id)):
			run.Notices = append(run.Notices, "Its devtask died, and its work is not saved yet. To save it: devtask sweep")
		}
	}
	return run, err
}

// Find reads the run that an id or its prefix names; "" is the latest.
func (e *Engine) Find(prefix string) (record.Run, error) {
	if prefix == "" {
		runs, problems := e.store.List()
		if len(runs) == 0 {
			return record.Run{}, record.CodeUsage.Errorf("%s", strings.Join(append(problems, "there are no runs yet; to see the tasks: devtask list"), " "))
		}
		return e.Load(runs[0].ID)
	}
	var matches []string
	for _, id := range e.store.IDs() {
		if strings.HasPrefix(string(id), prefix) {
			matches = append(matches, string(id))
		}
	}
	if len(matches) > 1 {
		return record.Run{}, record.CodeUsage.Errorf("%q could be any of the runs %s; give more of the id", prefix, text.List(matches))
	}
	if len(matches) == 1 {
		if run, err := e.Load(record.ID(matches[0])); !errors.Is(err, fs.ErrNotExist) {
			return run, err
		}
	}
	return record.Run{}, record.CodeUsage.Errorf("there is no run %q; to see them all: devtask runs", prefix)
}

// FindResult is Find for a command that acts on a result. When the latest run
// verified another run, that one is meant.
func (e *Engine) FindResult(prefix string) (record.Run, error) {
	run, err := e.Find(prefix)
	if err == nil && prefix == "" && run.Verification != nil && run.Verification.Of != "" {
		return e.Load(run.Verification.Of)
	}
	return run, err
}
