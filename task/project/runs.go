package site

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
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

// Find reads the run that a word means: its id, the start of that, or the newest run of that
// name. A whole id outranks a name, and a name the start of an id.
func (s *Site) Find(word string) (record.Run, error) {
	if strings.TrimSpace(word) == "" {
		return record.Run{}, record.CodeUsage.Errorf(
			"the run is an empty string; is a variable unset? To see the runs: devtask runs")
	}
	run, err := s.findByID(word)
	if err == nil && string(run.ID) == word {
		return run, nil
	}
	runs, _ := s.Store.List()
	if i := slices.IndexFunc(runs, func(summary history.Summary) bool { return summary.Name == word }); i >= 0 {
		return s.Load(runs[i].ID)
	}
	return run, err
}

func (s *Site) findByID(prefix string) (record.Run, error) {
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

// GitDir is described at record.Call.
func (s *Site) GitDir() string {
	if s.Repo == nil || s.Caller != nil {
		return ""
	}
	rel, _ := filepath.Rel(s.Repo.Common, s.Repo.GitDir)
	return rel
}

// StartedHere keeps the runs that a command may take when none is named: those that were started
// from this checkout, and not by --watch.
func (s *Site) StartedHere(runs []history.Summary) []history.Summary {
	here := s.GitDir()
	return slices.DeleteFunc(slices.Clone(runs), func(run history.Summary) bool {
		if run.Kind == record.KindWatch || here == "" {
			return run.Kind == record.KindWatch
		}
		if run.GitDir == "" {
			return !disk.Within(s.Root(), run.Project) && disk.Exists(run.Project)
		}
		return run.GitDir != here
	})
}

// Latest is the run that a command takes when none is named.
type Latest struct {
	history.Summary
	// IsNewest is false if it passed over later runs.
	IsNewest bool
	// Rivals are described at history.Rivals.
	Rivals []history.Summary
}

// Latest falls back on the newest run if none is usable, so that the command can say why.
func (s *Site) Latest(usable history.Usable) (Latest, error) {
	all, problems := s.Runs()
	runs := s.StartedHere(all)
	switch {
	case len(all) == 0:
		problems = append(problems, "there are no runs yet; to see the tasks: devtask list")
		return Latest{}, record.CodeUsage.Errorf("%s", strings.Join(problems, " "))
	case len(runs) == 0:
		return Latest{}, record.CodeUsage.Errorf(
			"the only runs are of other checkouts or of --watch, so name one. To see them: devtask runs")
	}
	run, found := history.Latest(runs, all, usable)
	if !found {
		return Latest{Summary: runs[0], IsNewest: true}, nil
	}
	isNewest := run.ID == runs[0].ID || run.ID == runs[0].Verifies
	return Latest{Summary: run, IsNewest: isNewest, Rivals: history.Rivals(run, runs, usable)}, nil
}
