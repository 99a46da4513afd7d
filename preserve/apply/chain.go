package apply

import (
	"context"
	"path/filepath"
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/task/project"
)

// wasTaken reports whether an apply that still stands has brought a file of a result's commit.
type wasTaken func(result git.Commit, path string) bool

// mostLinks bounds the search through a chain of follow-ups.
const mostLinks = 50

// takenOfChain knows the applies of the runs that a follow-up goes on from.
func (w *writing) takenOfChain(r project.Result) wasTaken {
	applies := map[git.Commit][]Past{}
	for id, n := r.FollowUpOf, 0; id != "" && n < mostLinks; n++ {
		earlier, err := w.proj.Store.Load(id)
		if err != nil {
			break
		}
		if earlier.Result != nil {
			applies[earlier.Result.Commit] = ledgerOf(w.proj).Past(string(id))
		}
		id = earlier.FollowUpOf
	}
	return func(result git.Commit, path string) bool {
		return slices.ContainsFunc(applies[result], func(past Past) bool {
			isHere := past.Worktree == WorktreeOf(r.Repo.Repo) && past.Brings != BringsOutputs
			return isHere && (len(past.Taken) == 0 || past.Taken.HasWhole(path))
		})
	}
}

// mergeBase is the commit from which a run's result is merged into a snapshot of the user's
// files. Where those have an earlier result of the same chain already, the merge starts from
// that, file by file. Otherwise a follow-up would conflict with the lines that it went on to edit.
func (w *writing) mergeBase(
	ctx context.Context, repo git.Repo, r project.Result, snapshot git.Commit,
) (git.Commit, error) {
	since, base := r.Since(), r.Base.Commit
	if since == base {
		return since, nil
	}
	links, err := repo.Log(ctx, string(since)+".."+string(base), mostLinks)
	if err != nil {
		return "", err
	}
	taken := w.takenOfChain(r)
	view := repo.OnTree(w.scratch, filepath.Join(w.scratch, "chain"))
	for _, link := range links {
		had, hadErr := alreadyIn(ctx, repo, view, since, link.Commit, snapshot, taken)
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

// entriesBetween are what turns one commit's files into another's.
func entriesBetween(ctx context.Context, repo git.Repo, from, to git.Commit) ([]git.IndexEntry, error) {
	if from == to {
		return nil, nil
	}
	changes, err := repo.Diff(ctx, from.Tree(), to.Tree())
	entries := make([]git.IndexEntry, len(changes))
	for i, change := range changes {
		entries[i] = git.IndexEntry{Path: change.Path, Mode: change.New, Object: change.Object}
	}
	return entries, err
}

// alreadyIn lists the files whose change from one commit to another would change nothing in
// snapshot. Where that change was taken, a conflict is the user's later work on it.
func alreadyIn(
	ctx context.Context, repo, view git.Repo, from, to, snapshot git.Commit, taken wasTaken,
) ([]git.IndexEntry, error) {
	had, err := entriesBetween(ctx, repo, from, to)
	if err != nil || len(had) == 0 {
		return nil, err
	}
	named := map[string]bool{}
	for _, entry := range had {
		named[entry.Path] = true
	}
	var reworked []git.IndexEntry
	merged, conflicts, err := repo.MergeFrom(ctx, from, snapshot.Tree(), to.Tree())
	if err == nil && len(conflicts) > 0 { // which leaves no tree to look at
		reworked = slices.DeleteFunc(slices.Clone(had), func(e git.IndexEntry) bool {
			return !slices.Contains(conflicts, e.Path) || !taken(to, e.Path)
		})
		had = except(had, conflicts)
		to, err = withEntries(ctx, view, from, had)
		if err == nil {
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
	if slices.ContainsFunc(lacking, func(c git.Change) bool { return !named[c.Path] }) {
		return nil, nil
	}
	return append(except(had, git.ChangedPaths(lacking)), reworked...), nil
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
