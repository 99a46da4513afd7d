package run

import (
	"cmp"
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

// host starts a run's commands.
type host struct {
	*stage.Host
	in   inputs.Inputs
	feed *runstate.Feed
	// tree is nil for a run in place.
	tree    *worktree.Tree
	starter *starter
	// held are the functions that release the run's ports, slot number and temporary directory.
	held []func()
}

func (r *run) newHost(tree *worktree.Tree) *host {
	dir, root := r.Plan.Place.Dir, ""
	if tree != nil {
		dir, root = filepath.Join(tree.Dir, r.Plan.Place.Folder), tree.Dir
	}
	start := &starter{Inputs: r.Inputs, feed: r.feed, tree: tree}
	return &host{in: r.Inputs, feed: r.feed, tree: tree, starter: start, Host: &stage.Host{
		Run: r.Plan.ID, Procs: r.Project.Procs, Group: r.lease.Group,
		Streams: r.call.console.Streams, Borrow: r.call.console.Borrow,
		Keyboard: r.call.keyboard, Hurry: r.hurry, Panes: r.call.Panes,
		Interrupt: func() { r.interrupt(proc.Interrupt{Signal: syscall.SIGINT}) },
		Warn:      func(message string) { r.feed.Warn("%s", message) },
		Dir:       dir, Root: root, LogDir: filepath.Join(r.feed.Dir(), "logs"),
		Env: r.Env, Args: r.Plan.Provided.Args, Limits: r.Plan.Limits,
	}}
}

// processes describes what the stages may have left running.
func (h *host) processes(lease *worktree.Lease) finish.Processes {
	p := finish.Processes{Lease: lease, Grace: h.in.Plan.Limits.Grace, Hurry: h.Hurry, CloseLogs: h.Close}
	if tree := h.tree; tree != nil && tree.IsMirror && !tree.Jail {
		p.IsDaemon = func(pid int) bool { return h.Procs.IsDaemon(pid, lease.Root) }
	}
	return p
}

func (h *host) release() {
	for _, release := range h.held {
		release()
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
	caller, base := h.callerAndBase()
	if h.in.Plan.Guards.Jail && !caller.Jail {
		temp, err := h.enterJail(caller.Root, artifacts)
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
		"DEVTASK_BASE="+base,
		"DEVTASK_BRANCH="+h.in.UserBranch(ctx),
		"DEVTASK_CHECKOUT="+caller.Checkout,
		"DEVTASK_WORKTREE="+caller.Root,
		"DEVTASK_ARTIFACTS="+artifacts,
		"DEVTASK_SCOPE="+strings.Join(scope, "\n"),
		caller.Variable(),
	)
	if h.in.Project.Caller == nil { // a nested run is a part of its caller's
		number, release, err := worktree.TakeNumber(h.in.Project.Home, h.tree)
		if err != nil {
			return err
		}
		h.held, h.Given = append(h.held, release), append(h.Given, "DEVTASK_SLOT="+strconv.Itoa(number))
	}
	return nil
}

// callerAndBase returns what a nested devtask is told about this run, and the value of DEVTASK_BASE.
func (h *host) callerAndBase() (project.Caller, string) {
	place, proj := h.in.Plan.Place, h.in.Project
	caller := project.Caller{
		Root: cmp.Or(h.Root, place.Root), Dir: h.Dir, Project: place.Project, Config: place.Config,
		Checkout: place.Checkout, Home: string(proj.Home), Depth: 1, Guards: h.in.Plan.Guards.InForce,
		IsOnPullRequest: h.in.Plan.Provided.Withheld != nil,
	}
	if place.IsRemote { // a worker has only the tree's config
		caller.Project, caller.Checkout = caller.Dir, caller.Root
	}
	switch outer := proj.Caller; {
	case h.tree != nil:
		return caller, string(h.tree.Base)
	case outer != nil:
		caller.Checkout, caller.Depth, caller.Jail = outer.Checkout, outer.Depth+1, outer.Jail
	case proj.Repo != nil:
		return caller, string(proj.Repo.Head)
	}
	return caller, proj.Env.Get("DEVTASK_BASE")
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
