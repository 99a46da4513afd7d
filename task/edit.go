package task

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/task/diff"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/worktree"
)

// largestEdit bounds a file that is copied for an editor.
const largestEdit = 64 << 20

// FileHome says whose file an editor is given.
type FileHome int

// The file is the user's own, that of a live run's worktree, or a copy of a finished run's.
const (
	InCheckout FileHome = iota
	InWorktree
	InCopy
)

// Editable is the version of a file that a run had.
type Editable struct {
	Home FileHome
	// Run is the run that the file belongs to. File starts at the top of the repository.
	Run  record.Run
	File string
	// Path is the file to open.
	Path string

	// before is what the file held when it was found, and copyDir the directory that was made for a copy.
	before, copyDir string
}

// holderOf is the run whose files a run had: for a check or a verification the run that it tested, or else itself.
func (e *Engine) holderOf(run record.Run) record.Run {
	if id := run.Tested(); id != "" {
		if tested, err := e.Load(id); err == nil {
			return tested
		}
	}
	return run
}

// FileToEdit finds the version of a file that a run had. That is the user's own only if the run left the file
// alone, and either ran on the user's work or changed nothing and had the same bytes.
func (e *Engine) FileToEdit(ctx context.Context, id record.ID, file string) (Editable, error) {
	asked, err := e.Load(id)
	if err != nil {
		return Editable{}, err
	}
	run := e.holderOf(asked)
	f := Editable{Run: run, File: file, Path: filepath.Join(cmp.Or(run.Call.Repo, e.Root()), file)}
	if !run.Isolated || run.Base == nil {
		return f, nil
	}
	changed, err := e.Files(ctx, run.ID)
	isChanged := err != nil || slices.ContainsFunc(changed, func(one diff.File) bool { return one.Path == file })
	if run, err = e.Load(run.ID); err != nil { // Files has waited for a run that was being saved
		return f, err
	}
	mayBeOwn := !isChanged && !run.Call.IsInteractive() && run.ID == asked.ID && run.Origin == nil
	if mayBeOwn && config.From(run.Base.From) == config.FromWork {
		return f, nil
	}
	if run.Status == record.Running {
		return e.inWorktree(f)
	}
	if f.before, err = e.savedFile(ctx, run.ID, file); err != nil {
		return f, err
	}
	if own, readErr := disk.ReadRegular(f.Path, largestEdit); mayBeOwn && !run.HasChanges() && readErr == nil &&
		string(own) == f.before {
		return f, nil
	}
	return f.copied(f.before)
}

func (e *Engine) inWorktree(f Editable) (Editable, error) {
	tree, held := worktree.CheckoutOf(e.Home, string(f.Run.ID))
	if !held {
		return f, record.CodeRefused.Errorf(
			"run %s has no worktree on this machine now; wait until it is over", f.Run.ID)
	}
	f.Home, f.Path = InWorktree, filepath.Join(tree.Dir, f.File)
	content, err := disk.ReadRegular(f.Path, largestEdit)
	if err != nil || !disk.Within(disk.Resolve(tree.Dir), disk.Resolve(f.Path)) {
		return f, notEditable(f.Run.ID, f.File)
	}
	f.before = string(content)
	return f, nil
}

// savedFile reads a regular file as a finished run left it.
func (e *Engine) savedFile(ctx context.Context, id record.ID, file string) (string, error) {
	run, commit, err := e.lastCommit(ctx, id)
	if err != nil {
		return "", err
	}
	repo, err := e.RepoAt(ctx, run.Call.Repo)
	if err != nil {
		return "", err
	}
	entry, err := repo.EntryAt(ctx, commit.Tree(), file)
	if err != nil {
		return "", err
	}
	if !entry.Mode.IsRegular() {
		return "", notEditable(id, file)
	}
	return repo.ReadFile(ctx, commit, file)
}

func notEditable(id record.ID, file string) error {
	return record.CodeRefused.Errorf("run %s has no regular file %s; to look around: devtask inspect %[1]s",
		id, text.Safe(file))
}

// copied moves f to a new file in its run's directory. The name stays, since editors go by it, and the
// directory's name tells the user in the editor what will happen.
func (f Editable) copied(content string) (_ Editable, err error) {
	if f.copyDir, err = os.MkdirTemp(f.Run.Dir, "edits-are-saved-as-a-new-result-"); err != nil {
		return f, err
	}
	f.Home, f.Path = InCopy, filepath.Join(f.copyDir, filepath.Base(f.File))
	return f, os.WriteFile(f.Path, []byte(content), 0o600)
}

// AfterEdit looks at a file that an editor has closed. If it is changed and InCopy, PlanEdit has to save it: that
// also goes for a worktree's file that was written after its run had been saved.
func (e *Engine) AfterEdit(ctx context.Context, f Editable) (_ Editable, isChanged bool, err error) {
	content, err := disk.ReadRegular(f.Path, largestEdit)
	isChanged = err == nil && string(content) != f.before
	switch {
	case f.Home == InCopy && err == nil && !isChanged:
		return f, false, e.Home.Remove(f.copyDir)
	case f.Home == InCopy:
		return f, isChanged, err
	case !isChanged:
		return f, false, nil
	}
	if _, held := worktree.CheckoutOf(e.Home, string(f.Run.ID)); held {
		return f, true, nil
	}
	if saved, readErr := e.savedFile(ctx, f.Run.ID, f.File); readErr == nil && saved == string(content) {
		return f, true, nil
	}
	f, err = f.copied(string(content))
	return f, true, err
}

// PlanEdit plans an inspection that puts an edited copy in its place, and so saves it as a new result.
func (e *Engine) PlanEdit(ctx context.Context, f Editable) (plan.Planned, error) {
	const script = `cp "$1" "$(git rev-parse --show-toplevel)/$2"`
	run, commit, err := e.lastCommit(ctx, f.Run.ID)
	if err != nil {
		return plan.Planned{}, err
	}
	return plan.Edit(ctx, e.Project, run, commit, []string{"/bin/sh", "-c", script, "edit", f.Path, f.File})
}
