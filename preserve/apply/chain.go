package apply

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// wasTaken reports whether a file of a result's commit has been applied and not undone.
type wasTaken func(result git.Commit, path string) bool

// maxChain bounds the search through a chain of follow-up runs.
const maxChain = 50

// takenOfChain looks up the applies of the runs that r follows up.
func (s *session) takenOfChain(r project.Result) wasTaken {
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
	taken := s.takenOfChain(r)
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
	ctx context.Context, repo, view git.Repo, from, to, snapshot git.Commit, taken wasTaken,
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

// These bound the search for the runs that a result builds on.
const (
	maxCommitsBehind = 200
	maxEarlierRuns   = 10
)

// warnOfEarlierRuns warns of the results that a run started from and that the snapshot lacks, oldest first. An
// apply writes only the task's own changes, which may depend on them.
func (s *session) warnOfEarlierRuns(
	ctx context.Context, r project.Result, view git.Repo, snapshot git.Commit,
) []string {
	if r.Since() == r.Repo.Head || r.Repo.Head == "" || !r.HasChanges() {
		return nil
	}
	log, err := view.Log(ctx, string(r.Repo.Head)+".."+string(r.Since()), maxCommitsBehind)
	if err != nil || len(log) == 0 {
		return nil
	}
	made := map[git.Commit]record.ID{}
	runs, _ := s.proj.Store.List() // a damaged record counts as gone
	for _, run := range runs {
		if run.Repo == r.Call.Repo && run.ID != r.ID {
			made[run.Result.Commit] = run.ID
		}
	}
	commits := git.CommitsOf(log)
	makers := map[git.Commit]git.Maker{}
	if !r.Base.Snapshot { // the commit of a snapshot has a trailer too
		makers, _ = view.UnamendedRuns(ctx, commits)
	}
	var warnings []string
	for _, commit := range commits {
		id, since, wasApplied := record.ID(makers[commit].Run), commit+"^", false
		next := "git cherry-pick --no-commit " + commit.Short()
		if made[commit] != "" {
			earlier, loadErr := s.proj.Store.Load(made[commit])
			if loadErr != nil {
				continue
			}
			id, since, wasApplied = earlier.ID, earlier.Since(), earlier.Result.Applied
			next = "devtask apply " + string(id)
			if earlier.BrokeGuard() {
				next += " --break-glass REASON"
			}
		}
		if id != "" && len(warnings) < maxEarlierRuns && lacks(ctx, view, snapshot, since, commit, wasApplied) {
			warnings = append(warnings, fmt.Sprintf("Run %s began on the result of run %s, which your checkout lacks "+
				"and this apply does not include. To apply it: %s", r.ID, text.Safe(string(id)), next))
		}
	}
	s.warnings = append(s.warnings, warnings...)
	return warnings
}

// lacks reports whether some of a change is missing from a snapshot. If the change was applied, a conflict
// only means that the user has edited it since.
func lacks(ctx context.Context, view git.Repo, snapshot, since, commit git.Commit, wasApplied bool) bool {
	merged, err := view.MergeThrough(ctx, since.Tree(), snapshot.Tree(), commit.Tree(), false)
	if err != nil || len(merged.Conflicts) > 0 {
		return !wasApplied
	}
	changes, err := view.Diff(ctx, snapshot.Tree(), merged.Tree)
	return err != nil || len(changes) > 0
}
