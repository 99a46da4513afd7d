package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// replay makes a result's commits again on top of HEAD. It only writes objects.
type replay struct {
	project.Result
	proj   *project.Project
	wanted Selection
	made   *newCommits
	// base is the tree before the first of the picks.
	base  git.Tree
	picks []git.Pick
}

// replayOnHead returns the commits that would put the selected part of a result on the current branch.
func replayOnHead(ctx context.Context, proj *project.Project, r project.Result, wanted Selection) (*newCommits, error) {
	move, err := startOfMove(ctx, r)
	if err != nil {
		return nil, err
	}
	p := &replay{Result: r, proj: proj, wanted: wanted, made: &newCommits{headMove: move}}
	if p.base, err = r.Repo.TreeOf(ctx, r.Since()); err != nil {
		return nil, err
	}
	head, err := r.Repo.TreeOf(ctx, move.From)
	if err == nil {
		err = p.readPicks(ctx)
	}
	if err == nil && wanted.isPartial() {
		err = p.narrow(ctx)
	}
	if err == nil {
		err = p.skipCommitted(ctx, head)
	}
	if err != nil {
		return nil, err
	}
	p.skipEmptySaves()
	if wanted.Squash && len(p.picks) > 1 {
		p.picks = []git.Pick{squashed(p.picks, r.Run)}
	}
	return p.made, p.commitPicks(ctx)
}

func (p *replay) readPicks(ctx context.Context) (err error) {
	if p.Commit == p.Since() {
		return nil
	}
	if p.picks, err = p.Repo.Picks(ctx, p.Since(), p.Commit); err != nil {
		return err
	}
	if len(p.picks) == 0 {
		if !p.wanted.Squash {
			return record.CodeRefused.Errorf("nothing was applied, because the commits of run %s are more than %d, "+
				"or do not continue from its base. To make one commit: devtask apply %[1]s --squash",
				p.ID, git.MaxPicks)
		}
		whole := git.Pick{SavedBy: string(p.ID)}
		whole.Message = p.Subject()
		whole.Tree, err = p.Repo.TreeOf(ctx, p.Commit)
		p.picks = []git.Pick{whole}
		return err
	}
	for i, pick := range p.picks {
		message := withoutTrailers(pick.Message)
		if pick.SavedBy != "" {
			message = p.subjectOf(record.ID(pick.SavedBy))
		}
		p.picks[i].Message, p.picks[i].IsIntact = message, pick.IsIntact && message == pick.Message
	}
	return nil
}

// subjectOf is for a run of the result's chain, whose record may be gone.
func (p *replay) subjectOf(id record.ID) string {
	if slices.Contains(p.proj.Store.IDs(), id) {
		if run, err := p.proj.Store.Load(id); err == nil {
			return run.Subject()
		}
	}
	return p.Subject()
}

func withoutTrailers(message string) string {
	lines := slices.DeleteFunc(strings.Split(message, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "Devtask-Run: ") || strings.HasPrefix(line, "Devtask-Branch: ")
	})
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

// narrow leaves in each pick only its changes to the selected files.
func (p *replay) narrow(ctx context.Context) error {
	whole, part, err := choose(ctx, p.proj, p.Result, p.wanted)
	if err != nil {
		return err
	}
	selected, taken := scan.Set{}, whole.Earlier.With(part)
	for _, file := range whole.Files {
		if len(part[file.Path]) > 0 {
			return record.CodeUsage.Errorf("a commit takes whole files; choose all of %s", text.Safe(file.Path))
		}
		for _, name := range file.Paths() {
			selected[name] = part.HasWhole(file.Path)
		}
		if !taken.HasWhole(file.Path) {
			p.made.left = append(p.made.left, file.Path)
		}
	}
	p.made.taken = part
	for i, next := range p.picks {
		changes, err := p.Repo.Diff(ctx, p.base, next.Tree)
		if err != nil {
			return err
		}
		entries := slices.DeleteFunc(entriesOf(changes), func(e git.IndexEntry) bool { return !selected[e.Path] })
		if p.picks[i].Tree, err = p.Repo.TreeWith(ctx, p.base, entries); err != nil {
			return err
		}
		p.picks[i].IsIntact = false
	}
	return nil
}

