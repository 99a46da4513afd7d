package results

import (
	"context"
	"fmt"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// comparableResult is a run's result, or its base if it changed nothing.
func comparableResult(ctx context.Context, proj *project.Project, id record.ID) (result, error) {
	r, err := resultOf(ctx, proj, id)
	if changedNothing(err) && r.Isolated && r.Base != nil {
		return withoutResult(ctx, proj, r.Run)
	}
	return r, err
}

// differenceBetween leads from one result to another. If their bases differ, the first is
// carried over to the base of the second, so that only what the tasks did is compared.
func differenceBetween(ctx context.Context, proj *project.Project, first, second record.ID) (difference, error) {
	a, err := comparableResult(ctx, proj, first)
	if err != nil {
		return difference{}, err
	}
	b, err := comparableResult(ctx, proj, second)
	if err != nil {
		return difference{}, err
	}
	if a.repo.Common != b.repo.Common {
		return difference{}, record.CodeUsage.Errorf(
			"runs %s and %s are of different repositories; read each by itself: devtask diff %[1]s", first, second)
	}
	d := difference{repo: b.repo.Repo, from: a.commit.Tree(), to: b.commit.Tree()}
	if a.Since() == b.Since() || a.Since() == b.commit || b.Since() == a.commit {
		return d, nil
	}
	if d.repo, _, d.remove, err = inScratch(b.repo); err != nil {
		return difference{}, err
	}
	if err = d.carryOver(ctx, a, b); err != nil {
		d.close()
		return difference{}, err
	}
	return d, nil
}

func (d *difference) carryOver(ctx context.Context, a, b result) error {
	apart, err := d.repo.Diff(ctx, a.Since().Tree(), b.Since().Tree())
	if err != nil || len(apart) == 0 {
		return err
	}
	merged, err := d.repo.MergeThrough(ctx, a.Since().Tree(), b.Since().Tree(), a.commit.Tree(), false)
	if err != nil {
		return err
	}
	d.from = merged.Tree
	notice := fmt.Sprintf("The runs began on different code (%s and %s). That difference is left out",
		a.Since().Short(), b.Since().Short())
	if len(merged.Conflicts) == 0 {
		d.notices = []string{notice + "."}
		return nil
	}
	d.notices = []string{fmt.Sprintf("%s, except in %s, where it overlaps with what run %s did.",
		notice, text.List(merged.Paths()), a.ID)}
	back, err := d.repo.Diff(ctx, merged.Tree, a.commit.Tree())
	if err != nil {
		return err
	}
	conflicts := scan.SetOf(merged.Paths())
	var entries []git.IndexEntry
	for _, change := range back {
		if conflicts.Covers(change.Path) || merged.IsMovedAside(change.Path) {
			entries = append(entries, git.IndexEntry{Path: change.Path, Mode: change.New, Object: change.Object})
		}
	}
	d.from, err = d.repo.TreeWith(ctx, merged.Tree, entries)
	return err
}
