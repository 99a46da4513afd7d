package run

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/task/run/hints"
	"devtask/worktree/mirror"
)

// explainFailure adds notices for the causes of a failure that come from running in a worktree.
func (w *workspace) explainFailure(ctx context.Context, failed record.Stage) {
	output := hints.OutputOf(failed)
	found := slices.Concat(hints.Trust(output, w.Plan.Tree.Root), w.stubHint(output+"\n"+failed.Reason),
		w.ignoredHint(ctx, failed))
	isExplained := len(found) > 0 || failed.Code != "" ||
		w.Plan.Guards.Jail && hints.IsRefusedWrite(output, failed.ExitCode)
	if !isExplained {
		found = w.leftoverHint(ctx, output)
	}
	for _, hint := range found {
		if !slices.Contains(w.feed.State().Notices, hint) { // several stages may fail alike
			w.feed.Notice("%s", hint)
		}
	}
}

func (w *workspace) stubHint(output string) []string {
	m := w.tree.Mirror()
	if m == nil {
		return nil
	}
	// A shell names the file that it cannot run, and a linker or a loader the one that it cannot read.
	stubs := slices.DeleteFunc(m.Stubs(), func(stub string) bool {
		return !hints.Names(output, filepath.Base(stub)) || !mirror.IsStub(scan.Lstat(filepath.Join(w.tree.Dir, stub)))
	})
	if len(stubs) == 0 {
		return nil
	}
	return []string{text.List(stubs) + " was built for another path, so it fails in a worktree. " +
		"Have the task build it, or run with -i."}
}

func (w *workspace) ignoredHint(ctx context.Context, failed record.Stage) []string {
	repo := w.Project.Repo
	if w.Plan.Base.Mirror || w.Plan.Place.Repo != "" || repo.Root == "" {
		return nil
	}
	places := hints.Places{Checkout: repo.Root, Tree: w.tree.Dir, Folder: w.Plan.Place.Folder}
	paths := places.MissingIgnored(ctx, repo.Repo, failed)
	if len(paths) == 0 {
		return nil
	}
	advice := "add it to workspace.copy in devtask.yaml"
	if w.Plan.Repeatable() && w.Plan.Kind != record.KindEach {
		advice += ", or run on your own work with --mirror"
	}
	return []string{fmt.Sprintf("The output names %s, which your checkout has and git ignores, so a clean "+
		"worktree lacks it. To bring it in, %s.", text.List(paths), advice)}
}

func (w *workspace) leftoverHint(ctx context.Context, output string) []string {
	now, store := w.feed.State(), w.Project.Store
	facts := hints.Leftovers{Output: output, ChangedSince: func(earlier record.Run) ([]string, error) {
		return hints.ChangedBetween(ctx, w.repo.Repo, earlier, w.tree.Base)
	}}
	for _, earlier := range w.tree.Earlier {
		if earlier.Key == now.TaskKey() {
			continue
		}
		if run, err := store.Load(record.ID(earlier.Run)); err == nil && run.Base != nil {
			facts.Runs = append(facts.Runs, run)
		}
	}
	if len(facts.Runs) == 0 {
		return nil
	}
	facts.LastPass = hints.LastPass(store, now)
	var names []string
	for _, run := range facts.Suspects() {
		names = append(names, fmt.Sprintf("%s (run %s)", run.Task, run.ID))
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"The ignored files of " + text.List(names) + " may be the cause. " +
		"To start from your files alone: --fresh"}
}
