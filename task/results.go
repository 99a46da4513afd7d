package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

// Runs lists the history, newest first, and what could not be read of it.
func (e *Engine) Runs() ([]history.Summary, []string) {
	runs, problems := e.store.List()
	for i := range runs {
		if runs[i].Status == record.Running && !worktree.Alive(e.home, string(runs[i].ID)) {
			if run, err := e.Load(runs[i].ID); err == nil {
				runs[i].Status = run.Status
			}
		}
	}
	return runs, problems
}

// Load reads a run. One whose owner has died never shows as running.
func (e *Engine) Load(id record.ID) (record.Run, error) {
	// In this order, a run that ends in between is not taken for an orphan.
	alive := worktree.Alive(e.home, string(id))
	run, err := e.store.Load(id)
	if err == nil && run.Status == record.Running && !alive {
		run = run.Settled()
		run.Status = record.Orphaned
		if worktree.Leased(e.home, string(id)) {
			run.Notices = append(run.Notices, "Its devtask died, and its work is not saved yet. To save it: devtask sweep")
		}
	}
	return run, err
}

// Find reads the run that an id or its prefix names; "" is the latest.
func (e *Engine) Find(prefix string) (record.Run, error) {
	if prefix == "" {
		runs, problems := e.store.List()
		if len(runs) == 0 {
			return record.Run{}, record.CodeUsage.Errorf("%s", strings.Join(append(problems, "there are no runs yet; to see the tasks: devtask list"), " "))
		}
		return e.Load(runs[0].ID)
	}
	var matches []string
	for _, id := range e.store.IDs() {
		if strings.HasPrefix(string(id), prefix) {
			matches = append(matches, string(id))
		}
	}
	if len(matches) > 1 {
		return record.Run{}, record.CodeUsage.Errorf("%q could be any of the runs %s; give more of the id", prefix, text.List(matches))
	}
	if len(matches) == 1 {
		if run, err := e.Load(record.ID(matches[0])); !errors.Is(err, fs.ErrNotExist) {
			return run, err
		}
	}
	return record.Run{}, record.CodeUsage.Errorf("there is no run %q; to see them all: devtask runs", prefix)
}

// FindResult is Find for a command that acts on a result. When the latest run
// verified another run, that one is meant.
func (e *Engine) FindResult(prefix string) (record.Run, error) {
	run, err := e.Find(prefix)
	if err == nil && prefix == "" && run.Verification != nil && run.Verification.Of != "" {
		return e.Load(run.Verification.Of)
	}
	return run, err
}

// settled returns a run that is over, and saves it first if it is an orphan.
func (e *Engine) settled(ctx context.Context, id record.ID) (record.Run, error) {
	if worktree.Leased(e.home, string(id)) {
		e.recoverOrphans(ctx)
	}
	run, err := e.Load(id)
	switch {
	case err != nil:
		return run, err
	case run.Status == record.Running:
		return run, record.CodeRefused.Errorf("run %s is still going; wait for it: devtask logs %s --follow", id, id)
	case run.Worktree != "":
		return run, record.CodeNotSaved.Errorf("run %s is not saved yet (%s). Its worktree is %s; mend the cause, then: devtask sweep", id, run.Error.Message, run.Worktree)
	}
	return run, nil
}

// result is a run's result as a commit on top of its base.
type result struct {
	record.Run
	site   *site
	commit git.Commit
}

func (e *Engine) result(ctx context.Context, id record.ID) (result, error) {
	run, err := e.settled(ctx, id)
	if err != nil {
		return result{}, err
	}
	if !run.HasChanges() {
		why := "changed nothing"
		if !run.Isolated {
			why = "ran in place, where nothing is saved"
		}
		return result{Run: run}, errNoChanges{record.CodeRefused.Errorf("run %s of %s %s; to choose another: devtask runs", id, run.Task, why)}
	}
	site, err := e.siteAt(ctx, run.Call.Repo)
	if err != nil {
		return result{}, err
	}
	r := result{run, site, run.Result.Commit}
	if _, found, _ := site.repo.Resolve(ctx, string(r.commit)); found && r.commit != "" {
		return r, nil
	}
	if run.Result.Patch == "" {
		return r, fmt.Errorf("the commit %s of run %s is no longer in the repository", r.commit.Short(), id)
	}
	r.commit, err = e.commitPatch(ctx, site, run.Base.Commit, run.Result.Patch, git.RunRef(string(id), "result"))
	return r, err
}

type errNoChanges struct{ *record.Problem }

func (e errNoChanges) Unwrap() error { return e.Problem }

