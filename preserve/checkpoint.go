package preserve

import (
	"context"

	"devtask/internal/checkout"
	"devtask/internal/git"
)

// Checkpoint is the state of a worktree between two stages.
type Checkpoint struct {
	Work
	of *capture
}

// Look captures a checkout in the middle of a run.
func Look(ctx context.Context, repo git.Repo, config git.Config, c *checkout.Checkout) (Checkpoint, error) {
	k, err := take(ctx, Guarded(repo, config, c.Untrusted), c)
	if err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{k.work(), k}, nil
}

// Keep pins the files as a commit on top of Head. It reports false when a commit
// cannot hold the whole state, as with ignored build output.
func (c Checkpoint) Keep(ctx context.Context, pin git.Ref) (git.Commit, bool) {
	k := c.of
	if k.vanished || k.dropped != "" || len(k.ignored)+len(k.special)+len(k.nested)+len(k.empty)+len(k.unstorable)+len(k.submodules) > 0 {
		return "", false
	}
	if !k.changed() {
		return k.of.Base, true
	}
	commit, err := k.repo.AsDevtask().CommitTree(ctx, git.NewCommit{
		Tree: k.result(), Parents: []git.Commit{k.head}, Message: "devtask: checkpoint" + git.Trailer(pin),
	})
	return commit, err == nil && k.repo.Pin(ctx, pin, commit, k.head, k.of.Base) == nil
}