// skipCommitted drops the picks up to the last whose changes the branch has. Made again, an early one would
// conflict with the later ones that are there too.
func (p *replay) skipCommitted(ctx context.Context, head git.Tree) error {
	committed := p.committedResults(ctx)
	for i, next := range slices.Backward(p.picks) {
		has := committed[next.Commit]
		if !has && next.Tree != p.base {
			merged, _, err := p.Repo.MergeTrees(ctx, p.base, head, next.Tree, false)
			if err != nil {
				return err
			}
			has = merged == head
		}
		if has {
			isSave := func(pick git.Pick) bool { return pick.SavedBy != "" }
			p.made.dropped += len(slices.DeleteFunc(slices.Clone(p.picks[:i+1]), isSave))
			p.base, p.picks = next.Tree, p.picks[i+1:]
			break
		}
	}
	return nil
}

// skipEmptySaves drops the commits in which devtask saved nothing, after a task that had committed everything.
func (p *replay) skipEmptySaves() {
	var kept []git.Pick
	before := p.base
	for _, pick := range p.picks {
		if pick.SavedBy == "" || pick.Tree != before {
			kept = append(kept, pick)
		}
		before = pick.Tree
	}
	p.picks = kept
}

// committedResults are the results of this run, and of those that it follows up, which an apply has put on the
// branch whole. The user may have edited them since.
func (p *replay) committedResults(ctx context.Context) map[git.Commit]bool {
	committed := map[git.Commit]bool{}
	run, err := p.Run, error(nil)
	for n := 0; err == nil && n < maxChain; n++ {
		for _, past := range journalsOf(p.proj).Applied(string(run.ID)) {
			// The run's own result may have been reverted since, and then it can be committed again.
			if past.Move != nil && len(past.Taken) == 0 && run.Result != nil && n > 0 {
				if has, _ := p.Repo.IsAncestor(ctx, past.Move.To, p.made.From); has {
					committed[run.Result.Commit] = true
				}
			}
		}
		if run.FollowUpOf == "" {
			break
		}
		run, err = p.proj.Store.Load(run.FollowUpOf)
	}
	return committed
}

// squashed is one pick for several. Its message lists the subjects of the task's own commits.
func squashed(picks []git.Pick, run record.Run) git.Pick {
	all, subject := git.Pick{SavedBy: string(run.ID)}, run.Subject()
	all.Tree = picks[len(picks)-1].Tree
	body := ""
	for _, one := range picks {
		if line := text.FirstLine(one.Message); line != subject {
			body += "\n* " + line
		}
	}
	all.Message = strings.TrimSpace(subject + "\n" + body)
	return all
}

func (p *replay) commitPicks(ctx context.Context) error {
	config, err := p.Repo.GitConfig()
	if err != nil {
		return err
	}
	sign := config.IsTrue("commit.gpgsign")
	// A union of both sides would commit the user's uncommitted lines.
	done, err := p.Repo.Durable().Replay(ctx, git.Replay{
		Base: p.base, Picks: p.picks, Onto: p.made.From, Union: !p.Base.Snapshot, Sign: sign,
	})
	cannotCommit := errors.As(err, new(*git.CommitError)) && ctx.Err() == nil
	switch {
	case cannotCommit && !p.Repo.HasIdentity(ctx):
		return record.CodeRefused.Errorf(
			"nothing was applied, because git has no identity to commit with. Set user.name and user.email")
	case cannotCommit && sign:
		return fmt.Errorf("nothing was applied, because commit.gpgsign is set and signing failed: %w. "+
			"Unlock your key, and try again", err)
	case err != nil:
		return err
	case len(done.Conflicts) > 0:
		return p.conflictError(done.Stopped, done.Conflicts)
	}
	p.made.To = done.Tip
	p.made.dropped += len(p.picks) - len(done.Made)
	for _, made := range done.Made {
		p.made.list = append(p.made.list, NewCommit{Commit: made.Commit, Subject: text.FirstLine(made.Message)})
	}
	return nil
}

func (p *replay) conflictError(at git.Pick, paths []string) error {
	what, lines := "the result", []string{"To write it into your files with markers: devtask apply " +
		string(p.ID) + " --conflicts"}
	if len(p.picks) > 1 {
		what = fmt.Sprintf("the commit %q", text.Safe(text.FirstLine(at.Message)))
		lines = append(lines, "A later commit may resolve that. To make one commit, use --squash")
	}
	if p.Base.Snapshot {
		lines = []string{"The run began on your uncommitted work, and may build on it. Commit that first, " +
			"or write the result into your files: devtask apply " + string(p.ID)}
	}
	return record.CodeConflict.Errorf("nothing was applied, because %s conflicts with %s in: %s.\n  %s",
		what, p.made.name(), text.List(paths), strings.Join(lines, "\n  "))
}
