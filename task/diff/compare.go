package diff

import (
	"context"
	"fmt"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// Between compares two results. If their bases differ, the first is rebased onto the base of the second,
// so that only what the tasks did is compared.
func Between(ctx context.Context, a, b project.Result) (_ Diff, err error) {
	if a.Repo.Common != b.Repo.Common {
		return Diff{}, record.CodeUsage.Errorf(
			"runs %s and %s are of different repositories; read each by itself: devtask diff %[1]s", a.ID, b.ID)
	}
	d := Diff{repo: b.Repo.Repo, from: a.Commit.Tree(), to: b.Commit.Tree()}
	if a.Since() == b.Since() || a.Since() == b.Commit || b.Since() == a.Commit {
		return d, nil
	}
	if d.repo, _, d.remove, err = inScratch(b.Repo); err != nil {
		return Diff{}, err
	}
	if err = d.rebase(ctx, a, b); err != nil {
		d.Close()
		return Diff{}, err
	}
	return d, nil
}

func (d *Diff) rebase(ctx context.Context, a, b project.Result) error {
	apart, err := d.repo.Diff(ctx, a.Since().Tree(), b.Since().Tree())
	if err != nil || len(apart) == 0 {
		return err
	}
	merged, err := d.repo.MergeThrough(ctx, a.Since().Tree(), b.Since().Tree(), a.Commit.Tree(), false)
	if err != nil {
		return err
	}
	d.from = merged.Tree
	notice := fmt.Sprintf("The runs began on different code (%s and %s). That difference is left out",
		a.Since().Short(), b.Since().Short())
	if len(merged.Conflicts) == 0 {
		d.Notices = []string{notice + "."}
		return nil
	}
	d.Notices = []string{fmt.Sprintf("%s, except in %s, where it overlaps with what run %s did.",
		notice, text.List(merged.Paths()), a.ID)}
	back, err := d.repo.Diff(ctx, merged.Tree, a.Commit.Tree())
	if err != nil {
		return err
	}
	conflicts := scan.SetOf(merged.Paths())
	var entries []git.IndexEntry
	for _, change := range back {
		if conflicts.Covers(change.Path) || merged.IsMovedAside(change.Path) {
			entries = append(entries, change.Entry())
		}
	}
	d.from, err = d.repo.TreeWith(ctx, merged.Tree, entries)
	return err
}
