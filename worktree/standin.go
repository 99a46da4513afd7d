package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
)

// Apart calls do while the tree belongs to a repository of its own. That is for a
// command which the user did not ask for: installers set core.hooksPath and write
// hooks, which a worktree shares with the checkout. Do gets variables to set.
func (t *Tree) Apart(ctx context.Context, do func(proc.Env) error) error {
	temp, err := t.Temp()
	if err != nil {
		return err
	}
	standIn := git.StandIn{Dir: filepath.Join(temp, "git"), Head: t.Base, Index: t.Index()}
	env, err := t.spec.Repo.MakeStandIn(ctx, t.spec.Config, standIn)
	if err == nil {
		err = t.belongTo(standIn.Dir)
	}
	if err != nil {
		return err
	}
	err = do(env)
	t.Recheck()
	if t.Lost {
		return err
	}
	return errors.Join(err, t.belongTo(t.Admin))
}

func (t *Tree) belongTo(gitDir string) error {
	file := filepath.Join(t.Dir, ".git")
	_ = os.Remove(file) // a write must not follow a symlink that the command left
	return os.WriteFile(file, []byte("gitdir: "+gitDir+"\n"), 0o666)
}

// InOtherRepository reports whether there is a .git folder above the tree's slot, as
// in a home folder that is a repository.
func (t *Tree) InOtherRepository() bool {
	for dir := string(t.slot.area); ; dir = filepath.Dir(dir) {
		if disk.IsDir(disk.Resolve(filepath.Join(dir, ".git"))) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// ShowAsRepository is for the tools that pass over the tree's .git file, and look upward
// for a .git folder. They find one in the slot, with the HEAD and the index that the tree
// has now. Nothing that they write there reaches the user's repository.
func (t *Tree) ShowAsRepository(ctx context.Context) error {
	head, err := t.spec.Repo.OnAdmin(t.Admin).HeadNow(ctx)
	if err != nil {
		return err
	}
	view := git.StandIn{Dir: t.slot.path(".git"), Head: cmp.Or(head, t.Base), Index: filepath.Join(t.Admin, "index")}
	return t.spec.Repo.MakeView(t.spec.Config, view, t.Dir)
}
