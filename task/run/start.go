package run

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/task/stage"
	"devtask/worktree"
	"devtask/worktree/deps"
)

// starter adapts each stage to its tree just before it starts, since a setup command or an earlier stage may
// have changed the tree.
type starter struct {
	inputs.Inputs
	feed *runstate.Feed
	// tree is nil in place.
	tree *worktree.Tree

	// mu lets one stage start at a time.
	mu sync.Mutex
}

func (s *starter) adaptSetup(_ config.Stage, start stage.Start) stage.Start {
	return s.fitToTree(start)
}

func (s *starter) adaptStage(configured config.Stage, start stage.Start) stage.Start {
	s.mu.Lock()
	defer s.mu.Unlock()
	project := start.Dir
	start.Stdin = s.Plan.Provided.Stdin && configured.Ready == nil
	isCalledTool := s.Plan.IsCalledTool(configured)
	if isCalledTool {
		start.Dir = s.startDir(configured, project)
		start.Keys = s.Plan.TakesKeys(configured)
	}
	start.Env = s.withOwnDotenv(configured, start.Env)
	start = s.fitToTree(start)
	places, inTree := s.paths()
	instead, env := s.fromEnvironment(configured, project, start.Env)
	if args := s.Plan.Provided.Args; isCalledTool && len(args) > 0 {
		if deps.IsPythonTool(instead.Tool) {
			instead.Tool, instead.Run = deps.PythonCommandFrom(instead.Tool, instead.Run, project, start.Dir, args)
		}
		if inTree {
			instead.Args = places.arguments(args)
		}
	}
	start.Replacement, start.Env = &instead, env
	return start
}

// withOwnDotenv adds the variables of a dependency's dotenv files. Its env overrides them.
func (s *starter) withOwnDotenv(configured config.Stage, env proc.Env) proc.Env {
	own := s.Plan.Provided.StageDotenv[configured.Name]
	if len(own) == 0 {
		return env
	}
	return env.With(slices.DeleteFunc(slices.Clone(own), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, isConfigured := proc.Env(configured.Env).Lookup(name)
		return isConfigured || strings.HasPrefix(name, "DEVTASK_")
	})...)
}

func (s *starter) fitToTree(start stage.Start) stage.Start {
	if s.tree == nil {
		return start
	}
	start.Env = withComposeName(start.Env, s.tree.Dir, start.Dir)
	start.Env = s.tree.GitVariables(start.Env)
	places, has := s.paths()
	if !has {
		return start
	}
	start.Env = places.redirect(start.Env)
	if s.isOnUsersWork() {
		start.SnapshotOf = places.checkout
	}
	return start
}

func (s *starter) paths() (_ pathMapper, has bool) {
	if s.tree == nil || s.UserCheckout() == "" {
		return pathMapper{}, false
	}
	return pathMapper{checkout: s.UserCheckout(), tree: s.tree.Dir}, true
}

// fromEnvironment gives a task of the project in dir its Python environment, where no package manager does.
func (s *starter) fromEnvironment(found config.Stage, dir string, env proc.Env) (config.Stage, proc.Env) {
	root := s.Plan.Place.Root
	if s.tree != nil {
		root = s.tree.Dir
	}
	direct, possible := deps.FromEnvironment(found.Tool, found.Run, dir, root, env)
	if !possible {
		return found, env
	}
	name := "the active environment"
	if disk.Within(root, direct.Environment) {
		name, _ = filepath.Rel(root, direct.Environment)
	}
	if direct.Missing != "" {
		s.feed.Notice("%s is not installed, so %s runs from %s as it is.", direct.Missing, direct.Program, name)
	}
	found.Run, found.Tool = direct.Command, direct.Tool
	return found, env.With(direct.Variables...)
}

func (s *starter) isOnUsersWork() bool { return s.tree.Snapshot || s.Plan.Base.IsSnapshot() }

// startDir returns the directory in the tree that matches the one from which a discovered task was called.
// It returns dir if the tool would not find the project from there.
func (s *starter) startDir(found config.Stage, dir string) string {
	below := s.Plan.Place.Start
	reaches := deps.Reaches(found.Tool, dir, below)
	if from := s.argumentsDir(found); from != "" {
		below, reaches = from, deps.ReachesPython(dir, from)
	}
	if below == "" || !reaches {
		return dir
	}
	if _, linked := disk.SymlinkOnWay(dir, below); linked {
		return dir
	}
	start := filepath.Join(dir, below)
	entries, err := os.ReadDir(filepath.Join(s.Plan.Place.Project, found.Dir, below))
	if s.tree != nil && s.isOnUsersWork() && err == nil && len(entries) == 0 {
		_ = os.MkdirAll(start, 0o777) // git does not track empty directories
	}
	if !disk.IsDir(start) {
		return dir
	}
	return start
}

// argumentsDir returns the subdirectory from which a discovered Python task was given its arguments. It is
// empty if there are none, so that the task covers the whole project.
func (s *starter) argumentsDir(found config.Stage) string {
	p := s.Plan
	if len(p.Provided.Args) == 0 || !deps.IsPythonTool(found.Tool) {
		return ""
	}
	_, project := s.Project.InPlace()
	from, _ := filepath.Rel(project, s.Project.Dir)
	if p.Place.IsRemote {
		from = p.Provided.ArgsFrom
	} else if p.Earlier.Run != "" {
		earlier, err := s.Project.Store.Load(p.Earlier.Run)
		at := slices.IndexFunc(earlier.Stages, func(was record.Stage) bool { return was.Name == found.Name })
		if err != nil || at < 0 {
			return ""
		}
		from = earlier.Stages[at].Cwd
	}
	from, _ = filepath.Rel(filepath.Join(project, found.Dir), filepath.Join(project, from))
	if from == "." {
		return ""
	}
	return from
}
