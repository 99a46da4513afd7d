package run

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/mirror"
)

// The details of the checkout step.
const (
	warm = "warm"
	cold = "cold"
)

// reserveEarly claims a slot while the base is found. It is nil for a run that may need no worktree, or
// whose repository is not open yet.
func (r run) reserveEarly(ctx context.Context, lease *worktree.Lease) *worktree.Reservation {
	mayBeRemembered := r.plan.Memo.Remember && !r.plan.Base.Mirror
	if mayBeRemembered || r.plan.Place.Repo != "" || r.proj.Repo == nil {
		return nil
	}
	go r.proj.Repo.GitConfig() //nolint:errcheck // the checkout asks again, and finds the answer ready
	return r.reserve(ctx, r.proj.Repo, lease)
}

func (r run) reserve(ctx context.Context, repo *project.Repo, lease *worktree.Lease) *worktree.Reservation {
	return worktree.Reserve(ctx, r.inSlot(worktree.Spec{Repo: repo.Repo}, lease))
}

// above is what lies above the checkout of a repository.
func (r run) above(repo *project.Repo) worktree.Above {
	if r.plan.Place.IsRemote {
		return worktree.Above{}
	}
	above := worktree.LookAbove(repo.Root, r.plan.Tree.Root, r.proj.Env.Get("HOME"))
	if r.plan.Kind == record.KindVerify {
		return above.WithoutFiles()
	}
	return above
}

// inSlot adds to a tree's spec what decides which slot it gets.
func (r run) inSlot(spec worktree.Spec, lease *worktree.Lease) worktree.Spec {
	spec.Lease = lease
	spec.Jail = r.plan.Guards.Jail
	if r.plan.Base.Mirror {
		spec.Mirror = &mirror.Source{Root: spec.Repo.Root}
		spec.Fresh = r.plan.Tree.Fresh
	}
	if !r.plan.Tree.Fresh || r.plan.Base.Mirror {
		spec.PoolSize = r.plan.Tree.PoolSize
	}
	return spec
}

// checkOut makes the worktree. Slot may be nil.
func (r run) checkOut(
	ctx context.Context, lease *worktree.Lease, slot *worktree.Reservation, b base,
) (*worktree.Tree, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if slot == nil {
		slot = r.reserve(ctx, b.repo, lease)
		defer slot.Release()
	}
	var tree *worktree.Tree
	err := r.feed.detailedStep(record.StepCheckout, func() (_ string, err error) {
		tree, err = r.createTree(ctx, lease, slot, b)
		switch {
		case refusalOf(err) != nil:
			return "", refusalOf(err)
		case err != nil && ctx.Err() == nil:
			return "", record.CodeWorktreeFailed.Errorf(
				"cannot make a worktree: %v. Nothing was run; devtask doctor may find the cause", err)
		case err == nil && tree.IsReused:
			return warm, nil
		default:
			return cold, err
		}
	})
	return tree, err
}

func (r run) createTree(
	ctx context.Context, lease *worktree.Lease, slot *worktree.Reservation, b base,
) (*worktree.Tree, error) {
	source, err := b.repo.Source()
	if err != nil {
		return nil, err
	}
	spec := r.inSlot(r.checkoutRules(b.repo, source.Config), lease)
	spec.Reserved = slot
	spec.Base, spec.Snapshot, spec.Above = b.commit, b.snapshot, r.above(b.repo)
	spec.Settings, _ = b.repo.GitSettings() // Source has read them
	spec.Caches = slices.Concat(r.declaredCaches(), r.dependencyCaches())
	spec.Progress = progress{r.feed}
	spec.Head, spec.Work = b.head, b.work
	spec.Products = r.rooted(r.plan.Outputs.Products)
	if r.plan.Base.Mirror {
		spec.Mirror, spec.Run = r.mirrorSource(b.work), r.mirrorRun(b.work)
		spec.Secrets = pathsIn(b.work.Root, r.plan.Tree.Dotenv)
	}
	spec.Excludes = r.matcher(r.plan.Provided.Workspace.Exclude)
	if !r.plan.Repeatable() || r.plan.Earlier.After != "" {
		// The code may be a task's, so checking it out must not run its filters.
		spec.Repo = spec.Repo.Guarded(spec.Config, spec.Jail)
	}
	if b.countExcluded != nil {
		slot.Wait() // the count scans the checkout, and two scans at once only slow each other
		b.startCounting()
	}
	tree, err := worktree.Create(ctx, spec)
	if err != nil {
		return nil, err
	}
	r.feed.noticeAll(tree.Notices)
	r.feed.warnAll(tree.Warnings)
	return tree, nil
}

// checkoutRules is the part of a tree's spec that decides the bytes of its files.
func (r run) checkoutRules(repo *project.Repo, gitConfig git.Config) worktree.Spec {
	env := r.proj.Env
	global := func(key, name string) string {
		usual := filepath.Join(env.ConfigHome(), "git", name)
		return strings.Replace(cmp.Or(gitConfig[key], usual), "~/", env.Get("HOME")+"/", 1)
	}
	return worktree.Spec{
		Repo: repo.Repo, Config: gitConfig,
		GlobalAttributes: global("core.attributesfile", "attributes"),
		GlobalIgnores:    global("core.excludesfile", "ignore"),
	}
}

// rooted turns globs of the config into globs that start at the top of a tree.
func (r run) rooted(globs []string) []string { return config.Rooted(r.plan.Place.Folder, globs) }

func (r run) declaredCaches() []string {
	caches := slices.Clone(r.plan.Provided.Workspace.Cache)
	for _, setup := range r.plan.Setups() {
		caches = append(caches, setup.Cache...)
	}
	return r.rooted(caches)
}

// isBuildCache tells the folders of workspace.cache from those of setup commands.
func (r run) isBuildCache(path string) bool {
	return config.Matches(r.rooted(r.plan.Provided.Workspace.Cache), path)
}