// commitPatch commits a patch on top of base, and pins the commit.
func (e *Engine) commitPatch(ctx context.Context, s *site, base git.Commit, patch string, pin git.Ref) (git.Commit, error) {
	home, err := disk.MakeArea(s.repo.Home())
	if err != nil {
		return "", err
	}
	scratch, remove, err := home.Scratch()
	if err != nil {
		return "", err
	}
	defer remove()
	tree, err := s.repo.OnTree(scratch, filepath.Join(scratch, "index")).Patched(ctx, base, patch)
	if err != nil {
		return "", record.CodePatchRejected.Errorf("the patch %s does not apply to %s (%v); to choose another base, use --from", patch, base.Short(), err)
	}
	commit, err := s.repo.AsDevtask().CommitTree(ctx, git.NewCommit{Tree: tree, Parents: []git.Commit{base}, Message: "devtask: " + text.Safe(filepath.Base(patch)) + git.Trailer(pin)})
	if err != nil {
		return "", err
	}
	return commit, s.repo.Pin(ctx, pin, commit, base, base)
}

// Diff writes what a run changed, and reports whether that was anything.
func (e *Engine) Diff(ctx context.Context, id record.ID, w io.Writer, format git.DiffFormat) (bool, error) {
	r, err := e.result(ctx, id)
	if err != nil {
		return false, ignoreNoChanges(err)
	}
	return true, r.site.repo.WriteDiff(ctx, w, r.Since().Tree(), r.commit.Tree(), format)
}

func ignoreNoChanges(err error) error {
	if errors.As(err, new(errNoChanges)) {
		return nil
	}
	return err
}

// ChangedFile is one path of a result.
type ChangedFile struct {
	Path string `json:"path"`
	// Change is "added", "modified" or "deleted".
	Change string `json:"change"`
}

// Files lists what a run changed.
func (e *Engine) Files(ctx context.Context, id record.ID) ([]ChangedFile, error) {
	r, err := e.result(ctx, id)
	if err != nil {
		return []ChangedFile{}, ignoreNoChanges(err)
	}
	changes, err := r.site.repo.Diff(ctx, r.Since().Tree(), r.commit.Tree())
	files := make([]ChangedFile, len(changes))
	for i, change := range changes {
		files[i] = ChangedFile{change.Path, "modified"}
		if change.Old == git.ModeAbsent {
			files[i].Change = "added"
		} else if change.New == git.ModeAbsent {
			files[i].Change = "deleted"
		}
	}
	return files, err
}

// mark notes on a stored run what has become of its result.
func (e *Engine) mark(run record.Run, change func(*record.Result)) error {
	marked := *run.Result
	change(&marked)
	run.Result = &marked
	return e.store.Save(run)
}

// Discarded is a result that was dropped.
type Discarded struct {
	Version int       `json:"version"`
	Run     record.ID `json:"run"`
	Branch  string    `json:"branch,omitempty"`
	// Recover is a command that works for as long as the run's record is kept.
	Recover string `json:"recover"`
}

// Discard deletes a run's branch or patch. The commit stays pinned until the
// run's record is dropped.
func (e *Engine) Discard(ctx context.Context, id record.ID) (Discarded, error) {
	run, err := e.settled(ctx, id)
	if err != nil {
		return Discarded{}, err
	}
	if run.Result == nil {
		return Discarded{}, record.CodeRefused.Errorf("run %s of %s has no result to discard", id, run.Task)
	}
	done := Discarded{Version: record.Version, Run: id, Branch: run.Result.Branch, Recover: "devtask show " + string(id)}
	if run.HasChanges() {
		r, resultErr := e.result(ctx, id)
		if resultErr != nil {
			return done, resultErr
		}
		if err = r.deleteBranch(ctx); err != nil {
			return done, err
		}
		run.Result.Commit, done.Recover = r.commit, fmt.Sprintf("devtask diff %s > %s.patch", id, id)
		if done.Branch != "" {
			done.Recover = text.Quote(slices.Concat(gitIn(run), []string{"branch", done.Branch, string(r.commit)})...)
		}
	}
	patch := run.Result.Patch
	if err = e.mark(run, func(result *record.Result) { result.Discarded, result.Patch = true, "" }); err == nil && patch != "" {
		_ = os.Remove(patch) // otherwise it goes with the run's folder
	}
	return done, err
}

// gitIn starts a git command for the repository that a run's result is in.
func gitIn(run record.Run) []string {
	if run.Call.Repo != "" {
		return []string{"git", "-C", run.Call.Repo}
	}
	return []string{"git"}
}

func (r result) deleteBranch(ctx context.Context) error {
	name := r.Result.Branch
	if name == "" {
		return nil
	}
	tip, found, err := r.site.repo.Resolve(ctx, string(git.Branch(name)))
	if !found {
		return err
	}
	inUse, err := r.site.repo.BranchesInUse(ctx)
	switch {
	case err != nil:
		return err
	case tip != r.commit:
		return record.CodeRefused.Errorf("someone has added to %s since the run, so it was kept; to delete it all the same: git branch -D %s", name, name)
	case inUse[git.Branch(name)]:
		return record.CodeRefused.Errorf("%s is checked out, so it was kept; switch to another branch first", name)
	}
	if err = r.site.repo.SetRef(ctx, git.RunRef(string(r.ID), "result"), tip); err != nil {
		return err
	}
	return r.site.repo.DeleteRefs(ctx, git.RefInfo{Name: git.Branch(name), Commit: tip})
}
