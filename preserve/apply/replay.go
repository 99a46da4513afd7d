package apply

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// maxReplayed bounds the commits that are made one by one.
const maxReplayed = 1000

// pick is a change to commit: from the tree of the pick before it to its own.
type pick struct {
	git.CommitInfo
	// isSaved is set if devtask made the commit, of what a task had left uncommitted.
	isSaved bool
	// isIntact is set if the commit itself can go on the branch, where its parent is the tip.
	isIntact bool
}

// replay makes a result's commits again on top of HEAD. It only writes objects.
type replay struct {
	project.Result
	proj   *project.Project
	wanted Selection
	made   *newCommits
	// base is the tree before the first of the picks.
	base  git.Tree
	picks []pick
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
	if wanted.Squash && len(p.picks) > 1 {
		p.picks = []pick{squashed(p.picks, r.Subject())}
	}
	return p.made, p.commitPicks(ctx, head)
}

// readPicks follows first parents, so a merge becomes one ordinary commit with all that it brought in.
func (p *replay) readPicks(ctx context.Context) error {
	if p.Commit == p.Since() {
		return nil
	}
	commits, err := p.Repo.FirstParents(ctx, p.Since(), p.Commit, maxReplayed)
	if err != nil {
		return err
	}
	if len(commits) == 0 || slices.Index(commits[0].Parents, p.Since()) != 0 {
		if !p.wanted.Squash {
			return record.CodeRefused.Errorf("nothing was applied, because the commits of run %s are more than %d, "+
				"or do not continue from its base. To make one commit: devtask apply %[1]s --squash", p.ID, maxReplayed)
		}
		whole := pick{isSaved: true}
		whole.Message = p.Subject()
		whole.Tree, err = p.Repo.TreeOf(ctx, p.Commit)
		p.picks = []pick{whole}
		return err
	}
	ids := make([]git.Commit, len(commits))
	for i, commit := range commits {
		ids[i] = commit.Commit
	}
	makers, err := p.Repo.UnamendedRuns(ctx, ids)
	for _, commit := range commits {
		next := pick{CommitInfo: commit}
		next.Message = withoutTrailers(commit.Message)
		if maker, isSaved := makers[commit.Commit]; isSaved {
			next.isSaved, next.Message = true, p.subjectOf(record.ID(maker.Run))
		}
		next.isIntact = len(commit.Parents) == 1 && next.Message == commit.Message
		p.picks = append(p.picks, next)
	}
	return err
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
	scratch, remove, err := p.Repo.Scratch()
	if err != nil {
		return err
	}
	defer remove()
	view := p.Repo.OnTree(scratch, filepath.Join(scratch, "index"))
	for i, next := range p.picks {
		changes, err := view.Diff(ctx, p.base, next.Tree)
		if err != nil {
			return err
		}
		entries := slices.DeleteFunc(entriesOf(changes), func(e git.IndexEntry) bool { return !selected[e.Path] })
		if p.picks[i].Tree, err = view.TreeWith(ctx, p.base, entries); err != nil {
			return err
		}
		p.picks[i].isIntact = false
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
			merged, _, err := mergeTrees(ctx, p.Repo.Repo, p.base, head, next.Tree, false)
			if err != nil {
				return err
			}
			has = merged == head
		}
		if has {
			p.made.dropped += i + 1
			p.base, p.picks = next.Tree, p.picks[i+1:]
			break
		}
	}
	return nil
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
func squashed(picks []pick, subject string) pick {
	all := pick{isSaved: true}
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

func (p *replay) commitPicks(ctx context.Context, tip git.Tree) error {
	config, err := p.Repo.GitConfig()
	if err != nil {
		return err
	}
	base := p.base
	for _, next := range p.picks {
		// A union of both sides would commit the user's uncommitted lines.
		tree, conflicts, err := mergeTrees(ctx, p.Repo.Repo, base, tip, next.Tree, !p.Base.Snapshot)
		switch {
		case err != nil:
			return err
		case len(conflicts) > 0:
			return p.conflictError(next, conflicts)
		case tree == tip:
			p.made.dropped++
		default:
			if err = p.commit(ctx, next, tree, config.IsTrue("commit.gpgsign")); err != nil {
				return err
			}
		}
		base, tip = next.Tree, tree
	}
	return nil
}

func (p *replay) commit(ctx context.Context, next pick, tree git.Tree, sign bool) (err error) {
	commit := next.Commit
	if !next.isIntact || next.Parents[0] != p.made.To || next.Tree != tree || sign {
		repo := p.Repo.Durable()
		if !next.isSaved {
			repo = repo.As(next.Author)
		}
		commit, err = repo.CommitTree(ctx, git.NewCommit{
			Tree: tree, Parents: []git.Commit{p.made.To}, Message: next.Message, Sign: sign,
		})
	}
	switch {
	case err == nil:
	case ctx.Err() == nil && !p.Repo.HasIdentity(ctx):
		return record.CodeRefused.Errorf(
			"nothing was applied, because git has no identity to commit with. Set user.name and user.email")
	case sign:
		return fmt.Errorf("nothing was applied, because commit.gpgsign is set and signing failed: %w. "+
			"Unlock your key, and try again", err)
	default:
		return err
	}
	p.made.To = commit
	p.made.list = append(p.made.list, NewCommit{Commit: commit, Subject: text.FirstLine(next.Message)})
	return nil
}

func (p *replay) conflictError(at pick, paths []string) error {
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

// mergeTrees returns a tree, or else the paths in conflict.
func mergeTrees(
	ctx context.Context, repo git.Repo, base, ours, theirs git.Tree, union bool,
) (git.Tree, []string, error) {
	switch {
	case base == ours || ours == theirs:
		return theirs, nil, nil
	case base == theirs:
		return ours, nil, nil
	}
	merged, err := repo.MergeThrough(ctx, base, ours, theirs, union)
	if err != nil || len(merged.Conflicts) > 0 {
		return "", merged.Paths(), err
	}
	return merged.Tree, nil, nil
}
