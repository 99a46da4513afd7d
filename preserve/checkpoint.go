package preserve

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// Checkpoint is the state of a worktree between two stages.
type Checkpoint struct {
	Work
	capture *capture
	// stillChanging is set when files were still being written, as by a service.
	stillChanging bool
}

// TakeCheckpoint captures a checkout in the middle of a run.
func TakeCheckpoint(ctx context.Context, repo git.Repo, config git.Config, c *checkout.Checkout) (Checkpoint, error) {
	k, err := newCapture(ctx, repo.Guarded(config, c.Jail), c, mirror.Relocation{}, nil, nil)
	moving := errors.Is(err, errStillChanging) && k != nil
	if err != nil && !moving {
		return Checkpoint{}, err
	}
	return Checkpoint{Work: k.work(), capture: k, stillChanging: moving}, nil
}

// Caches lists the caches that the tree has, which no checkpoint holds.
func (c Checkpoint) Caches() []string { return c.capture.caches }

// Keep pins the files as a commit on top of Head, with the task's index if it used
// that. It reports false when commits cannot hold the whole state, as with ignored
// build output, or in a mirror.
func (c Checkpoint) Keep(ctx context.Context, pin git.Ref) (commit git.Commit, index git.Tree, kept bool) {
	k := c.capture
	// A copied file may be a secret, which no ref must reach.
	stagedCopy := slices.ContainsFunc(k.staged, scan.SetOf(k.checkout.Copied).Covers)
	if k.checkout.IsMirror || c.stillChanging || stagedCopy || k.vanished || k.dropReason != "" ||
		k.checkout.CopiedStamp() != k.checkout.CopiedWas ||
		len(k.ignored)+len(k.special)+len(k.nested)+len(k.empty)+len(k.unstorable)+len(k.submodules) > 0 ||
		len(k.newRefs)+len(k.changedRefs)+len(k.shallow) > 0 || k.checkout.ConfigDigest() != k.checkout.ConfigWas {
		return "", "", false
	}
	repo := k.repo.AsDevtask()
	parents := []git.Commit{k.head}
	onlyParent := k.head
	var err error
	if !slices.Equal(k.checkout.GitStamp(), k.checkout.Stamp) {
		index, err = k.liveIndex(ctx)
		if err != nil {
			return "", "", false
		}
		staged, commitErr := repo.CommitTree(ctx, git.NewCommit{
			Tree: index, Parents: parents, Message: "devtask: index at a checkpoint" + git.Trailer(pin),
		})
		if commitErr != nil {
			return "", "", false
		}
		parents = append(parents, staged)
		onlyParent = ""
	} else if !k.changed() {
		return k.checkout.Base, "", true
	}
	commit, err = repo.CommitTree(ctx, git.NewCommit{
		Tree: k.result(), Parents: parents, Message: "devtask: checkpoint" + git.Trailer(pin),
	})
	if err == nil {
		err = repo.Hiding(true).Pin(ctx, pin, commit, onlyParent, k.checkout.Base)
	}
	return commit, index, err == nil
}

// liveIndex fails in the middle of a merge, which is no state to go back to.
func (k *capture) liveIndex(ctx context.Context) (git.Tree, error) {
	index := filepath.Join(k.checkout.State, "live")
	defer os.Remove(index) //nolint:errcheck // it is deleted with the slot
	if err := disk.CopyFile(filepath.Join(k.checkout.GitDir(), "index"), index); err != nil {
		return "", err
	}
	tree, err := taskView(k.repo, k.checkout).OnIndex(index).WriteTree(ctx)
	if err != nil {
		return "", err
	}
	return tree, importObjects(ctx, k.repo, k.checkout, []string{string(tree)})
}
