package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"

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
