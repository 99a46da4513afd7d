package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// statuses lists how the stages ended, such as "build:pass test:fail".
func statuses(run record.Run) string {
	var parts []string
	for _, s := range run.AllStages() {
		parts = append(parts, s.Name+":"+string(s.Status))
	}
	return strings.Join(parts, " ")
}

func messages(run record.Run) string {
	return strings.Join(slices.Concat(run.Notices, run.Warnings), "\n")
}

func stepOf(run record.Run, name record.StepName) record.Step {
	for _, step := range run.Steps {
		if step.Name == name {
			return step
		}
	}
	return record.Step{}
}

// warmth is "warm" for a run that reused a cached worktree, and otherwise "cold".
func warmth(run record.Run) string { return stepOf(run, record.StepCheckout).Detail }

// changes lists what a run's result changes, such as "A new.txt, M a.txt".
func (w *world) changes(run record.Run) string {
	w.t.Helper()
	require.NotNil(w.t, run.Result, "run %s has no result", run.ID)
	out := w.sh(fmt.Sprintf("git -c core.quotePath=false diff-tree -r --name-status --ignore-submodules=none %s %s",
		run.Base.Commit, run.Result.Commit))
	return strings.NewReplacer("\t", " ", "\n", ", ").Replace(out)
}

// saved is the content of a file in a run's result.
func (w *world) saved(run record.Run, path string) string {
	w.t.Helper()
	require.NotNil(w.t, run.Result, "run %s has no result", run.ID)
	return w.sh(fmt.Sprintf("git cat-file blob %s:'%s'", run.Result.Commit, path))
}

func (w *world) storedRuns() []record.ID {
	w.t.Helper()
	var ids []record.ID
	for _, run := range w.start("runs", "--json").exits(0).records() {
		ids = append(ids, run.ID)
	}
	return ids
}

// allStatuses are those of all runs, newest first.
func (w *world) allStatuses() (all []record.Status) {
	for _, run := range w.start("runs", "--json").exits(0).records() {
		all = append(all, run.Status)
	}
	return all
}

func (w *world) latestResult() record.Result { return *w.run(0, "show").Result }
