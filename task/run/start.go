package run

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
	"devtask/worktree/deps"
)

// starter fits each stage to its tree at the moment that it starts, since a setup
// command or an earlier stage may have changed what is there.
type starter struct {
	run
	// tree is nil in place.
	tree *worktree.Tree

	// mu lets one stage start at a time.
	mu sync.Mutex
}

func (s *starter) adapt(configured config.Stage, start stage.Start) stage.Start {
	s.mu.Lock()
	defer s.mu.Unlock()
	isSame := func(planned config.Stage) bool { return reflect.DeepEqual(planned, configured) }
	isSetup := !slices.ContainsFunc(s.plan.Stages(), isSame)
	if isSetup {
		return s.fitToTree(start)
	}
	project := start.Dir
	start.Stdin = s.plan.Provided.Stdin && configured.Ready == nil
	isCalledTool := s.plan.IsCalledTool(configured)
	if isCalledTool {
		start.Dir = s.folder(configured, project)
		start.Keys = s.plan.TakesKeys(configured)
	}
	start.Env = s.withOwnDotenv(configured, start.Env)
	start = s.fitToTree(start)
	places, inTree := s.counterparts()
	instead, env := s.withoutManager(configured, project, start.Env)
	if args := s.plan.Provided.Args; isCalledTool && len(args) > 0 {
		if deps.IsPythonTool(instead.Tool) {
			instead.Tool, instead.Run = deps.PythonCommandFrom(instead.Tool, instead.Run, project, start.Dir, args)
		}
		if inTree {
			instead.Args = places.arguments(args)
		}
	}
	start.Instead, start.Env = &instead, env
	return start
}

// withOwnDotenv adds the variables from a dependency's files, below those of its env.
func (s *starter) withOwnDotenv(configured config.Stage, env proc.Env) proc.Env {
	own := s.plan.Provided.StageDotenv[configured.Name]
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
	places, has := s.counterparts()
	if !has {
		return start
	}
	start.Env = places.redirect(start.Env)
	if s.isOnUsersWork() {
		start.SnapshotOf = places.checkout
	}
	return start
}

func (s *starter) counterparts() (_ counterparts, has bool) {
	if s.tree == nil || s.filesOfUser() == "" {
		return counterparts{}, false
	}
	return counterparts{checkout: s.filesOfUser(), tree: s.tree.Dir}, true
}

// withoutManager lets a task of the project in dir run although its package manager is missing.
func (s *starter) withoutManager(found config.Stage, dir string, env proc.Env) (config.Stage, proc.Env) {
	root := s.plan.Place.Root
	if s.tree != nil {
		root = s.tree.Dir
	}
	direct, possible := deps.WithoutManager(found.Tool, found.Run, dir, root, env)
	if !possible {
		return found, env
	}
	name := "the active environment"
	if disk.Within(root, direct.Environment) {
		name, _ = filepath.Rel(root, direct.Environment)
	}
	s.feed.notice("%s is not installed, so %s runs from %s as it is.", found.Tool, direct.Tool, name)
	found.Run, found.Tool = direct.Command, direct.Tool
	return found, env.With(direct.Variables...)
}

func (s *starter) isOnUsersWork() bool { return s.tree.Snapshot || s.plan.Base.IsSnapshot() }

// filesOfUser is the checkout of the repository that the run is in. A bare one has none.
func (r run) filesOfUser() string {
	if r.plan.Place.Repo != "" {
		return disk.Resolve(r.plan.Place.Repo)
	}
	return r.proj.Repo.Root
}

// folder is the counterpart of where a found task was called, if its tool finds the
// project in dir from there.
func (s *starter) folder(found config.Stage, dir string) string {
	below := s.plan.Place.Start
	reaches := deps.Reaches(found.Tool, dir, below)
	if from := s.argumentsFolder(found); from != "" {
		below, reaches = from, deps.ReachesPython(dir, from)
	}
	if below == "" || !reaches {
		return dir
	}
	if _, linked := disk.SymlinkOnWay(dir, below); linked {
		return dir
	}
	start := filepath.Join(dir, below)
	entries, err := os.ReadDir(filepath.Join(s.plan.Place.Project, found.Dir, below))
	if s.tree != nil && s.isOnUsersWork() && err == nil && len(entries) == 0 {
		_ = os.MkdirAll(start, 0o777) // a snapshot holds no empty folder
	}
	if !disk.IsDir(start) {
		return dir
	}
	return start
}

// argumentsFolder is the folder below the project from which a found Python task was given
// its arguments. It is empty if there are none, so that the task covers the whole project.
func (r run) argumentsFolder(found config.Stage) string {
	p := r.plan
	if len(p.Provided.Args) == 0 || !deps.IsPythonTool(found.Tool) {
		return ""
	}
	_, project := r.proj.InPlace()
	folder, _ := filepath.Rel(project, r.proj.Dir)
	if p.Place.IsRemote {
		folder = p.Provided.ArgsFrom
	} else if p.Earlier.Run != "" {
		earlier, err := r.proj.Store.Load(p.Earlier.Run)
		at := slices.IndexFunc(earlier.Stages, func(s record.Stage) bool { return s.Name == found.Name })
		if err != nil || at < 0 {
			return ""
		}
		folder = earlier.Stages[at].Cwd
	}
	folder, _ = filepath.Rel(filepath.Join(project, found.Dir), filepath.Join(project, folder))
	if folder == "." {
		return ""
	}
	return folder
}
