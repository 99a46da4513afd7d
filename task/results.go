package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/worktree"
)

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

func changedNothing(err error) bool { return errors.As(err, new(errNoChanges)) }

func ignoreNoChanges(err error) error {
	if changedNothing(err) {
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

// claim keeps others from pushing or deleting a run's result. Only a record that
// is read after it tells whether the result is still there.
func (e *Engine) claim(ctx context.Context, id record.ID, patience time.Duration) (release func(), err error) {
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	release, err = e.store.Claim(waiting, id)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, record.CodeRefused.Errorf(
			"another devtask is pushing or deleting the result of run %s; try again when it has ended", id)
	}
	return release, err
}

// markPatience bounds the wait for a record's lock, which is held for one write.
const markPatience = 10 * time.Second

// mark notes what has become of a run's result, on the record as it is now. It
// tells of what is already done, so Ctrl-C does not stop it.
func (e *Engine) mark(run record.Run, change func(*record.Result)) error {
	waiting, stop := context.WithTimeout(context.Background(), markPatience)
	defer stop()
	unlock, err := e.store.Lock(waiting, run.ID)
	if err != nil {
		return fmt.Errorf("cannot lock the record of run %s: %w", run.ID, err)
	}
	defer unlock()
	present, err := e.store.Load(run.ID)
	if err != nil {
		return err
	}
	if present.Result == nil {
		return fmt.Errorf("run %s no longer has a result", run.ID)
	}
	change(present.Result)
	return e.store.Save(present)
}
