package run

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"devtask/internal/crash"
	"devtask/internal/proc"
	"devtask/task/project"
	"devtask/task/record"
	"devtask/task/run/finish"
	"devtask/task/run/inputs"
	"devtask/task/run/runstate"
	"devtask/task/stage"
	"devtask/worktree"
)

// place is where a run's stages run.
type place struct {
	// caller is passed on to a nested devtask.
	caller project.Caller
	base   string
	// root is the directory that a stage's dir must stay inside, if any.
	root string
	// tree is nil in place.
	tree *worktree.Tree
	// temp makes a private directory for temporary files.
	temp func() (dir string, remove func(), err error)
}

func callerAt(in inputs.Inputs, root, dir string) project.Caller {
	p := in.Plan
	if p.Place.IsRemote { // a worker has only the tree's config
		p.Place.Project, p.Place.Checkout = dir, root
	}
	return project.Caller{
		Root: root, Dir: dir, Project: p.Place.Project, Config: p.Place.Config, Checkout: p.Place.Checkout,
		Home: string(in.Project.Home), Depth: 1, Guards: p.Guards.InForce,
	}
}

func placeIn(in inputs.Inputs, tree *worktree.Tree) place {
	return place{
		caller: callerAt(in, tree.Dir, filepath.Join(tree.Dir, in.Plan.Place.Folder)),
		base:   string(tree.Base),
		root:   tree.Dir,
		tree:   tree,
		temp: func() (string, func(), error) {
			dir, err := tree.Temp()
			return dir, func() {}, err // it is removed with the tree
		},
	}
}

func placeInCheckout(in inputs.Inputs) place {
	here := place{
		caller: callerAt(in, in.Plan.Place.Root, in.Plan.Place.Dir),
		base:   in.Project.Env.Get("DEVTASK_BASE"),
		temp:   in.Project.Home.Scratch,
	}
	if around := in.Project.Caller; around != nil {
		here.caller.Checkout = around.Checkout
		here.caller.Depth = around.Depth + 1
		here.caller.Jail = around.Jail
	} else if in.Project.Repo != nil {
		here.base = string(in.Project.Repo.Head)
	}
	return here
}

// host starts a run's commands.
type host struct {
	*stage.Host
	in      inputs.Inputs
	feed    *runstate.Feed
	place   place
	starter *starter
	// held are the functions that release the run's ports, slot number and temporary directory.
	held []func()
}

func (r run) newHost(lease *worktree.Lease, at place) *host {
	start := &starter{Inputs: r.Inputs, feed: r.feed, tree: at.tree}
	return &host{in: r.Inputs, feed: r.feed, place: at, starter: start, Host: &stage.Host{
		Run: r.Plan.ID, Procs: r.Project.Procs, Group: lease.Group,
		Streams: r.call.console.Streams, Borrow: r.call.console.Borrow,
		Keyboard: r.call.keyboard, Hurry: r.hurry, Panes: r.call.Panes,
		Interrupt: func() { r.interrupt(proc.Interrupt{Signal: syscall.SIGINT}) },
		Warn:      func(message string) { r.feed.Warn("%s", message) },
		Dir:       at.caller.Dir, Root: at.root, LogDir: filepath.Join(r.feed.Dir(), "logs"),
		Env: r.Env, Args: r.Plan.Provided.Args, Limits: r.Plan.Limits,
	}}
}

// processes describes what the stages may have left running.
func (h *host) processes(lease *worktree.Lease) finish.Processes {
	p := finish.Processes{Lease: lease, Grace: h.in.Plan.Limits.Grace, Hurry: h.Hurry, CloseLogs: h.Close}
	if tree := h.place.tree; tree != nil && tree.IsMirror && !tree.Jail {
		p.IsDaemon = func(pid int) bool { return h.Procs.IsDaemon(pid, lease.Root) }
	}
	return p
}

func (h *host) release() {
	for _, letGo := range h.held {
		letGo()
	}
}

// open prepares what the commands need: a directory for artifacts, the jail, ports and variables.
func (h *host) open(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	artifacts := runstate.ArtifactsIn(h.feed.Dir())
	if err := os.MkdirAll(artifacts, 0o777); err != nil {
		return err
	}
	caller := h.place.caller
	if h.in.Plan.Guards.Jail && !caller.Jail {
		temp, err := h.enterJail(artifacts)
		if err != nil {
			return err
		}
		// The jail cannot write to the real history.
		caller.Home = filepath.Join(temp, "devtask")
		caller.Jail = true
	}
	scope := h.in.Plan.Guards.Scope
	if len(h.in.Plan.Guards.Only) > 0 {
		scope = h.in.Plan.Guards.Only
	}
	h.Given = append(h.reservePorts(),
		"DEVTASK_RUN_ID="+string(h.in.Plan.ID),
		"DEVTASK_TASK="+h.in.Plan.Task,
		"DEVTASK_BASE="+h.place.base,
		"DEVTASK_BRANCH="+h.in.UserBranch(ctx),
		"DEVTASK_CHECKOUT="+caller.Checkout,
		"DEVTASK_WORKTREE="+caller.Root,
		"DEVTASK_ARTIFACTS="+artifacts,
		"DEVTASK_SCOPE="+strings.Join(scope, "\n"),
		caller.Variable(),
	)
	if h.in.Project.Caller == nil { // a nested run is a part of its caller's
		number, release, err := worktree.TakeNumber(h.in.Project.Home, h.place.tree)
		if err != nil {
			return err
		}
		h.held, h.Given = append(h.held, release), append(h.Given, "DEVTASK_SLOT="+strconv.Itoa(number))
	}
	return nil
}

func (h *host) reservePorts() proc.Env {
	ports, release, err := stage.ReservePorts()
	h.held = append(h.held, release)
	if err != nil {
		h.feed.Warn("DEVTASK_PORT is not set: %v.", err)
		return nil
	}
	var given proc.Env
	for i, suffix := range []string{"", "_2", "_3"} {
		given = append(given, fmt.Sprintf("DEVTASK_PORT%s=%d", suffix, ports[i]))
	}
	return given
}

// runPhases runs the stages. It calls between whenever none is running, and a problem from that halts the run.
func (h *host) runPhases(ctx context.Context, between func(passed []string) *record.Problem) error {
	var halt *record.Problem
	proceed := func(passed []string) bool {
		halt = between(passed)
		return halt == nil
	}
	report := func(state record.Stage) { h.report(record.StageChanged, state) }
	for i, stages := range h.in.Plan.Phases {
		graph := stage.Graph{
			Stages: stages, Done: h.carried(), Report: report, Adapt: h.starter.adaptStage, Between: proceed,
		}
		if !h.RunGraph(ctx, graph) {
			return runstate.Stopped{Halt: halt}
		}
		isLast := i+1 == len(h.in.Plan.Phases)
		if !isLast && !proceed(nil) {
			return runstate.Stopped{Halt: halt}
		}
	}
	crash.Panic("engine")
	return nil
}

// carried returns the stages that passed in an earlier run, and do not run in this one.
func (h *host) carried() map[string]bool {
	done := map[string]bool{}
	for _, s := range h.feed.State().Stages {
		done[s.Name] = s.CarriedFrom != ""
	}
	return done
}

func (h *host) report(kind record.EventType, state record.Stage) {
	h.feed.Emit(record.Event{Type: kind, Stage: &state})
	h.hintAtJail(state)
}
