package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/config"
	"devtask/config/discover"
	"devtask/internal/git"
	"devtask/internal/jail"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/worktree"
)

const nodeModules = "node_modules"

// checkPromises refuses a task whose jail or inputs cannot be had, before
// anything is fetched.
func (r *run) checkPromises(context.Context) error {
	if r.Settings.Jail {
		if err := jail.Available(); err != nil {
			return record.CodeJailUnavailable.Errorf("the task asks for the jail, so it was not run: %v", err)
		}
	}
	if r.task.Repo != "" && r.task.Inputs == nil && r.Record.Repeatable() {
		return record.CodeInputUndeclared.Errorf("task %q has repo, so it must list its inputs; if it needs none, write inputs: []", r.task.Name)
	}
	return worktree.CheckInputs(r.engine.Project.Dir, r.inputs())
}

func (j Job) inputs() []worktree.Input {
	inputs := make([]worktree.Input, len(j.task.Inputs))
	for i, input := range j.task.Inputs {
		inputs[i] = worktree.Input(input)
	}
	return inputs
}

// workspace describes the config's own repository, so a task in another gets none.
func (j Job) workspace() config.Workspace {
	if j.task.Repo != "" {
		return config.Workspace{}
	}
	return j.engine.Project.Workspace
}

// node finds the Node project whose dependencies are left to devtask. Dir is
// relative to the repository's root.
func (j Job) node() (node discover.Node, found bool) {
	w, root := j.workspace(), j.site.repo.Root
	mentioned := slices.ContainsFunc(slices.Concat(w.Copy, w.Cache), func(glob string) bool { return strings.Contains(glob, nodeModules) })
	if root == "" || mentioned || len(w.Setup) > 0 {
		return node, false
	}
	node, found = discover.FindNode(filepath.Join(root, j.site.folder), root)
	node.Dir, _ = filepath.Rel(root, node.Dir)
	return node, found
}

// caches ends with the pattern for node_modules, in a Node project.
func (j Job) caches() []string {
	w := j.workspace()
	caches := slices.Clone(w.Cache)
	for _, setup := range w.Setup {
		caches = append(caches, setup.Cache...)
	}
	caches = config.Rooted(j.site.folder, caches)
	if node, found := j.node(); found {
		// Husky's install writes its folder anew, and would otherwise have to run every time.
		caches = append(caches, config.Rooted(node.Dir, []string{".husky/_", "**/" + nodeModules})...)
	}
	return caches
}

// copied lists what workspace.copy matches in the user's checkout.
func (j Job) copied() ([]string, error) {
	if j.site.repo.Root == "" {
		return nil, nil
	}
	return worktree.Matching(j.site.repo.Root, config.Rooted(j.site.folder, j.workspace().Copy))
}

func (r *run) checkOut(ctx context.Context) error {
	if !r.Settings.Jail { // a jailed task cannot reach the refs
		before := r.readShared(ctx)
		defer func() { r.shared = new(<-before) }()
	}
	return r.step(record.StepCheckout, func() (string, error) {
		err := r.createTree(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			return "", record.CodeWorktreeFailed.Errorf("cannot make a worktree: %v. Nothing was run; devtask doctor may find the cause", err)
		case err == nil && r.tree.Adopted:
			return "warm", nil
		default:
			return "cold", err
		}
	})
}

// readShared notes the refs, the config and the hooks, beside other work.
func (r *run) readShared(ctx context.Context) <-chan preserve.Shared {
	read := make(chan preserve.Shared, 1)
	go func() {
		gitConfig, _ := r.site.config() // without it, only the usual hooks are seen
		read <- preserve.ReadShared(ctx, r.site.repo, gitConfig)
	}()
	return read
}

func (r *run) treeSpec(gitConfig git.Config) worktree.Spec {
	env := r.engine.options.Env
	attributes := cmp.Or(gitConfig["core.attributesfile"], cmp.Or(env.Get("XDG_CONFIG_HOME"), "~/.config")+"/git/attributes")
	return worktree.Spec{
		Repo: r.site.repo, Config: gitConfig, Lease: r.lease, Base: r.state().Base.Commit, Caches: r.caches(),
		PoolSize: r.Settings.PoolSize, Jail: r.Settings.Jail, Progress: &progressLines{run: r},
		GlobalAttributes: strings.Replace(attributes, "~/", env.Get("HOME")+"/", 1),
	}
}

