package run

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/worktree"
	"devtask/worktree/deps"
)

// adaptForStages gives the stages what their ecosystems need, and says what they will
// read outside the tree.
func (w *workspace) adaptForStages(h *host) error {
	siblings, err := w.adapt(h, w.Plan.Stages())
	if len(siblings.Linked) > 0 {
		w.feed.Notice("This run uses %s live, as no part of its snapshot.", text.List(siblings.Linked))
		w.tree.HasUnhashedInputs = true // no key covers those files, so no pass is remembered
	}
	if len(siblings.Builds) > 0 {
		w.feed.Notice("This run is without your %s, which would build your checkout. A task has to configure its own, "+
			"or use it through an ignored symlink in the checkout.", text.List(siblings.Builds))
	}
	if len(siblings.Unreachable) > 0 {
		w.feed.Warn("The project names %s, which a worktree cannot reach. Name it by its whole path, "+
			"or run with --in-place.", text.List(siblings.Unreachable))
	}
	return err
}

// adapt asks each ecosystem what these commands need in order to work on the tree alone.
func (w *workspace) adapt(h *host, stages []config.Stage) (worktree.Siblings, error) {
	tree, checkout := w.tree, w.repo.Root
	if checkout == "" {
		return worktree.Siblings{}, nil
	}
	toolDir, err := tree.ToolDir()
	if err != nil {
		return worktree.Siblings{}, err
	}
	declared, commands := splitVariables(stages)
	target := deps.Worktree{
		Checkout: checkout, Tree: tree.Dir, Dirs: w.StageDirs(), DirsWith: tree.DirsWith, ToolDir: string(toolDir),
		Env: h.Env.With(slices.Concat(declared, h.Given)...), Commands: commands, IsForeign: w.isForeign(),
	}
	scanned := target
	if w.feed.State().Call.IsCommand() { // an ad hoc command is not part of the project's config
		scanned.Commands = nil
	}
	live := append(scanned.NamedByTasks(), w.sharedSiblings(checkout)...)
	for _, adapter := range deps.Adapters() {
		adapted, adaptErr := adapter(target)
		if adaptErr != nil {
			return worktree.Siblings{}, record.CodeSetupFailed.Errorf("no stage was run, since %v", adaptErr)
		}
		if err = tree.WriteToolFiles(adapted.Files); err != nil {
			return worktree.Siblings{}, err
		}
		for _, pair := range adapted.Variables {
			name, _, _ := strings.Cut(pair, "=")
			if _, outranked := slices.Concat(declared, h.Given).Lookup(name); outranked {
				h.Given = h.Given.With(pair)
			} else {
				h.Env = h.Env.With(pair)
			}
		}
		if adapted.Notice != "" && !slices.Contains(w.feed.State().Notices, adapted.Notice) {
			w.feed.Notice("%s", adapted.Notice)
		}
		live = append(live, adapted.Live...)
	}
	siblings, err := tree.LinkSiblings(live)
	target.Commands = slices.Concat(commands, h.Given) // make gets the call's variables as arguments
	err = cmp.Or(err, tree.CheckNoOutsideBuild(target.AbsolutePaths()))
	if errors.As(err, new(*worktree.OutsideBuildError)) {
		err = record.CodeSetupFailed.Errorf("no stage was run, since %v", err)
	}
	return siblings, err
}

// splitVariables returns the variables that all the stages declare alike, and each
// stage's command with its other variables.
func splitVariables(stages []config.Stage) (shared proc.Env, commands []string) {
	for _, s := range stages {
		words := []string{s.Command()}
		for _, pair := range (proc.Env{}).With(s.Env...) {
			name, value, _ := strings.Cut(pair, "=")
			differs := func(other config.Stage) bool { return proc.Env(other.Env).Get(name) != value }
			if _, known := shared.Lookup(name); known {
				continue
			}
			if slices.ContainsFunc(stages, differs) {
				words = append(words, pair)
			} else {
				shared = append(shared, pair)
			}
		}
		commands = append(commands, strings.Join(words, "\n"))
	}
	return shared, commands
}

// sharedSiblings lists the paths outside the checkout that workspace.share names.
func (w *workspace) sharedSiblings(checkout string) (paths []string) {
	for _, glob := range w.Plan.Provided.Workspace.Share {
		if rel := filepath.Join(w.Plan.Place.Folder, glob); !filepath.IsLocal(rel) {
			paths = append(paths, filepath.Join(checkout, rel))
		}
	}
	return paths
}
