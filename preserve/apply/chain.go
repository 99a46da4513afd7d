package apply

import (
	"context"
	"path/filepath"
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/task/project"
)

// appliedCheck reports whether a file of a result's commit has been applied and not undone.
type appliedCheck func(result git.Commit, path string) bool

// maxChain bounds the search through a chain of follow-up runs.
const maxChain = 50

// appliedInChain looks up the applies of the runs that r follows up.
func (s *session) appliedInChain(r project.Result) appliedCheck {
	applies := map[git.Commit][]appliedJournal{}
	for id, n := r.FollowUpOf, 0; id != "" && n < maxChain; n++ {
		earlier, err := s.proj.Store.Load(id)
		if err != nil {
			break
		}
		if earlier.Result != nil {
			applies[earlier.Result.Commit] = journalsOf(s.proj).Applied(string(id))
		}
		id = earlier.FollowUpOf
	}
	return func(result git.Commit, path string) bool {
		return slices.ContainsFunc(applies[result], func(past appliedJournal) bool {
			isHere := past.Worktree == worktreeOf(r.Repo.Repo) && past.Brings != scopeOutputs
			return isHere && (len(past.Taken) == 0 || past.Taken.HasWhole(path))
		})
	}
}

// mergeBase is the base for merging a result into a snapshot of the user's files. For each file in which the
// user already has an earlier result of the same chain, it has that version. Otherwise a follow-up would
// conflict with the lines that it went on to edit.
func (s *session) mergeBase(
	ctx context.Context, repo git.Repo, r project.Result, snapshot git.Commit,
) (git.Commit, error) {
	since, base := r.Since(), r.Base.Commit
	if since == base {
		return since, nil
	}
	links, err := repo.Log(ctx, string(since)+".."+string(base), maxChain)
	if err != nil {
		return "", err
	}
	taken := s.appliedInChain(r)
	view := repo.OnTree(s.scratch, filepath.Join(s.scratch, "chain"))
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

// entriesBetween lists the index entries that turn one commit's tree into another's.
func entriesBetween(ctx context.Context, repo git.Repo, from, to git.Commit) ([]git.IndexEntry, error) {
	if from == to {
		return nil, nil
	}
	changes, err := repo.Diff(ctx, from.Tree(), to.Tree())
	return entriesOf(changes), err
}

func entriesOf(changes []git.Change) []git.IndexEntry {
	entries := make([]git.IndexEntry, len(changes))
	for i, change := range changes {
		entries[i] = change.Entry()
	}
	return entries
}

// alreadyIn lists the files whose change between two commits is already in snapshot. If that change was
// applied and now conflicts, the user has edited it since, so it counts too.
func alreadyIn(
	ctx context.Context, repo, view git.Repo, from, to, snapshot git.Commit, taken appliedCheck,
) ([]git.IndexEntry, error) {
	had, err := entriesBetween(ctx, repo, from, to)
	if err != nil || len(had) == 0 {
		return nil, err
	}
	named := scan.SetOf(git.EntryPaths(had))
	var reworked []git.IndexEntry
	merged, conflicts, err := repo.MergeFrom(ctx, from, snapshot.Tree(), to.Tree())
	if err == nil && len(conflicts) > 0 { // a conflict gives no tree to compare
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
	tree, err := view.TreeWith(ctx, parent.Tree(), entries)
	if err != nil {
		return "", err
	}
	return view.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree: tree, Parents: []git.Commit{parent}, Message: "devtask: what the checkout has of a result",
	})
}