func (r *run) createTree(ctx context.Context) error {
	source, _, err := r.site.source(r.Settings.Sync)
	if err != nil {
		return err
	}
	spec := r.treeSpec(source.Config)
	if r.Settings.Fresh {
		spec.PoolSize = 0
	}
	if r.Record.Verification != nil || r.Record.InspectOf != "" {
		// The code may be a task's, so checking it out must not run its filters.
		spec.Repo = spec.Repo.Guarded(spec.Config, r.Settings.Jail)
	}
	if r.tree, err = worktree.Create(ctx, spec); err != nil {
		return err
	}
	r.tree.Snapshot = r.state().Base.Snapshot
	r.tell(nil, r.tree.Warnings)
	return nil
}

// hydrate gives the worktree what git does not: copies, inputs, dependencies and,
// for a resumed run, the work of the stages that passed.
func (r *run) hydrate(ctx context.Context) error {
	copied, err := r.copied()
	if err != nil {
		return classify(err, record.CodeSetupFailed)
	}
	r.setups = r.Setups()
	if len(r.Stages()) > 1 || len(r.setups) > 0 || r.resumed != nil {
		if r.madeUnder, err = r.conditions(r.site.repo.Root, copied); err != nil {
			return classify(err, record.CodeSetupFailed)
		}
	}
	_, isNode := r.node()
	fill := func() (string, error) {
		err := r.restoreCheckpoint(ctx)
		if err == nil && isNode {
			err = r.provideNodeModules(ctx)
		}
		if err == nil {
			err = r.tree.Copy(ctx, r.site.repo.Root, copied)
		}
		if err == nil {
			err = r.tree.AddInputs(r.engine.Project.Dir, r.site.folder, r.inputs())
		}
		return "", err
	}
	if isNode || len(copied)+len(r.task.Inputs) > 0 || r.resumed != nil {
		err = r.step(record.StepSetup, fill)
	}
	if err == nil && len(r.setups) > 0 {
		builds := config.Rooted(r.site.folder, r.workspace().Cache)
		err = r.tree.DropAltered(func(cache string) bool { return config.Matches(builds, cache) })
	}
	if err == nil {
		r.recheckMemoKey()
		err = r.tree.Hold()
	}
	if err != nil && ctx.Err() == nil {
		return classify(err, record.CodeSetupFailed)
	}
	return err
}

// provideNodeModules copies the user's dependencies if they were installed from
// the same lockfile, and otherwise arranges for a frozen install.
func (r *run) provideNodeModules(ctx context.Context) error {
	node, _ := r.node()
	// Now that the packages are known, a fixture named node_modules is no cache.
	r.tree.Caches = slices.Clip(r.tree.Caches[:len(r.tree.Caches)-1])
	for _, pkg := range r.tree.Packages(node.Dir) {
		r.tree.Caches = append(r.tree.Caches, config.Rooted(pkg, []string{nodeModules})...)
	}
	folders, usable := r.tree.NodeModules(r.site.repo.Root, node.Dir, node.Lockfile)
	if usable {
		return errors.Join(r.tree.DropCaches(nodeModules), r.tree.Copy(ctx, r.site.repo.Root, folders))
	}
	// The base may use another package manager than the checkout, or none.
	theirs, found := discover.FindNode(filepath.Join(r.tree.Dir, r.site.folder), r.tree.Dir)
	if !found || !discover.NeedsInstall(theirs.Dir) {
		return r.tree.DropCaches(nodeModules)
	}
	up, err := filepath.Rel(filepath.Join(r.tree.Dir, r.site.folder), theirs.Dir)
	if err != nil {
		return fmt.Errorf("cannot find the lockfile's folder: %w", err)
	}
	install := r.engine.Project.Inherit(config.Stage{Name: theirs.Tool + "-install", Run: theirs.Install, Tool: theirs.Tool, Dir: up})
	// These decide what an install gives, beside the lockfile.
	key := []string{
		theirs.Lockfile, "package.json", ".npmrc", ".yarnrc", ".yarnrc.yml", ".yarn/patches", "pnpm-workspace.yaml",
		".pnpmfile.cjs", "bunfig.toml", "patches", ".nvmrc", ".node-version",
	}
	key = slices.DeleteFunc(key, func(glob string) bool { return glob == "" })
	for i, glob := range key {
		key[i] = path.Join(up, glob)
	}
	for _, pkg := range r.tree.Packages(node.Dir) {
		rel, _ := filepath.Rel(r.site.folder, pkg)
		key = append(key, config.Rooted(rel, []string{"package.json"})...)
	}
	r.setups, r.install = []config.Setup{{Stage: install, Key: key}}, true
	copied, err := r.copied()
	if err == nil {
		r.madeUnder, err = r.conditions(r.site.repo.Root, copied)
	}
	return err
}

// Setups lists the setup commands that the config declares for the job.
func (j Job) Setups() []config.Setup {
	if !j.Record.Isolated {
		return nil
	}
	return j.workspace().Setup
}
