// Package task runs tasks from start to end, and acts on their results. It is the
// engine: every command and every key of the interface is one of its calls, and
// it knows nothing of the terminal. run.go is the life of a run on one screen.
package task

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	stdsync "sync"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/sync"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/worktree"
)

// Options say where and how devtask was called.
type Options struct {
	// Dir is the absolute path of the folder to start in.
	Dir        string
	ConfigFile string
	// Flags are the settings' flags that were given, by name.
	Flags map[string]string
	Env   proc.Env
	Procs *proc.Runner
	// Lenient turns a broken config into a warning, for the commands that only read
	// or sweep. Such an engine plans nothing: the config may hold a guard.
	Lenient bool
}

// Engine is devtask as seen from one folder at one moment. For a later call,
// Reopen it: the config and HEAD may have changed.
type Engine struct {
	Project *config.Project

	options   Options
	overrides config.Overrides
	git       *git.Client
	// site is nil outside a repository.
	site   *site
	home   disk.Area
	store  history.Store
	parent *parent
	// blind is set when the config, and so its limits, could not be read.
	blind bool
	// configErr is why.
	configErr error
}

// site is a repository that tasks run in.
type site struct {
	repo git.Repo
	// head is empty before the first commit.
	head git.Commit
	// folder is where in the repository stages run.
	folder string
	config func() (git.Config, error)
}

// parent is what a stage passes on to a devtask that it calls.
type parent struct {
	// Root is the worktree, and Dir the counterpart of Project in it.
	Root, Dir       string
	Project, Config string
	Checkout, Home  string
	Depth           int
	Jailed          bool
	// Guards are those in force for the stage.
	Guards config.Guards
}

const (
	parentVariable = "DEVTASK_PARENT"
	maxDepth       = 16
)

// Open finds the repository and reads the config. It creates nothing.
func Open(ctx context.Context, options Options) (*Engine, error) {
	options.Dir = disk.Resolve(options.Dir)
	if !disk.IsDir(options.Dir) {
		return nil, record.CodeUsage.Errorf("%s is not a folder; check the path given to -C", options.Dir)
	}
	e := &Engine{options: options, git: git.NewClient(options.Procs, options.Env)}
	root := ""
	switch repo, head, openErr := e.git.OpenInherited(ctx, options.Dir); {
	case openErr == nil:
		// From here on paths are compared by name, so they must be spelt as git does.
		e.options.Dir = cmp.Or(repo.Here, options.Dir)
		e.site, root = newSite(ctx, repo, head), cmp.Or(repo.Root, options.Dir)
	case errors.Is(openErr, exec.ErrNotFound) && !insideCheckout(options.Dir), errors.Is(openErr, git.ErrNoRepository):
	default:
		// A repository that git cannot open is no reason to run in place.
		return nil, record.CodeInfra.Errorf("cannot read the repository: %v. devtask needs git 2.39 or newer, and a repository in which git status works", openErr)
	}
	var err error
	if e.overrides, err = config.NewOverrides(options.Flags, options.Env, e.options.Dir); err != nil {
		return nil, err
	}
	e.parent = e.findParent()
	if err = e.loadProject(ctx, root); err != nil {
		return nil, err
	}
	e.place()
	return e, nil
}

// loadProject reads the config, for which it searches upward as far as root.
func (e *Engine) loadProject(ctx context.Context, root string) error {
	search := config.Search{Dir: e.options.Dir, Root: root, File: e.options.ConfigFile, Env: e.options.Env}
	if e.parent != nil && search.File == "" {
		search.Dir, search.Root, search.File = e.parent.Project, e.parent.Checkout, e.parent.Config
	}
	var err error
	e.Project, err = config.Load(search)
	switch {
	case err == nil:
		e.respellProject(ctx)
		return nil
	case !e.options.Lenient:
		return err
	}
	e.blind, e.configErr = true, err
	search.SettingsOnly = true
	e.Project, _ = config.Load(search) // of broken settings, those that could be read
	e.Project.Warnings = []string{"going on without the config: " + text.FirstLine(err.Error())}
	return nil
}

// respellProject spells the folder of a config that was named as git does.
func (e *Engine) respellProject(ctx context.Context) {
	p := e.Project
	if e.options.ConfigFile == "" || e.site == nil || disk.Within(p.Dir, e.options.Dir) {
		return
	}
	repo, _, err := e.git.Open(ctx, p.Dir)
	if err == nil && repo.Here != "" {
		p.Dir, p.Path = repo.Here, filepath.Join(repo.Here, filepath.Base(p.Path))
	}
}

func newSite(ctx context.Context, repo git.Repo, head git.Commit) *site {
	ctx = context.WithoutCancel(ctx) // a save after Ctrl-C may be the first to ask
	return &site{repo: repo, head: head, folder: ".", config: stdsync.OnceValues(func() (git.Config, error) { return repo.Config(ctx) })}
}

func insideCheckout(dir string) bool {
	return disk.Exists(filepath.Join(dir, ".git")) || dir != filepath.Dir(dir) && insideCheckout(filepath.Dir(dir))
}

