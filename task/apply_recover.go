package task

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"devtask/internal/apply"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/rewrite"
	"devtask/internal/text"
)

// RecoverApplies finishes or takes back each apply or undo whose process has died,
// and says which. With none it costs one look at the disk. Sweep, Apply and Undo do
// this themselves.
func (e *Engine) RecoverApplies(ctx context.Context) []string {
	if e.Nested() || !e.ledger().Any() {
		return nil
	}
	lock, err := os.OpenFile(e.ledger().LockFile(), os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return []string{fmt.Sprintf("An apply may be half done, and cannot be looked at: %v.", err)}
	}
	defer lock.Close()
	if disk.TryLock(lock) != nil {
		return nil // its holder is alive, and has recovered the others
	}
	notes, _ := e.recoverApplies(ctx)
	return notes
}

// recoverApplies needs the ledger's lock. Unsettled are the checkouts that it failed in.
func (e *Engine) recoverApplies(ctx context.Context) (notes, unsettled []string) {
	pending, err := e.ledger().Pending()
	if err != nil {
		notes = append(notes, fmt.Sprintf(
			"An apply may be half done: %v. Take what you need from there, then delete it.", err))
	}
	for _, entry := range pending {
		what := describeJournal(entry.Note)
		checkout, found := e.checkoutOf(ctx, entry.Note)
		if !found {
			notes = append(notes, e.strand(ctx, entry, what)...)
			continue
		}
		if checkout.Root != e.Root() {
			what += " in " + text.Safe(checkout.Root)
		}
		outcome, err := entry.Journal(checkout).Recover(ctx)
		switch outcome.State {
		case rewrite.Unsettled:
			unsettled = append(unsettled, checkout.Root)
			notes = append(notes, fmt.Sprintf(
				"The interrupted %s is half done: %v. Mend that, then: devtask sweep", what, err))
			continue
		case rewrite.Written:
			notes = append(notes, fmt.Sprintf("Finished the interrupted %s.", what))
		case rewrite.TakenBack:
			notes = append(notes, fmt.Sprintf("Took back the interrupted %s.", what))
		}
		_, more := e.conclude(ctx, entry, outcome)
		notes = append(notes, more...)
	}
	return notes, unsettled
}

func describeJournal(note apply.Note) string {
	switch {
	case note.Run == "":
		return "apply of an unknown run"
	case note.Undoes != "":
		return "undo of run " + note.Run
	}
	return "apply of run " + note.Run
}

// checkApplies has a finding for each apply or undo whose process has died.
func (e *Engine) checkApplies() []Finding {
	if !e.ledger().Any() {
		return nil
	}
	if lock, err := os.Open(e.ledger().LockFile()); err == nil {
		defer lock.Close()
		if disk.TryLock(lock) != nil {
			return nil // its holder is alive
		}
	}
	var findings []Finding
	for _, note := range e.ledger().Peek() {
		detail := fmt.Sprintf("the %s was interrupted, and may be half done", describeJournal(note))
		findings = append(findings, Finding{"apply", Warning, detail, "devtask sweep"})
	}
	return findings
}

// checkoutOf finds the checkout of a journal among those of this repository. After
// a copy or a move, the path that the journal has is another repository's, or nobody's.
func (e *Engine) checkoutOf(ctx context.Context, note apply.Note) (git.Repo, bool) {
	s, err := e.siteAt(ctx, note.Repo)
	if err != nil {
		return git.Repo{}, false
	}
	for _, dir := range []string{note.Root, s.repo.Root} {
		repo := s.repo
		if dir != s.repo.Root {
			repo, _, _ = e.git.Open(ctx, dir)
		}
		if dir != "" && repo.Root == dir && repo.Common == s.repo.Common && apply.WorktreeOf(repo) == note.Worktree {
			return repo, true
		}
	}
	return git.Repo{}, false
}

// strand deals with a journal whose checkout is out of reach. It waits for as long
// as git knows that worktree.
func (e *Engine) strand(ctx context.Context, entry apply.Entry, what string) []string {
	s, err := e.siteAt(ctx, entry.Repo)
	if err != nil || disk.Exists(filepath.Join(s.repo.Common, entry.Worktree)) {
		return []string{fmt.Sprintf(
			"The interrupted %s was in %s, which is no checkout of this repository now. "+
				"Call devtask in that checkout, or if it is gone for good, delete %s",
			what, text.Safe(entry.Root), text.Safe(entry.Dir))}
	}
	kept, notes := e.conclude(ctx, entry, rewrite.Outcome{State: rewrite.TakenBack, Keep: true})
	return append(notes, fmt.Sprintf(
		"The worktree of the interrupted %s is gone. The files that it replaced are in %s.",
		what, text.Safe(kept)))
}
