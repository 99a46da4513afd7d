package apply

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/preserve/apply/rewrite"
	"devtask/task/project"
)

// Recover finishes or rolls back each apply or undo whose process has died, and returns messages about them.
// If there are none, it costs one stat call. Apply and Undo do this themselves.
func Recover(ctx context.Context, proj *project.Project) []string {
	if proj.Caller != nil || !journalsOf(proj).MayHavePending() {
		return nil
	}
	lock, err := os.OpenFile(journalsOf(proj).LockFile(), os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return []string{fmt.Sprintf("An apply may be half done, and cannot be looked at: %v.", err)}
	}
	defer lock.Close()
	if disk.TryLock(lock) != nil {
		return nil // its holder is alive, and has recovered the others
	}
	notes, _ := recoverApplies(ctx, proj)
	return notes
}

// Interrupted describes each apply or undo whose process has died, and changes nothing.
func Interrupted(proj *project.Project) (descriptions []string) {
	journals := journalsOf(proj)
	if !journals.MayHavePending() {
		return nil
	}
	if lock, err := os.Open(journals.LockFile()); err == nil {
		defer lock.Close()
		if disk.TryShare(lock) != nil {
			return nil // its holder is alive
		}
	}
	for _, dir := range disk.List(proj.Home.Path(pendingName)) {
		note, err := readNote(proj.Home.Path(pendingName, dir.Name()))
		if dir.IsDir() && !errors.Is(err, fs.ErrNotExist) {
			descriptions = append(descriptions, note.Describe())
		}
	}
	return descriptions
}

// recoverApplies needs the journals' lock. Unsettled are the checkouts in which it failed.
func recoverApplies(ctx context.Context, proj *project.Project) (notes, unsettled []string) {
	pending, err := journalsOf(proj).Pending()
	if err != nil {
		notes = append(notes, fmt.Sprintf(
			"An apply may be half done: %v. Take what you need from there, then delete it.", err))
	}
	for _, journal := range pending {
		what := journal.Describe()
		checkout, found := checkoutOf(ctx, proj, journal.Note)
		if !found {
			notes = append(notes, recoverUnreachable(ctx, proj, journal, what)...)
			continue
		}
		if checkout.Root != proj.Root() {
			what += " in " + text.Safe(checkout.Root)
		}
		outcome, err := journal.Journal(ctx, checkout).Recover(ctx)
		var indexNotes []string
		if journal.Move != nil && outcome.State != rewrite.Unsettled {
			if indexNotes, err = journal.Move.recoverIndex(ctx, checkout, outcome); err != nil {
				outcome.State = rewrite.Unsettled
			}
		}
		switch outcome.State {
		case rewrite.Unsettled:
			unsettled = append(unsettled, checkout.Root)
			notes = append(notes, fmt.Sprintf(
				"The interrupted %s is half done: %v. Fix that, then: devtask sweep", what, err))
			continue
		case rewrite.Written:
			notes = append(notes, fmt.Sprintf("Finished the interrupted %s.", what))
		case rewrite.RolledBack:
			notes = append(notes, fmt.Sprintf("Rolled back the interrupted %s.", what))
		}
		_, more := finishJournal(ctx, proj, journal, outcome)
		notes = slices.Concat(notes, indexNotes, more)
	}
	return notes, unsettled
}

// checkoutOf finds a journal's checkout among those of this repository. After a copy or a move, the stored
// path may belong to another repository, or not exist.
func checkoutOf(ctx context.Context, proj *project.Project, note Note) (git.Repo, bool) {
	at, err := proj.RepoAt(ctx, note.Repo)
	if err != nil {
		return git.Repo{}, false
	}
	for _, dir := range []string{note.Root, at.Root} {
		repo := at.Repo
		if dir != at.Root {
			repo, _, _ = proj.Git.Open(ctx, dir)
		}
		if dir != "" && repo.Root == dir && repo.Common == at.Common && worktreeOf(repo) == note.Worktree {
			return repo, true
		}
	}
	return git.Repo{}, false
}

// recoverUnreachable handles a journal whose checkout cannot be found. The journal stays pending for as long
// as git has that worktree registered.
func recoverUnreachable(ctx context.Context, proj *project.Project, journal pendingJournal, what string) []string {
	at, err := proj.RepoAt(ctx, journal.Repo)
	if err != nil || disk.Exists(filepath.Join(at.Common, journal.Worktree)) {
		return []string{fmt.Sprintf(
			"The interrupted %s was in %s, which is no checkout of this repository now. "+
				"Call devtask in that checkout, or if it is gone for good, delete %s",
			what, text.Safe(journal.Root), text.Safe(journal.Dir))}
	}
	kept, notes := finishJournal(ctx, proj, journal, rewrite.Outcome{State: rewrite.RolledBack, Keep: true})
	return append(notes, fmt.Sprintf(
		"The worktree of the interrupted %s is gone. The files that it replaced are in %s.",
		what, text.Safe(kept)))
}
