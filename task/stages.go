package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"devtask/config"
	"devtask/internal/crash"
	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/jail"
	"devtask/internal/proc"
	"devtask/preserve"
	"devtask/task/record"
	"devtask/task/stage"
)

// errStopped means that the stages' own records, or a halt, say why a run ended.
var errStopped = errors.New("a stage did not pass")

func (r *run) runStages(ctx context.Context) error {
	if err := r.openHost(); err != nil {
		return err
	}
	for _, setup := range r.setups {
		if err := r.runSetup(ctx, setup); err != nil {
			return err
		}
	}
	for i, stages := range r.phases {
		graph := stage.Graph{Stages: stages, Done: r.carried(), Report: r.reporter(record.StageChanged)}
		if r.tree != nil {
			graph.Between = func(passed []string) bool { return r.betweenStages(ctx, passed) }
		}
		if !r.host.RunGraph(ctx, graph) || i+1 < len(r.phases) && !r.betweenStages(ctx, nil) {
			return errStopped
		}
	}
	crash.Panic("engine")
	return nil
}

func (r *run) runSetup(ctx context.Context, setup config.Setup) error {
	s := setup.Stage
	described := stage.Describe(s, r.Settings, nil)
	globs := config.Rooted(r.site.folder, setup.Key)
	key, err := r.tree.SetupKey(described.Definition, globs)
	if err != nil {
		return classify(err, record.CodeSetupFailed)
	}
	if len(setup.Key) > 0 && r.tree.SetupIsCurrent(s.Name, key) {
		described.Status, described.Reason = record.Skipped, "its key files have not changed"
		r.reporter(record.SetupChanged)(described)
		return nil
	}
	s.Args = []string{} // the call's arguments are for the task
	if !r.host.RunGraph(ctx, stage.Graph{Stages: []config.Stage{s}, Report: r.reporter(record.SetupChanged)}) {
		return errStopped
	}
	if len(setup.Key) > 0 {
		r.tree.SetupPassed(s.Name, key, globs)
	}
	return nil
}

func (r *run) reporter(kind record.EventType) func(record.Stage) {
	return func(state record.Stage) {
		if kind == record.SetupChanged && state.Status == record.Fail {
			state.Category = record.CategorySetup
		}
		r.emit(record.Event{Type: kind, Stage: &state})
		if r.Settings.Jail && state.Status == record.Fail &&
			regexp.MustCompile(`(?i)permission denied|EACCES|cross-device link`).MatchString(state.Stdout+state.Stderr) {
			r.notice("The jail may have refused a write by %s. If it needs that path, add it to the task: jail: {allow: [PATH]}", state.Name)
		}
	}
}

// betweenStages halts a run that has already overstepped, and otherwise takes a
// checkpoint. One that cannot be taken only makes a resume go further back.
func (r *run) betweenStages(ctx context.Context, passed []string) (proceed bool) {
	gitConfig, _ := r.site.config()
	now, err := preserve.Look(ctx, r.site.repo, gitConfig, &r.tree.Checkout)
	if err != nil {
		return true
	}
	if r.outcome.halt = r.overstep(ctx, now.Work); r.outcome.halt != nil {
		return false
	}
	if r.Record.Repeatable() {
		if commit, index, kept := now.Keep(ctx, r.ref("checkpoint-"+strconv.Itoa(len(passed)))); kept {
			builds := config.Rooted(r.site.folder, r.workspace().Cache) // a setup's caches come back by themselves
			r.emit(record.Event{Type: record.CheckpointTaken, Checkpoint: &record.Checkpoint{
				Commit: commit, Head: now.Head, Index: index, Passed: passed,
				Cached: slices.ContainsFunc(now.Caches(), func(cache string) bool { return config.Matches(builds, cache) }),
			}})
		}
	}
	return true
}

// places are where a run's stages run: the worktree, or what stands in for it.
func (r *run) places() (root, dir string) {
	if r.tree != nil {
		return r.tree.Dir, filepath.Join(r.tree.Dir, r.Record.Call.Folder)
	}
	return r.engine.inPlace()
}

func (e *Engine) inPlace() (root, dir string) {
	switch {
	case e.parent != nil && e.options.ConfigFile == "":
		return e.parent.Root, e.parent.Dir
	case disk.Within(e.Root(), e.Project.Dir):
		return e.Root(), e.Project.Dir
	default:
		return e.Root(), e.Root()
	}
}

// baseEnv is a stage's environment without what is particular to one run.
func (j Job) baseEnv() proc.Env {
	inherited := j.engine.options.Env
	if j.Record.Isolated {
		inherited = git.Scrub(inherited)
	}
	// These say how to call devtask this once, and would be wrong for a nested call.
	return j.dotenv.With(inherited.Without("DEVTASK_EACH", "DEVTASK_WATCH", "OLDPWD")...)
}

