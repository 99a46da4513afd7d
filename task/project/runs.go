package project

import (
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

// Runs lists the history, newest first, and what could not be read of it.
func (proj *Project) Runs() ([]history.Summary, []string) {
	runs, problems := proj.Store.List()
	for i := range runs {
		if runs[i].Status == record.Running && !worktree.Alive(proj.Home, string(runs[i].ID)) {
			if run, err := proj.Load(runs[i].ID); err == nil {
				runs[i].Status = run.Status
			}
		}
	}
	return runs, problems
}

// Load reads a run. One whose owner has died never shows as running.
func (proj *Project) Load(id record.ID) (record.Run, error) {
	// In this order, a run that ends in between is not taken for an orphan.
	alive := worktree.Alive(proj.Home, string(id))
	run, err := proj.Store.Load(id)
	if err != nil || run.Status != record.Running || alive {
		return run, err
	}
	run = run.Settled()
	run.Status = record.Orphaned
	switch {
	case worktree.IsLeaseCopied(proj.Home, string(id)):
		run.Notices = append(run.Notices, "This repository is a copy of the one that ran it; look there.")
	case worktree.Leased(proj.Home, string(id)):
		run.Notices = append(run.Notices, "Its devtask died, and its work is not saved yet. To save it: devtask sweep")
	}
	return run, nil
}

// GitDir is described at record.Call.
func (proj *Project) GitDir() string {
	if proj.Repo == nil || proj.Caller != nil {
		return ""
	}
	rel, _ := filepath.Rel(proj.Repo.Common, proj.Repo.GitDir)
	return rel
}

// StartedHere keeps the runs that a command may take when none is named: those that were started
// from this checkout, and not by --watch.
func (proj *Project) StartedHere(runs []history.Summary) []history.Summary {
	isRound := func(run history.Summary) bool { return run.Kind == record.KindWatch }
	return slices.DeleteFunc(proj.OfCheckout(runs), isRound)
}

// OfCheckout keeps the runs that were started from this checkout.
func (proj *Project) OfCheckout(runs []history.Summary) []history.Summary {
	here := proj.GitDir()
	return slices.DeleteFunc(slices.Clone(runs), func(run history.Summary) bool {
		switch {
		case here == "":
			return false
		case run.GitDir == "":
			return !disk.Within(proj.Root(), run.Project) && disk.Exists(run.Project)
		default:
			return run.GitDir != here
		}
	})
}

// Latest is the run that a command takes when none is named.
type Latest struct {
	history.Summary
	// IsNewest is false if it passed over later runs.
	IsNewest bool
	// among are the runs that it was chosen from. There are none if it is not usable.
	among  []history.Summary
	usable history.Usable
}

// Alternatives are described at history.Alternatives.
func (l Latest) Alternatives() []history.Summary {
	return history.Alternatives(l.Summary, l.among, l.usable)
}

// Latest falls back on the newest run if none is usable, so that the command can say why.
func (proj *Project) Latest(usable history.Usable) (Latest, error) {
	all, problems := proj.Runs()
	runs := proj.StartedHere(all)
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
	return Latest{Summary: run, IsNewest: isNewest, among: runs, usable: usable}, nil
}
