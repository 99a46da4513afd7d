package plan

import (
	"context"

	"devtask/config"
	"devtask/internal/git"
	"devtask/sync"
	"devtask/task/record"
)

// Base says which commit a run starts at.
type Base struct {
	From   config.From `json:"from"`
	Remote string      `json:"remote,omitempty"`
	Target string      `json:"target,omitempty"`
	Sync   config.Sync `json:"sync"`
	// Mirror gives the worktree the checkout's ignored files, index and HEAD too.
	Mirror bool `json:"mirror,omitempty"`
	// Fixed is set when the commit is known already, and FixedTree if its tree is too.
	Fixed     *record.Base `json:"fixed,omitempty"`
	FixedTree git.Tree     `json:"fixedTree,omitempty"`
}

// BaseOf is the base that settings ask for.
func BaseOf(s config.Settings) Base {
	return Base{From: s.From, Remote: s.Remote, Target: s.Target, Sync: s.Sync}
}

// IsSnapshot reports whether the base is taken from the user's checkout.
func (b Base) IsSnapshot() bool { return b.From == config.FromWork || b.From == config.FromStaged }

// Upstream is the branch that "upstream" means.
func (b Base) Upstream() sync.Upstream {
	modes := map[config.Sync]sync.Mode{config.SyncStrict: sync.Strict, config.SyncNone: sync.Offline}
	return sync.Upstream{Remote: b.Remote, Target: b.Target, Mode: modes[b.Sync]}
}

// Find fetches the base or takes its snapshot, which it keeps at pin.
func (b Base) Find(ctx context.Context, source sync.Source, pin git.Ref) (sync.Base, error) {
	switch {
	case b.From == config.FromUpstream:
		return source.Upstream(ctx, b.Upstream())
	case b.IsSnapshot():
		source.ForMirror = b.Mirror
		return source.Snapshot(ctx, b.From == config.FromStaged, pin)
	default:
		return source.Revision(ctx, string(b.From), b.Upstream().Mode)
	}
}
