package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/git"
	"devtask/preserve"
	"devtask/task/internal/site"
	"devtask/task/record"
	"devtask/worktree"
)

// The details of the checkout step.
const (
	warm = "warm"
	cold = "cold"
)

// checkOut makes the worktree, and meanwhile notes what it shares with the checkout.
func (r run) checkOut(ctx context.Context, lease *worktree.Lease, b base) (*worktree.Tree, shared, error) {
	if ctx.Err() != nil {
		return nil, shared{}, context.Cause(ctx)
	}
	waitForShared := r.noteShared(ctx, b.repo)
	var tree *worktree.Tree
	err := r.feed.detailedStep(record.StepCheckout, func() (_ string, err error) {
		tree, err = r.createTree(ctx, lease, b)
		switch {
		case err != nil && ctx.Err() == nil:
			return "", record.CodeWorktreeFailed.Errorf(
				"cannot make a worktree: %v. Nothing was run; devtask doctor may find the cause", err)
		case err == nil && tree.Adopted:
			return warm, nil
		default:
			return cold, err
		}
	})
	return tree, waitForShared(), err
}

func (r run) createTree(ctx context.Context, lease *worktree.Lease, b base) (*worktree.Tree, error) {
	source, err := b.repo.Source()
	if err != nil {
		return nil, err
	}
	spec := r.checkoutRules(b.repo, source.Config)
	spec.Lease = lease
	spec.Base = b.commit
	spec.Caches = slices.Concat(r.declaredCaches(), r.dependencyCaches())
	spec.Jail = r.plan.Guards.Jail
	spec.Progress = progress{r.feed}
	spec.Head, spec.Work = b.head, b.work
	spec.Products = r.rooted(r.plan.Outputs.Products)
	if r.plan.Base.Mirror {
		spec.Mirror, spec.Task, spec.Fresh = r.mirrorSource(b.work), r.plan.Task, r.plan.Tree.Fresh
	}
	if !r.plan.Tree.Fresh || r.plan.Base.Mirror {
		spec.PoolSize = r.plan.Tree.PoolSize
	}
	if !r.plan.Repeatable() || r.plan.Earlier.After != "" {
		// The code may be a task's, so checking it out must not run its filters.
		spec.Repo = spec.Repo.Guarded(spec.Config, spec.Jail)
	}
	tree, err := worktree.Create(ctx, spec)
	if err != nil {
		return nil, err
	}
	tree.Snapshot = b.snapshot
	r.feed.warnAll(tree.Warnings)
	return tree, nil
}

// checkoutRules is the part of a tree's spec that decides the bytes of its files.
func (r run) checkoutRules(repo *site.Repo, gitConfig git.Config) worktree.Spec {
	env := r.site.Env
	global := func(key, name string) string {
		usual := cmp.Or(env.Get("XDG_CONFIG_HOME"), "~/.config") + "/git/" + name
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

// shared is the refs, the config and the hooks before the stages ran.
type shared struct {
	repo   *site.Repo
	before preserve.Shared
	// outOfReach is set in the jail, where a task cannot change them.
	outOfReach bool
}

func (r run) noteShared(ctx context.Context, repo *site.Repo) (wait func() shared) {
	if r.plan.Guards.Jail {
		return func() shared { return shared{outOfReach: true} }
	}
	read := readShared(repo, func(c git.Config) preserve.Shared { return preserve.ReadShared(ctx, repo.Repo, c) })
	return func() shared { return shared{repo: repo, before: <-read} }
}

func readShared(repo *site.Repo, look func(git.Config) preserve.Shared) <-chan preserve.Shared {
	read := make(chan preserve.Shared, 1)
	go func() {
		gitConfig, _ := repo.GitConfig() // without it, only the usual hooks are seen
		read <- look(gitConfig)
	}()
	return read
}

// sharedChanges says what a task that visited these commits has changed, and keeps
// the way back in folder.
type sharedChanges func(visited []git.Commit, folder string) []string

func noSharedChanges([]git.Commit, string) []string { return nil }

// compare starts to read them again, beside the save.
func (s shared) compare(ctx context.Context) sharedChanges {
	if s.outOfReach {
		return noSharedChanges
	}
	after := readShared(s.repo, func(c git.Config) preserve.Shared { return s.before.Again(ctx, c) })
	return func(visited []git.Commit, folder string) []string {
		return (<-after).Changes(ctx, s.before, visited, folder)
	}
}
