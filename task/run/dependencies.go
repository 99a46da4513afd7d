package run

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/task/memo"
	"devtask/task/run/inputs"
	"devtask/worktree/deps"
)

// dependencyProvider copies or installs the packages that a clean worktree lacks.
type dependencyProvider struct{ *workspace }

// subproject is a directory of the tree whose dependencies are left to devtask.
type subproject struct {
	deps.Dependencies
	language *deps.Ecosystem
	// start is the directory from which it was found.
	start string
	// incidental is set when no stage starts in it, so that the run may not need it.
	incidental bool
}

func (p subproject) holds(other subproject) bool {
	return p.Manifest == other.Manifest && p.Dir != other.Dir && disk.Within(p.Dir, other.Dir)
}

// findProjects finds the projects in which a stage starts, and the others for which the user
// has installed something. That leaves out examples and fixtures.
func (dp dependencyProvider) findProjects() []subproject {
	repo, tree := dp.repo, dp.tree
	if repo.Root == "" || dp.Plan.Base.Mirror {
		return nil
	}
	var all []subproject
	add := func(e *deps.Ecosystem, start string, incidental bool) {
		root := repo.Root
		d, found := e.Dependencies(filepath.Join(root, start), root)
		if !found {
			root = tree.Dir
			d, found = e.Dependencies(filepath.Join(root, start), root)
		}
		d.Dir, _ = filepath.Rel(root, d.Dir)
		isKnown := slices.ContainsFunc(all, func(p subproject) bool {
			return p.Manifest == d.Manifest && p.Dir == d.Dir
		})
		if found && !isKnown {
			all = append(all, subproject{Dependencies: d, language: e, start: start, incidental: incidental})
		}
	}
	for _, e := range deps.All() {
		if len(e.InstallDirs) == 0 {
			continue
		}
		for _, dir := range dp.StageDirs() {
			add(e, dir, false)
		}
		for _, mark := range e.ProjectFiles() {
			for _, dir := range tree.DirsWith(mark) {
				has := func(name string) bool { return disk.Exists(filepath.Join(repo.Root, dir, name)) }
				if slices.ContainsFunc(e.InstallDirs, has) && !deps.IsInstalled(filepath.Join(tree.Dir, dir)) {
					add(e, dir, true)
				}
			}
		}
	}
	for i := range all {
		for _, other := range all {
			if all[i].holds(other) {
				all[i].Apart = append(all[i].Apart, other.Dir)
			}
		}
	}
	return slices.DeleteFunc(all, func(p subproject) bool {
		return dp.Plan.Provided.Workspace.Provides(p.language, p.Dependencies, repo)
	})
}

// claimCaches narrows the tree's caches now that its projects are known. A fixture that happens to be named
// node_modules is not a cache.
func (dp dependencyProvider) claimCaches(projects []subproject) error {
	tree := dp.tree
	if dp.Plan.Base.Mirror {
		return nil
	}
	tree.Caches = declaredCaches(dp.Inputs)
	for _, p := range projects {
		tree.Caches = append(tree.Caches, config.Rooted(p.Dir, p.Others)...)
		for _, pkg := range tree.PackagesOf(p.Dependencies) {
			tree.Caches = append(tree.Caches, config.Rooted(pkg, []string{p.InstallDir})...)
		}
	}
	return tree.DropUnclaimed()
}

// provide copies the user's installed packages where they match the tree, and returns the commands that
// install the others.
func (dp dependencyProvider) provide(ctx context.Context, projects []subproject) ([]setup, error) {
	tree, checkout := dp.tree, dp.repo.Root
	var installs []setup
	for _, p := range projects {
		var places []string
		for _, pkg := range tree.PackagesOf(p.Dependencies) {
			places = append(places, path.Join(pkg, p.InstallDir))
		}
		theirs, fit := tree.Installed(ctx, checkout, p.Dependencies)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if !fit {
			install, needed := dp.installFor(p, len(theirs) > 0)
			if needed {
				install.installDirs = places
				installs = append(installs, install)
				if err := tree.DropCopies(places); err != nil {
					return nil, err
				}
				continue
			}
			if p.Single && len(theirs) > 0 {
				dp.feed.Warn("This run has a copy of your %s, which may not be what its base asks for: "+
					"there is no lockfile, or no tool, to install from.", theirs[0])
			} else {
				theirs = nil
			}
		}
		if dp.Plan.Memo.Remember && len(theirs) > 0 && !memo.Covers(dp.Plan, p.Dependencies) {
			tree.HasUnhashedInputs = true
			dp.feed.Notice("This pass is not remembered, since it uses a copy of your %s, which may change unseen.",
				theirs[0])
		}
		absent := slices.DeleteFunc(places, scan.SetOf(theirs).Covers)
		if err := errors.Join(tree.Drop(absent), tree.Provide(ctx, checkout, theirs)); err != nil {
			return nil, err
		}
	}
	return installs, nil
}

// installFor returns the install command for a project. It looks at the tree, which may use another package
// manager than the checkout, or none.
func (dp dependencyProvider) installFor(p subproject, userHasSome bool) (_ setup, needed bool) {
	tree, checkout := dp.tree, dp.repo.Root
	install, needed := p.language.Install(filepath.Join(tree.Dir, p.start), tree.Dir, p.InstallDir)
	if !needed {
		return setup{}, false
	}
	if install.OnDemand {
		program := install.Tool
		if install.Bundled {
			program = install.Runtime
		}
		_, missing := dp.Env.With(dp.Plan.Provided.Env...).Find(program, tree.Dir)
		namesTool := func(s config.Stage) bool { return slices.Contains(inputs.WordsOf(s, dp.Env), install.Tool) }
		// If the user has installed nothing, install only for a stage that names the tool.
		isWanted := userHasSome || !install.Bundled && slices.ContainsFunc(dp.Plan.Stages(), namesTool)
		if missing != nil || !isWanted {
			return setup{}, false
		}
	}
	// All these paths are absolute, so neither can fail.
	top, _ := filepath.Rel(tree.Dir, install.Dir)
	dir, _ := filepath.Rel(filepath.Join(tree.Dir, dp.Plan.Place.Folder), install.Dir)
	key := config.Rooted(top, install.Key)
	for _, pkg := range tree.PackagesOf(p.Dependencies) {
		key = append(key, config.Rooted(pkg, []string{p.Manifest})...)
	}
	script := install.WithUsersExtras(filepath.Join(checkout, top), p.InstallDir)
	command := config.Stage{Name: install.Tool + "-install", Run: script, Tool: install.Tool, Dir: dir}
	if install.Bundled {
		command.Tool = install.Runtime
	}
	if p.start != dp.Plan.Place.Folder {
		command.Name += ":" + top
	}
	return setup{
		stage: dp.Plan.Provided.Command(command), key: key, runtime: install.Runtime,
		automatic: true, optional: p.incidental,
	}, true
}
