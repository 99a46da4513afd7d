package plan

import (
	"context"
	"path"
	"slices"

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
	// Hot has the user's later saves copied into the mirror.
	Hot bool `json:"hot,omitempty"`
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
	}
	if number := source.PullRequest(ctx, string(b.From)); number != "" {
		return source.FetchPullRequest(ctx, number, b.Upstream(), pin)
	}
	return source.Revision(ctx, string(b.From), b.Upstream().Mode)
}

// Preview is the base that a run would get from the refs that are already local, and nil for one in place. It
// fetches nothing and takes no snapshot. It fails if the run's runner could not take that base.
func (p Planned) Preview(ctx context.Context) (*record.Base, error) {
	base, err := p.localBase(ctx)
	if err == nil && p.Earlier.Carry != nil {
		base.Ref += " with the changes of " + string(p.Earlier.After)
	}
	if err != nil || p.Runner == nil {
		return base, err
	}
	return base, p.previewPortable(ctx, base.Commit)
}

func (p Planned) localBase(ctx context.Context) (*record.Base, error) {
	base := p.Base
	switch {
	case base.Fixed != nil || !p.Place.Isolated:
		return base.Fixed, nil
	case base.Mirror:
		return &record.Base{From: string(base.From), Ref: "a mirror of your work", Mirror: true, Hot: base.Hot}, nil
	case base.From == config.FromWork:
		return &record.Base{From: string(base.From), Ref: "a snapshot of your work"}, nil
	case base.From == config.FromStaged:
		return &record.Base{From: string(base.From), Ref: "your staged changes"}, nil
	}
	repo, err := p.Project.RepoAt(ctx, p.Place.Repo)
	if err != nil {
		return nil, err
	}
	source, err := repo.ReadOnlySource()
	if err != nil {
		return nil, err
	}
	base.Sync = config.SyncNone
	found, err := base.Find(ctx, source, "")
	return &record.Base{From: string(base.From), Ref: found.Name, Commit: found.Commit}, err
}

// previewPortable runs CheckPortable for a preview. A snapshot has no commit yet, so HEAD is checked instead,
// unless the user's changes affect the answer.
func (p Planned) previewPortable(ctx context.Context, commit git.Commit) error {
	repo, err := p.Project.RepoAt(ctx, p.Place.Repo)
	if err != nil {
		return err
	}
	gitConfig, err := repo.GitConfig()
	if err != nil || gitConfig.IsPartialClone() { // there the check could fetch the files that it reads
		return err
	}
	if commit != "" {
		return CheckPortable(ctx, repo.Repo, gitConfig, []git.Commit{commit})
	}
	refusal := CheckPortable(ctx, repo.Repo, gitConfig, []git.Commit{repo.Head})
	if refusal == nil {
		return nil
	}
	work, err := repo.Status(ctx)
	if err != nil || slices.ContainsFunc(work, mayLiftRefusal) {
		return err
	}
	return refusal
}

func mayLiftRefusal(change git.Dirty) bool {
	return path.Base(change.Path) == ".gitattributes" || change.Path == ".gitmodules" ||
		change.Submodule && change.Deleted
}