func (r *run) openHost() error {
	ports, release, err := stage.ReservePorts()
	if err != nil {
		r.warn("DEVTASK_PORT is not set: %v.", err)
	}
	r.released = append(r.released, release)
	now, e := r.state(), r.engine
	root, dir := r.places()
	artifacts := filepath.Join(now.Dir, "artifacts")
	if err = os.MkdirAll(artifacts, 0o777); err != nil {
		return err
	}
	r.host = &stage.Host{
		Run: r.id, Procs: e.options.Procs, Family: r.lease.Family, Console: r.console, Keyboard: r.keyboard, Hurry: r.control.hurry,
		Interrupt: func() { r.interrupt(proc.Interrupt{Signal: syscall.SIGINT}) }, Warn: func(message string) { r.warn("%s", message) },
		Dir: dir, LogDir: filepath.Join(now.Dir, "logs"), Env: r.baseEnv(), Args: now.Call.Args, Settings: r.Settings,
	}
	next := parent{Root: root, Dir: dir, Project: e.Project.Dir, Config: e.Project.Path, Checkout: e.Root(), Home: string(e.home), Depth: 1}
	base := e.options.Env.Get("DEVTASK_BASE")
	switch {
	case r.tree != nil:
		r.host.Root, base = root, string(now.Base.Commit)
	case e.parent != nil:
		next.Checkout, next.Depth, next.Jailed = e.parent.Checkout, e.parent.Depth+1, e.parent.Jailed
	case r.site != nil:
		base = string(r.site.head)
	}
	if r.Settings.Jail && !next.Jailed {
		if err = r.enterJail(root, artifacts, &next); err != nil {
			return err
		}
	}
	scope := now.Call.Scope
	if len(now.Call.Only) > 0 {
		scope = now.Call.Only
	}
	passedOn, _ := json.Marshal(next)
	r.host.Given = proc.Env{
		"DEVTASK_RUN_ID=" + string(r.id), "DEVTASK_TASK=" + now.Task, "DEVTASK_BASE=" + base, "DEVTASK_CHECKOUT=" + next.Checkout,
		"DEVTASK_WORKTREE=" + root, "DEVTASK_ARTIFACTS=" + artifacts, "DEVTASK_SCOPE=" + strings.Join(scope, "\n"), parentVariable + "=" + string(passedOn),
	}
	for i, suffix := range []string{"", "_2", "_3"} {
		if ports[i] != 0 {
			r.host.Given = append(r.host.Given, fmt.Sprintf("DEVTASK_PORT%s=%d", suffix, ports[i]))
		}
	}
	return nil
}

// enterJail confines the host's commands. Tools get caches of their own in the
// private temporary folder, unless the usual ones are allowed.
func (r *run) enterJail(root, artifacts string, next *parent) error {
	temp, err := r.privateTemp()
	if err != nil {
		return err
	}
	writable := []string{root, artifacts, temp}
	for _, path := range r.task.Allow {
		if _, statErr := os.Stat(path); statErr != nil {
			r.warn("The jail's allow names %s, which does not exist; create it first.", path)
			continue
		}
		writable = append(writable, path)
	}
	if r.host.Jail, err = jail.Prefix(writable); err != nil {
		return record.CodeJailUnavailable.Errorf("the task asks for the jail, so it was not run: %v", err)
	}
	env := r.host.Env
	cache := cmp.Or(env.Get("XDG_CACHE_HOME"), filepath.Join(env.Get("HOME"), ".cache"))
	private := []string{"TMPDIR=" + temp, "TMP=" + temp, "TEMP=" + temp}
	for name, usual := range map[string]string{
		"XDG_CACHE_HOME": cache, "GOCACHE": filepath.Join(cache, "go-build"), "npm_config_cache": filepath.Join(env.Get("HOME"), ".npm"),
	} {
		dir := cmp.Or(env.Get(name), usual)
		if !slices.ContainsFunc(writable, func(allowed string) bool { return disk.Within(allowed, dir) }) {
			dir = filepath.Join(temp, strings.ToLower(name))
		}
		private = append(private, name+"="+dir)
	}
	r.host.Env = env.With(private...)
	// The real history is out of a jailed task's reach.
	next.Home, next.Jailed = filepath.Join(temp, "devtask"), true
	return nil
}

func (r *run) privateTemp() (string, error) {
	if r.tree != nil {
		return r.tree.Temp()
	}
	dir, remove, err := r.engine.home.Scratch()
	r.released = append(r.released, remove)
	return dir, err
}
