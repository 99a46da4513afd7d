// Package project is the context of one call of devtask: its directory, repository, config and history, at
// one moment. Opening a project creates nothing.
package project

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"

	"devtask/config"
	"devtask/config/catalog"
	"devtask/config/settings"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

// Options say where and how devtask was called. The zero value is the current directory and the program's own
// environment.
type Options struct {
	Dir        string
	ConfigFile string
	// Flags are the settings' flags that were given, by name.
	Flags map[string]string
	Env   proc.Env
	Procs *proc.Runner
	// Input reaches the stages of a task that runs alone. See proc.PipedInput.
	Input *os.File
	// IsOnTerminal is set if stdin and stdout are one, so that a task may get one too.
	IsOnTerminal bool
	// Lenient turns a broken config into a warning, for the commands that only read or sweep.
	// Nothing can be planned then, since the config may hold a guard.
	Lenient bool
	// Watching is set for the runs of --watch.
	Watching bool
}

// Project is never changed. For a later call, Reopen it: the config and HEAD may differ.
type Project struct {
	Options
	Config    *catalog.Catalog
	Overrides settings.Layer
	// ConfigErr is why a Lenient project has no config. Its limits and guards are then unknown.
	ConfigErr error

	Git *git.Client
	// Repo is nil outside a repository.
	Repo *Repo
	// Home is devtask's own directory, and Store the history in it.
	Home  disk.Area
	Store history.Store
	// Caller is nil unless a stage made this call.
	Caller *Caller
}

// Open finds the repository and reads the config.
func Open(ctx context.Context, options Options) (*Project, error) {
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
	proj := &Project{Options: options, Git: git.NewClient(options.Procs, options.Env)}
	top, err := proj.openRepo(ctx)
	if err != nil {
		return nil, err
	}
	if proj.Overrides, err = settings.OfCall(proj.Flags, proj.Env, proj.Dir); err != nil {
		return nil, err
	}
	proj.Caller = proj.findCaller()
	if err = proj.loadProject(ctx, top); err != nil {
		return nil, err
	}
	proj.Home = proj.findHome()
	proj.Store = history.At(proj.Home)
	if proj.Repo != nil {
		proj.Repo.Folder = proj.configSubdir()
	}
	return proj, nil
}

// openRepo returns the last directory in which to look for a config.
func (proj *Project) openRepo(ctx context.Context) (top string, err error) {
	repo, head, err := proj.Git.OpenInherited(ctx, proj.Dir)
	switch {
	case errors.Is(err, git.ErrNoRepository), errors.Is(err, exec.ErrNotFound) && !insideCheckout(proj.Dir):
		return "", nil
	case err != nil:
		// A repository that git cannot open is no reason to run in place.
		return "", record.CodeInfra.Errorf("cannot read the repository: %v. "+
			"devtask needs git 2.39 or newer, and a repository in which git status works", err)
	}
	top = cmp.Or(repo.Root, proj.Dir)
	// From here on paths are compared by name, so they must be spelled as git does.
	proj.Dir = cmp.Or(repo.Here, proj.Dir)
	proj.Repo = proj.newRepo(ctx, repo, head)
	return top, nil
}

func insideCheckout(dir string) bool {
	return disk.Exists(filepath.Join(dir, ".git")) || dir != filepath.Dir(dir) && insideCheckout(filepath.Dir(dir))
}

func (proj *Project) loadProject(ctx context.Context, top string) (err error) {
	search := catalog.Search{Dir: proj.Dir, Root: top, File: proj.ConfigFile, Env: proj.Env}
	if proj.Caller != nil && search.File == "" {
		search = catalog.Search{Dir: proj.Caller.Project, Root: proj.Caller.Checkout, File: proj.Caller.Config,
			Env: proj.Env}
	}
	proj.Config, err = catalog.Load(search)
	switch {
	case err == nil:
		proj.canonicalizeConfig(ctx)
		return nil
	case !proj.Lenient:
		return err
	}
	proj.ConfigErr = err
	search.SettingsOnly = true
	proj.Config, _ = catalog.Load(search) // of broken settings, those that could be read
	proj.Config.Warnings = []string{"going on without the config: " + text.FirstLine(err.Error())}
	return nil
}

