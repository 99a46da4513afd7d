package site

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
func (s *Site) Runs() ([]history.Summary, []string) {
	runs, problems := s.Store.List()
	for i := range runs {
		if runs[i].Status == record.Running && !worktree.Alive(s.Home, string(runs[i].ID)) {
			if run, err := s.Load(runs[i].ID); err == nil {
				runs[i].Status = run.Status
			}
		}
	}
	return runs, problems
}

// Load reads a run. One whose owner has died never shows as running.
func (s *Site) Load(id record.ID) (record.Run, error) {
	// In this order, a run that ends in between is not taken for an orphan.
	alive := worktree.Alive(s.Home, string(id))
	run, err := s.Store.Load(id)
	if err != nil || run.Status != record.Running || alive {
		return run, err
	}
	run = run.Settled()
	run.Status = record.Orphaned
	switch {
	case worktree.Copied(s.Home, string(id)):
		run.Notices = append(run.Notices, "This repository is a copy of the one that ran it; look there.")
	case worktree.Leased(s.Home, string(id)):
		run.Notices = append(run.Notices, "Its devtask died, and its work is not saved yet. To save it: devtask sweep")
	}
	return run, nil
}

// Find reads the run that an id or its prefix names; "" is the latest.
func (s *Site) Find(prefix string) (record.Run, error) {
	if prefix == "" {
		return s.latest()
	}
	var matches []string
	for _, id := range s.Store.IDs() {
		if strings.HasPrefix(string(id), prefix) {
			matches = append(matches, string(id))
		}
	}
	if len(matches) > 1 {
		return record.Run{}, record.CodeUsage.Errorf(
			"%q could be any of the runs %s; give more of the id", prefix, text.List(matches))
	}
	if len(matches) == 1 {
		if run, err := s.Load(record.ID(matches[0])); !errors.Is(err, fs.ErrNotExist) {
			return run, err
		}
	}
	return record.Run{}, record.CodeUsage.Errorf("there is no run %q; to see them all: devtask runs", prefix)
}

func (s *Site) latest() (record.Run, error) {
	runs, problems := s.Store.List()
	if len(runs) == 0 {
		problems = append(problems, "there are no runs yet; to see the tasks: devtask list")
		return record.Run{}, record.CodeUsage.Errorf("%s", strings.Join(problems, " "))
	}
	return s.Load(runs[0].ID)
}

// FindResult is Find for a command that acts on a result. When the latest run
// verified another run, that one is meant.
func (s *Site) FindResult(prefix string) (record.Run, error) {
	run, err := s.FindNamed(prefix)
	if err == nil && prefix == "" && run.Is(record.KindVerify) && run.Verification.Of != "" {
		return s.Load(run.Verification.Of)
	}
	return run, err
}

// FindNamed is Find for a word that may also be a run's exact name, and then means the
// newest of that name. A whole id outranks a name, and a name the start of an id.
func (s *Site) FindNamed(word string) (record.Run, error) {
	run, err := s.Find(word)
	if word == "" || err == nil && string(run.ID) == word {
		return run, err
	}
	runs, _ := s.Store.List()
	for _, summary := range runs {
		if summary.Name == word {
			return s.Load(summary.ID)
		}
	}
	return run, err
}
