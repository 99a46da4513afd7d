package run

import (
	"cmp"
	"context"
	"slices"

	"devtask/config"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/worktree"
	"devtask/worktree/deps"
	"devtask/worktree/mirror"
)

// treeMaker claims a slot and checks out the base in it.
type treeMaker struct {
	inputs.Inputs
	feed  *runstate.Feed
	lease *worktree.Lease
}

// reserveEarly claims a slot while the base is found. It is nil for a run that may need no worktree, or
// whose repository is not open yet.
func (t treeMaker) reserveEarly(ctx context.Context) *worktree.Reservation {
	mayBeRemembered := t.Plan.Memo.Remember && !t.Plan.Base.Mirror
	if mayBeRemembered || t.Plan.Place.Repo != "" || t.Project.Repo == nil {
		return nil
	}
	go t.Project.Repo.GitConfig() //nolint:errcheck // the checkout asks again, and finds the answer ready
	return t.reserve(ctx, t.Project.Repo)
}

func (t treeMaker) reserve(ctx context.Context, repo *project.Repo) *worktree.Reservation {
	return worktree.Reserve(ctx, t.inSlot(worktree.Spec{Repo: repo.Repo, Journal: repo.Journal()}))
}

// inSlot sets the fields of a spec that decide which slot and cached tree it gets.
func (t treeMaker) inSlot(spec worktree.Spec) worktree.Spec {
	spec.Lease = t.lease
	spec.Path, spec.IsPrivate = t.Plan.Tree.Path, t.Plan.Tree.IsPrivate
	spec.Caches = slices.Concat(declaredCaches(t.Inputs), t.dependencyCaches())
	spec.Jail = t.Plan.Guards.Jail
	if t.Plan.Base.Mirror {
		spec.Mirror = &mirror.Source{Root: spec.Repo.Root}
		spec.Fresh = t.Plan.Tree.Fresh
	}
	if !t.Plan.Tree.Fresh || t.Plan.Base.Mirror {
		spec.PoolSize = t.Plan.Tree.PoolSize
	}
	return spec
}

// checkOut makes the worktree. Slot may be nil.
func (t treeMaker) checkOut(ctx context.Context, slot *worktree.Reservation, b base) (*worktree.Tree, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if slot == nil {
		slot = t.reserve(ctx, b.repo)
		defer slot.Release()
	}
	var tree *worktree.Tree
	err := t.feed.DetailedStep(record.StepCheckout, func() (_ string, err error) {
		tree, err = t.createTree(ctx, slot, b)
		switch {
		case refusalOf(err) != nil:
			return "", refusalOf(err)
		case err != nil && ctx.Err() == nil:
			return "", record.CodeWorktreeFailed.Errorf(
				"cannot make a worktree: %v. Nothing was run; devtask doctor may find the cause", err)
		case err == nil && tree.IsReused:
			return runstate.Warm, nil
		default:
			return runstate.Cold, err
		}
	})
	return tree, err
}

func (t treeMaker) createTree(ctx context.Context, slot *worktree.Reservation, b base) (*worktree.Tree, error) {
	source, err := b.repo.Source()
	if err != nil {
		return nil, err
	}
	spec := t.inSlot(t.CheckoutRules(b.repo, source.Config))
	spec.Reserved, spec.Journal = slot, b.repo.Journal()
	spec.Base, spec.Snapshot, spec.Above = b.commit, b.snapshot, t.Above(b.repo)
	spec.Settings, _ = b.repo.GitSettings() // Source has read them
	spec.Progress = t.feed.GitProgress()
	spec.Head, spec.Work = b.head, b.work
	spec.Products = t.Rooted(t.Plan.Outputs.Products)
	if t.Plan.Base.Mirror {
		spec.Mirror, spec.Run = t.mirrorSource(b.work), t.mirrorRun(b.work)
		spec.Secrets = pathsIn(b.work.Root, t.Plan.Tree.Dotenv)
	}
	spec.Excludes = t.matcher(t.Plan.Provided.Workspace.Exclude)
	if !t.Plan.Repeatable() || t.Plan.Earlier.After != "" || b.isForeign {
		// A task or a stranger may have written the code, so checking it out must not run filters that it chose.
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
	if b.isForeign { // what its code leaves in the caches must not reach a later run
		tree.DisableCaching()
	}
	t.feed.Emit(record.Event{Type: record.WorktreeMade, Path: tree.Dir})
	if why := tree.WhyElsewhere(); why != "" {
		t.feed.Notice("This run is not at the path of run %s, so an agent will not find its conversation: %s.",
			cmp.Or(t.Plan.Earlier.Run, t.Plan.Earlier.After), why)
	}
	t.feed.NoticeAll(tree.Notices)
	t.feed.WarnAll(tree.Warnings)
	return tree, nil
}

// dependencyCaches are patterns for wherever dependencies may be, since a tree's
// projects are not known before it is checked out.
func (t treeMaker) dependencyCaches() []string {
	if t.Plan.Base.Mirror {
		return nil
	}
	var caches []string
	for _, e := range deps.All() {
		for _, dir := range e.InstallDirs {
			caches = append(caches, "**/"+dir)
		}
		for _, other := range e.InstallOutputs {
			caches = append(caches, config.Rooted(t.Plan.Place.Folder, []string{other})[0], "**/"+other)
		}
	}
	return caches
}

func declaredCaches(in inputs.Inputs) []string {
	caches := slices.Clone(in.Plan.Provided.Workspace.Cache)
	for _, setup := range in.Plan.Setups() {
		caches = append(caches, setup.Cache...)
	}
	return in.Rooted(caches)
}