// canonicalizeConfig rewrites the path of a config given with --config as git spells it.
func (proj *Project) canonicalizeConfig(ctx context.Context) {
	p := proj.Config
	if proj.ConfigFile == "" || proj.Repo == nil || disk.Within(p.Dir, proj.Dir) {
		return
	}
	repo, _, err := proj.Git.Open(ctx, p.Dir)
	if err == nil && repo.Here != "" {
		p.Path = filepath.Join(repo.Here, filepath.Base(p.Path))
		p.Dir = repo.Here
	}
}

func (proj *Project) findHome() disk.Area {
	switch {
	case proj.Caller != nil:
		return disk.Area(proj.Caller.Home)
	case proj.Repo != nil:
		return disk.Area(proj.Repo.Home())
	default:
		return disk.Area(filepath.Join(worktree.StateDir(proj.Env), "no-repository"))
	}
}

// configSubdir is the config's directory within the repository, or "." if it lies outside.
func (proj *Project) configSubdir() string {
	rel, err := filepath.Rel(proj.Repo.Root, proj.Config.Dir)
	if proj.Repo.Root == "" || err != nil || !filepath.IsLocal(rel) {
		return "."
	}
	return rel
}

// Settings are those in force for the call as a whole.
func (proj *Project) Settings() config.Settings { return proj.SettingsOf(config.Task{}) }

// SettingsOf are those in force for one task.
func (proj *Project) SettingsOf(t config.Task) config.Settings {
	return settings.For(proj.Config.Project, t, proj.Overrides)
}

// Root is the top of the user's checkout, or else the project's directory.
func (proj *Project) Root() string {
	if proj.Repo != nil && proj.Repo.Root != "" {
		return proj.Repo.Root
	}
	return proj.Config.Dir
}

// InPlace is where stages run when they have no worktree of their own, and the top
// of the tree around that.
func (proj *Project) InPlace() (root, dir string) {
	switch {
	case proj.Caller != nil && proj.ConfigFile == "":
		return proj.Caller.Root, proj.Caller.Dir
	case disk.Within(proj.Root(), proj.Config.Dir):
		return proj.Root(), proj.Config.Dir
	default:
		return proj.Root(), proj.Root()
	}
}

// Reopen looks at the repository and the config again.
func (proj *Project) Reopen(ctx context.Context) (*Project, error) { return Open(ctx, proj.Options) }

// In returns the project of the same call for another directory of the repository, with that directory's config.
func (proj *Project) In(ctx context.Context, dir string) (*Project, error) {
	other := *proj
	other.Dir, other.ConfigFile = dir, ""
	top := ""
	if proj.Repo != nil {
		top = proj.Root()
	}
	if err := other.loadProject(ctx, top); err != nil {
		return nil, err
	}
	if proj.Repo != nil {
		repo := *proj.Repo
		other.Repo = &repo
		repo.Folder = other.configSubdir()
	}
	return &other, other.ConfigErr
}

// ReopenFor opens the project that a run was started in, with the current config.
func (proj *Project) ReopenFor(ctx context.Context, run record.Run) (*Project, error) {
	options := proj.Options
	options.Lenient = false
	if options.ConfigFile == "" {
		if disk.IsDir(run.Call.Project) && (proj.Repo == nil || disk.Contains(proj.Root(), run.Call.Project)) {
			options.Dir = run.Call.Project
		}
		if disk.Exists(run.Call.Config) {
			options.ConfigFile = run.Call.Config
		}
	}
	return Open(ctx, options)
}

// WithFrom returns a copy of the project with another base for every task.
func (proj *Project) WithFrom(from config.From) *Project {
	other := *proj
	other.Overrides = proj.Overrides.WithFrom(from)
	other.Flags = map[string]string{}
	maps.Copy(other.Flags, proj.Flags)
	other.Flags["from"] = string(from)
	return &other
}

// ForWatching returns a copy of the project for the runs of --watch.
func (proj *Project) ForWatching() *Project {
	other := proj.WithFrom(config.FromWork)
	other.Watching = true
	return other
}

// With returns a copy of the project with more flags on top of the call's. An empty value removes a flag.
func (proj *Project) With(flags map[string]string) (_ *Project, err error) {
	other := *proj
	other.Flags = map[string]string{}
	maps.Copy(other.Flags, proj.Flags)
	for name, value := range flags {
		other.Flags[name] = value
		if value == "" {
			delete(other.Flags, name)
		}
	}
	other.Overrides, err = settings.OfCall(other.Flags, proj.Env, proj.Dir)
	return &other, err
}
