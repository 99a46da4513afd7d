package run

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/worktree"
)

// environment is what every command of a plan inherits.
func environment(p plan.Plan, proj *project.Project) proc.Env {
	inherited := proj.Env
	if p.Place.Isolated {
		inherited = git.Scrub(inherited)
	}
	// These say how to call devtask this once, and would be wrong for a nested call.
	inherited = inherited.Without("DEVTASK_EACH", "DEVTASK_WATCH", "DEVTASK_CONFIG", "DEVTASK_DIRECTORY", "OLDPWD")
	return p.Provided.Dotenv.With(inherited...)
}

// place is where a run's stages run.
type place struct {
	// caller is what they pass on to a devtask that they call.
	caller project.Caller
	base   string
	// bound is the folder that a stage's dir must stay inside, if any.
	bound string
	// tree is nil in place.
	tree *worktree.Tree
	// temp makes a private folder for temporary files.
	temp func() (dir string, remove func(), err error)
}

func (r run) callerAt(root, dir string) project.Caller {
	p := r.plan
	if p.Place.IsRemote { // the only config there is that of the tree
		p.Place.Project, p.Place.Checkout = dir, root
	}
	return project.Caller{
		Root: root, Dir: dir, Project: p.Place.Project, Config: p.Place.Config, Checkout: p.Place.Checkout,
		Home: string(r.proj.Home), Depth: 1, Guards: p.Guards.InForce,
	}
}

func (r run) placeIn(tree *worktree.Tree) place {
	return place{
		caller: r.callerAt(tree.Dir, filepath.Join(tree.Dir, r.plan.Place.Folder)),
		base:   string(tree.Base),
		bound:  tree.Dir,
		tree:   tree,
		temp: func() (string, func(), error) {
			dir, err := tree.Temp()
			return dir, func() {}, err // it goes with the tree
		},
	}
}

func (r run) placeInCheckout() place {
	here := place{
		caller: r.callerAt(r.plan.Place.Root, r.plan.Place.Dir),
		base:   r.proj.Env.Get("DEVTASK_BASE"),
		temp:   r.proj.Home.Scratch,
	}
	if around := r.proj.Caller; around != nil {
		here.caller.Checkout = around.Checkout
		here.caller.Depth = around.Depth + 1
		here.caller.Jail = around.Jail
	} else if r.proj.Repo != nil {
		here.base = string(r.proj.Repo.Head)
	}
	return here
}

// host starts a run's commands.
type host struct {
	*stage.Host
	place place
	// held are let go when the run is over.
	held []func()
}

func (r run) newHost(lease *worktree.Lease, at place) *host {
	return &host{place: at, Host: &stage.Host{
		Run: r.plan.ID, Procs: r.proj.Procs, Group: lease.Group,
		Streams: r.call.console.Streams, Borrow: r.call.console.Borrow,
		Keyboard: r.call.keyboard, Hurry: r.hurry, Panes: r.call.Panes,
		Interrupt: func() { r.interrupt(proc.Interrupt{Signal: syscall.SIGINT}) },
		Warn:      func(message string) { r.feed.warn("%s", message) },
		Dir:       at.caller.Dir, Root: at.bound, LogDir: filepath.Join(r.feed.folder(), "logs"),
		Env: r.env, Args: r.plan.Provided.Args, Limits: r.plan.Limits,
	}}
}

func (h *host) release() {
	for _, letGo := range h.held {
		letGo()
	}
}

// open gets the host what its commands are given: a folder for artifacts, the jail,
// ports and variables.
func (r run) open(ctx context.Context, h *host) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	artifacts := artifactsIn(r.feed.folder())
	if err := os.MkdirAll(artifacts, 0o777); err != nil {
		return err
	}
	caller := h.place.caller
	if r.plan.Guards.Jail && !caller.Jail {
		temp, err := r.enterJail(h, artifacts)
		if err != nil {
			return err
		}
		// The real history is out of reach from in there.
		caller.Home = filepath.Join(temp, "devtask")
		caller.Jail = true
	}
	scope := r.plan.Guards.Scope
	if len(r.plan.Guards.Only) > 0 {
		scope = r.plan.Guards.Only
	}
	h.Given = append(r.reservePorts(h),
		"DEVTASK_RUN_ID="+string(r.plan.ID),
		"DEVTASK_TASK="+r.plan.Task,
		"DEVTASK_BASE="+h.place.base,
		"DEVTASK_BRANCH="+r.usersBranch(ctx),
		"DEVTASK_CHECKOUT="+caller.Checkout,
		"DEVTASK_WORKTREE="+caller.Root,
		"DEVTASK_ARTIFACTS="+artifacts,
		"DEVTASK_SCOPE="+strings.Join(scope, "\n"),
		caller.Variable(),
	)
	if r.proj.Caller == nil { // a nested run is a part of its caller's
		number, release, err := worktree.TakeNumber(r.proj.Home, h.place.tree)
		if err != nil {
			return err
		}
		h.held, h.Given = append(h.held, release), append(h.Given, "DEVTASK_SLOT="+strconv.Itoa(number))
	}
	starts := &starter{run: r, tree: h.place.tree}
	h.Adapt = starts.adapt
	if tree := h.place.tree; tree != nil {
		h.Failed = func(failed record.Stage) { r.explainFailure(ctx, tree, failed) }
	}
	return nil
}

// usersBranch is empty when the user is on none.
func (r run) usersBranch(ctx context.Context) string {
	switch {
	case r.proj.Caller != nil || r.plan.Place.IsRemote:
		return r.proj.Env.Get("DEVTASK_BRANCH")
	case r.proj.Repo == nil:
		return ""
	default:
		return r.proj.Repo.BranchName(ctx)
	}
}

func (r run) reservePorts(h *host) proc.Env {
	ports, release, err := stage.ReservePorts()
	h.held = append(h.held, release)
	if err != nil {
		r.feed.warn("DEVTASK_PORT is not set: %v.", err)
		return nil
	}
	var given proc.Env
	for i, suffix := range []string{"", "_2", "_3"} {
		given = append(given, fmt.Sprintf("DEVTASK_PORT%s=%d", suffix, ports[i]))
	}
	return given
}
