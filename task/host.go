package task

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/jail"
	"devtask/internal/proc"
	"devtask/task/record"
	"devtask/task/stage"
)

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
	return j.dotenv.With(inherited.Without("DEVTASK_EACH", "DEVTASK_WATCH", "DEVTASK_CONFIG", "DEVTASK_DIRECTORY", "OLDPWD")...)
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
	next.Guards = r.guards()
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
