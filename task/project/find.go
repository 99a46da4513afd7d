package project

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
)

// Find reads the run that a word means. The first of these wins: a whole id, the newest run of that name, the
// latest run of that task, and the start of an id.
func (proj *Project) Find(word string) (record.Run, error) {
	return proj.find(word, history.OfTask)
}

// FindLive is Find for a command that acts on a live run: a task's name means its live run, if it has one.
func (proj *Project) FindLive(word string) (record.Run, error) {
	return proj.find(word, func(runs []history.Summary, task, project string) (history.Summary, bool) {
		isOver := func(s history.Summary) bool { return s.Status != record.Running }
		if run, found := history.OfTask(slices.DeleteFunc(slices.Clone(runs), isOver), task, project); found {
			return run, true
		}
		return history.OfTask(runs, task, project)
	})
}

func (proj *Project) find(
	word string, ofTask func(runs []history.Summary, task, project string) (history.Summary, bool),
) (record.Run, error) {
	if strings.TrimSpace(word) == "" {
		return record.Run{}, record.CodeUsage.Errorf(
			"the run is an empty string; is a variable unset? To see the runs: devtask runs")
	}
	run, err := proj.findByID(word)
	if err == nil && string(run.ID) == word {
		return run, nil
	}
	runs, _ := proj.Runs()
	if i := slices.IndexFunc(runs, func(summary history.Summary) bool { return summary.Name == word }); i >= 0 {
		return proj.Load(runs[i].ID)
	}
	task := word
	declared, notDeclared := proj.Config.Task(word)
	if notDeclared == nil {
		task = declared.Name // the word may be an alias
	}
	if latest, found := ofTask(proj.OfCheckout(runs), task, proj.Config.Dir); found {
		return proj.Load(latest.ID)
	}
	if notDeclared == nil { // a short name may be the start of some other run's id
		return record.Run{}, record.CodeUsage.Errorf(
			"the task %q has no run from this checkout; to see the runs: devtask runs", word)
	}
	return run, err
}

func (proj *Project) findByID(prefix string) (record.Run, error) {
	var matches []string
	for _, id := range proj.Store.IDs() {
		if strings.HasPrefix(string(id), prefix) {
			matches = append(matches, string(id))
		}
	}
	if len(matches) > 1 {
		return record.Run{}, record.CodeUsage.Errorf(
			"%q could be any of the runs %s; give more of the id", prefix, text.List(matches))
	}
	if len(matches) == 1 {
		if run, err := proj.Load(record.ID(matches[0])); !errors.Is(err, fs.ErrNotExist) {
			return run, err
		}
	}
	return record.Run{}, record.CodeUsage.Errorf("there is no run %q; to see them all: devtask runs", prefix)
}
