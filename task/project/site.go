// Package site is where a call of devtask stands: its folder, repository, config and
// history, at one moment. Opening a site creates nothing.
package site

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

// Options say where and how devtask was called. The zero value is the current folder and the
// program's own environment.
type Options struct {
	Dir        string
	ConfigFile string
	// Flags are the settings' flags that were given, by name.
	Flags map[string]string
	Env   proc.Env
	Procs *proc.Runner
	// Input reaches the stages of a task that runs alone. See proc.PipedInput.
	Input *os.File
	// Lenient turns a broken config into a warning, for the commands that only read or sweep.
	// Nothing can be planned then, since the config may hold a guard.
	Lenient bool
	// Watching is set for the rounds of --watch.
	Watching bool
}

// Site is never changed. For a later call, Reopen it: the config and HEAD may differ.
type Site struct {
	Options
	Project   *config.Project
	Overrides config.Overrides
	// ConfigErr is why a lenient site has no config. Its limits and guards are then not known.
	ConfigErr error

	Git *git.Client
	// Repo is nil outside a repository.
	Repo *Repo
	// Home is devtask's own folder, and Store the history in it.
	Home  disk.Area
	Store history.Store
	// Caller is nil unless a stage made this call.
	Caller *Caller
}

// Open finds the repository and reads the config.
func Open(ctx context.Context, options Options) (*Site, error) {
	if options.Procs == nil {
		options.Procs = proc.NewRunner()
	}
	if options.Env == nil {
		options.Env = os.Environ()
	}
	if dir, err := filepath.Abs(options.Dir); err == nil {
		options.Dir = disk.Resolve(dir)
	}
	if !disk.IsDir(options.Dir) {
		return nil, record.CodeUsage.Errorf("%s is not a folder; check the path given to -C", options.Dir)
	}
	s := &Site{Options: options, Git: git.NewClient(options.Procs, options.Env)}
	top, err := s.openRepo(ctx)
	if err != nil {
		return nil, err
	}
	if s.Overrides, err = config.NewOverrides(s.Flags, s.Env, s.Dir); err != nil {
		return nil, err
	}
	s.Caller = s.findCaller()
	if err = s.loadProject(ctx, top); err != nil {
		return nil, err
	}
	s.Home = s.findHome()
	s.Store = history.At(s.Home)
	if s.Repo != nil {
		s.Repo.Folder = s.projectFolder()
	}
	return s, nil
}

// openRepo returns the last folder in which to look for a config.
func (s *Site) openRepo(ctx context.Context) (top string, err error) {
	repo, head, err := s.Git.OpenInherited(ctx, s.Dir)
	switch {
	case errors.Is(err, git.ErrNoRepository), errors.Is(err, exec.ErrNotFound) && !insideCheckout(s.Dir):
		return "", nil
	case err != nil:
		// A repository that git cannot open is no reason to run in place.
		return "", record.CodeInfra.Errorf("cannot read the repository: %v. "+
			"devtask needs git 2.39 or newer, and a repository in which git status works", err)
	}
	top = cmp.Or(repo.Root, s.Dir)
	// From here on paths are compared by name, so they must be spelt as git does.
	s.Dir = cmp.Or(repo.Here, s.Dir)
	s.Repo = newRepo(ctx, repo, head)
	return top, nil
}

func insideCheckout(dir string) bool {
	return disk.Exists(filepath.Join(dir, ".git")) || dir != filepath.Dir(dir) && insideCheckout(filepath.Dir(dir))
}

func (s *Site) loadProject(ctx context.Context, top string) (err error) {
	search := config.Search{Dir: s.Dir, Root: top, File: s.ConfigFile, Env: s.Env}
	if s.Caller != nil && search.File == "" {
		search = config.Search{Dir: s.Caller.Project, Root: s.Caller.Checkout, File: s.Caller.Config, Env: s.Env}
	}
	s.Project, err = config.Load(search)
	switch {
	case err == nil:
		s.respellProject(ctx)
		return nil
	case !s.Lenient:
		return err
	}
	s.ConfigErr = err
	search.SettingsOnly = true
	s.Project, _ = config.Load(search) // of broken settings, those that could be read
	s.Project.Warnings = []string{"going on without the config: " + text.FirstLine(err.Error())}
	return nil
}

// respellProject spells the folder of a config that was named as git does.
func (s *Site) respellProject(ctx context.Context) {
	p := s.Project
	if s.ConfigFile == "" || s.Repo == nil || disk.Within(p.Dir, s.Dir) {
		return
	}
	repo, _, err := s.Git.Open(ctx, p.Dir)
	if err == nil && repo.Here != "" {
		p.Path = filepath.Join(repo.Here, filepath.Base(p.Path))
		p.Dir = repo.Here
	}
}

func (s *Site) findHome() disk.Area {
	switch {
	case s.Caller != nil:
		return disk.Area(s.Caller.Home)
	case s.Repo != nil:
		return disk.Area(s.Repo.Home())
	default:
		return disk.Area(filepath.Join(worktree.StateDir(s.Env), "no-repository"))
	}
}

// projectFolder is the config's folder within the repository. One that lies outside
// has no counterpart, so the top stands in.
func (s *Site) projectFolder() string {
	rel, err := filepath.Rel(s.Repo.Root, s.Project.Dir)
	if s.Repo.Root == "" || err != nil || !filepath.IsLocal(rel) {
		return "."
	}
	return rel
}

// Settings are those in force for the call as a whole.
func (s *Site) Settings() config.Settings { return s.SettingsOf(config.Task{}) }

// SettingsOf are those in force for one task.
func (s *Site) SettingsOf(t config.Task) config.Settings { return s.Project.Settings(t, s.Overrides) }

// Root is the top of the user's checkout, or else the project's folder.
func (s *Site) Root() string {
	if s.Repo != nil && s.Repo.Root != "" {
		return s.Repo.Root
	}
	return s.Project.Dir
}

// InPlace is where stages run when they have no worktree of their own, and the top
// of the tree around that.
func (s *Site) InPlace() (root, dir string) {
	switch {
	case s.Caller != nil && s.ConfigFile == "":
		return s.Caller.Root, s.Caller.Dir
	case disk.Within(s.Root(), s.Project.Dir):
		return s.Root(), s.Project.Dir
	default:
		return s.Root(), s.Root()
	}
}