func (e *Engine) findParent() *parent {
	var p parent
	if json.Unmarshal([]byte(e.options.Env.Get(parentVariable)), &p) != nil || p.Root == "" {
		return nil
	}
	if e.site != nil && e.site.repo.Root != p.Root && disk.Same(e.site.repo.Root, p.Root) {
		folder, _ := filepath.Rel(p.Root, p.Dir)
		p.Root, p.Dir = e.site.repo.Root, filepath.Join(e.site.repo.Root, folder)
	}
	if !disk.Within(p.Root, e.options.Dir) {
		return nil
	}
	if e.site != nil && e.site.repo.Root != p.Root && disk.Within(p.Root, e.site.repo.Root) {
		return nil // another repository, which the task made
	}
	return &p
}

// place decides where stages run and where the history is.
func (e *Engine) place() {
	switch {
	case e.parent != nil:
		e.home = disk.Area(e.parent.Home)
	case e.site != nil:
		e.home = disk.Area(e.site.repo.Home())
	default:
		e.home = disk.Area(filepath.Join(e.stateDir(), "no-repository"))
	}
	if e.site != nil && e.site.repo.Root != "" {
		// A config outside the repository has no counterpart, so the root stands in.
		if rel, err := filepath.Rel(e.site.repo.Root, e.Project.Dir); err == nil && filepath.IsLocal(rel) {
			e.site.folder = rel
		}
	}
	e.store = history.At(e.home)
}

// Reopen looks at the repository and the config anew.
func (e *Engine) Reopen(ctx context.Context) (*Engine, error) { return Open(ctx, e.options) }

// Nested reports whether a stage made this call.
func (e *Engine) Nested() bool { return e.parent != nil }

// WithFrom is the engine with another base for every task.
func (e *Engine) WithFrom(from config.From) *Engine {
	other := *e
	other.overrides, other.options.Flags = e.overrides.WithFrom(from), map[string]string{}
	maps.Copy(other.options.Flags, e.options.Flags)
	other.options.Flags["from"] = string(from)
	return &other
}

// Settings are those in force for the call as a whole.
func (e *Engine) Settings() config.Settings { return e.SettingsOf(config.Task{}) }

// SettingsOf are those in force for one task.
func (e *Engine) SettingsOf(t config.Task) config.Settings { return e.Project.Settings(t, e.overrides) }

// Root is the top of the user's checkout, or else the project's folder.
func (e *Engine) Root() string {
	if e.site != nil && e.site.repo.Root != "" {
		return e.site.repo.Root
	}
	return e.Project.Dir
}

func (e *Engine) stateDir() string {
	dir, home := e.options.Env.Get("XDG_STATE_HOME"), e.options.Env.Get("HOME")
	switch {
	case filepath.IsAbs(dir):
		return filepath.Join(dir, "devtask")
	case filepath.IsAbs(home):
		return filepath.Join(home, ".local", "state", "devtask")
	default:
		return filepath.Join(os.TempDir(), fmt.Sprintf("devtask-%d", os.Getuid()))
	}
}

// worktreeRoot is the folder of a repository's slots.
func (e *Engine) worktreeRoot(s *site, settings config.Settings) string {
	return worktree.Root(cmp.Or(settings.WorktreeDir, e.stateDir()), s.repo)
}

// siteAt opens the other repository of a task with the key repo.
func (e *Engine) siteAt(ctx context.Context, path string) (*site, error) {
	if path == "" {
		if e.site == nil {
			return nil, record.CodeUsage.Errorf("this needs a git repository, and %s is in none", e.options.Dir)
		}
		return e.site, nil
	}
	repo, head, err := e.git.Open(ctx, path)
	if err != nil || head == "" || !disk.Same(path, cmp.Or(repo.Root, repo.GitDir)) {
		return nil, record.CodeSetupFailed.Errorf("repo %s is not the top of a git repository with a commit; clone it there, or mend the path", path)
	}
	return newSite(ctx, repo, head), nil
}

// source is a site as the package sync wants it.
func (s *site) source(mode config.Sync) (sync.Source, sync.Mode, error) {
	home, err := disk.MakeArea(s.repo.Home())
	if err != nil {
		return sync.Source{}, 0, err
	}
	gitConfig, err := s.config()
	modes := map[config.Sync]sync.Mode{config.SyncStrict: sync.Strict, config.SyncNone: sync.Offline}
	return sync.Source{Repo: s.repo, Head: s.head, Config: gitConfig, Home: home}, modes[mode], err
}

// digest is the hash of a value's JSON.
func digest[T any](value T) string {
	data, _ := json.Marshal(value)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Classify gives an error from any call of the engine its code.
func Classify(err error) *record.Problem { return classify(err, record.CodeInfra) }

func classify(err error, otherwise record.Code) *record.Problem {
	if problem, ok := errors.AsType[*record.Problem](err); ok {
		return problem
	}
	code := otherwise
	switch input, isInput := errors.AsType[*worktree.InputError](err); {
	case isInput:
		code = record.Code(input.Fault)
	case errors.As(err, new(*config.Error)):
		code = record.CodeConfig
	case errors.As(err, new(*sync.UnknownError)):
		code = record.CodeUsage
	case errors.Is(err, sync.ErrFetch):
		code = record.CodeFetchFailed
	}
	return code.Errorf("%v", err)
}
