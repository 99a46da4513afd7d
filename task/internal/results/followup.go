package results

import (
	"context"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/task/internal/plan"
	"devtask/task/internal/site"
)

// Followed finds the run that --after names. It is nil without that flag.
func Followed(ctx context.Context, s *site.Site) (*plan.Followed, error) {
	word := s.Overrides.Once().After
	if word == "" {
		return nil, nil //nolint:nilnil // most calls follow nothing
	}
	named, err := s.FindNamed(word)
	if err != nil {
		return nil, err
	}
	run, commit, err := LastCommit(ctx, s, named.ID)
	if err != nil && !changedNothing(err) { // the plan says why a run has no base
		return nil, err
	}
	return &plan.Followed{Run: run, Commit: commit}, nil
}

// MergeBase is the commit from which a run's result is merged into a snapshot of the user's
// files. Where those have an earlier result of the same chain already, the merge starts from
// that, file by file. Otherwise a follow-up would conflict with the lines that it went on to edit.
func MergeBase(
	ctx context.Context, s *site.Site, repo git.Repo, since, base, snapshot git.Commit,
) (git.Commit, error) {
	const mostLinks = 50
	if since == base {
		return since, nil
	}
	links, err := repo.Log(ctx, string(since)+".."+string(base), mostLinks)
	if err != nil {
		return "", err
	}
	home, err := disk.MakeArea(string(s.Home))
	if err != nil {
		return "", err
	}
	scratch, remove, err := home.Scratch()
	if err != nil {
		return "", err
	}
	defer remove()
	view := repo.OnTree(scratch, filepath.Join(scratch, "index"))
	for _, link := range links {
		had, hadErr := alreadyIn(ctx, repo, view, since, link.Commit, snapshot)
		if hadErr != nil {
			return "", hadErr
		}
		if len(had) == 0 {
			continue
		}
		if since, err = withEntries(ctx, view, since, had); err != nil {
			return "", err
		}
	}
	return since, nil
}

// alreadyIn lists the files whose change from one commit to another would change nothing in snapshot.
func alreadyIn(ctx context.Context, repo, view git.Repo, from, to, snapshot git.Commit) ([]git.IndexEntry, error) {
	changes, err := repo.Diff(ctx, from.Tree(), to.Tree())
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	had := make([]git.IndexEntry, len(changes))
	for i, change := range changes {
		had[i] = git.IndexEntry{Path: change.Path, Mode: change.New, Object: change.Object}
	}
	merged, conflicts, err := repo.MergeFrom(ctx, from, snapshot.Tree(), to.Tree())
	if err == nil && len(conflicts) > 0 { // which leaves no tree to look at
		had = except(had, conflicts)
		if to, err = withEntries(ctx, view, from, had); err == nil {
			merged, conflicts, err = repo.MergeFrom(ctx, from, snapshot.Tree(), to.Tree())
		}
	}
	if err != nil || len(conflicts) > 0 {
		return nil, err
	}
	lacking, err := repo.Diff(ctx, snapshot.Tree(), merged)
	if err != nil {
		return nil, err
	}
	// The merge follows a file that the user has renamed, so its old name proves nothing.
	named := scan.SetOf(git.ChangedPaths(changes))
	if slices.ContainsFunc(lacking, func(c git.Change) bool { return !named[c.Path] }) {
		return nil, nil
	}
	return except(had, git.ChangedPaths(lacking)), nil
}

func except(entries []git.IndexEntry, paths []string) []git.IndexEntry {
	left := scan.SetOf(paths)
	return slices.DeleteFunc(entries, func(e git.IndexEntry) bool { return left[e.Path] })
}

func withEntries(ctx context.Context, view git.Repo, parent git.Commit, entries []git.IndexEntry) (git.Commit, error) {
	if err := view.ReadTree(ctx, parent.Tree()); err != nil {
		return "", err
	}
	if err := view.SetEntries(ctx, entries); err != nil {
		return "", err
	}
	tree, err := view.WriteTree(ctx)
	if err != nil {
		return "", err
	}
	return view.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree: tree, Parents: []git.Commit{parent}, Message: "devtask: what the checkout has of a result",
	})
}
