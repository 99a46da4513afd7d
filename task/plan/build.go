package plan

import (
	"cmp"
	"context"
	"slices"

	"devtask/config"
	"devtask/config/expand"
	"devtask/internal/git"
	"devtask/task/project"
	"devtask/task/record"
)

// request is what a command asks for.
type request struct {
	// proj is the project of the task's config. One call may involve several.
	proj *project.Project
	kind record.Kind
	// id is empty unless refs have been made for the run already.
	id          record.ID
	task        config.Task
	settings    config.Settings
	phases      []Stages
	name        string
	interactive bool

	// start is described at Place.Start, and turn at Plan.Turn.
	start string
	turn  int
	// isAlone is set if nothing else in the call could want devtask's stdin at the same time.
	isAlone bool

	args, argv []string
	argsFrom   string
	defaults   map[string][]string
	params     []string
	only       []string
	artifacts  []string
	// fixed is the base, if that is known.
	fixed     *record.Base
	fixedTree git.Tree
	earlier   Earlier
	// followsLiveRun is set if the run that it follows has not ended.
	followsLiveRun bool
	// repeatsHotRun is set for the retry or the resume of a hot run.
	repeatsHotRun bool

	notices, warnings []string
}

// build checks a request, and makes its plan.
func build(ctx context.Context, r request) (Planned, error) {
	c, err := check(ctx, r)
	if err != nil {
		return Planned{}, err
	}
	return c.plan(r), nil
}

// checked is the outcome of checking a request. It does not depend on the commit, so --each reuses it.
type checked struct {
	place Place
	// repo is set for a run in a worktree.
	repo              *project.Repo
	inForce           config.Guards
	provided          Provided
	runner            *config.Runner
	notices, warnings []string
}

func check(ctx context.Context, r request) (checked, error) {
	proj := r.proj
	if err := cmp.Or(proj.ConfigErr, r.settings.Check()); err != nil {
		return checked{}, err
	}
	inForce := guardsInForce(proj, r.task, r.settings.Jail)
	stages := slices.Concat(r.phases...)
	if err := expand.CheckGuards(proj.Config.Project, r.task, stages, proj.Overrides, inForce); err != nil {
		return checked{}, err
	}
	c, err := choosePlace(ctx, r)
	if err != nil {
		return checked{}, err
	}
	if c.runner, err = runnerFor(r, c.place); err != nil {
		return checked{}, err
	}
	if err = checkHot(r, c.place); err != nil {
		return checked{}, err
	}
	c.inForce = inForce
	c.provided, err = providedFor(ctx, r, c)
	return c, err
}

func (c checked) plan(r request) Planned {
	p := Plan{
		Version:  version,
		ID:       r.id,
		Kind:     r.kind,
		Task:     r.task.Name,
		Desc:     r.task.Desc,
		Name:     r.name,
		Called:   addressesOf(r.task),
		Turn:     r.turn,
		IsAlone:  r.isAlone,
		Place:    c.place,
		Base:     BaseOf(r.settings),
		Provided: c.provided,
		Phases:   r.phases,
		Limits:   r.settings.Limits,
		Guards: Guards{
			Jail: r.settings.Jail, Allow: r.task.Allow, Scope: r.task.Scope, Only: r.only, Inputs: r.task.Inputs,
			ReadOnly: r.kind == record.KindVerify, InForce: c.inForce,
		},
		Outputs: Outputs{
			Dir: r.settings.OutputDir, Artifacts: r.artifacts, OwnExitCode: r.settings.ExitCode,
			Globs: r.task.Outputs, AreExtra: r.task.OutputsAreFound, Products: r.task.Products,
			Apply: r.settings.Apply,
			Patch: !r.settings.AutoCommit || r.proj.Watching, Branch: r.settings.Branch,
		},
		Earlier:  r.earlier,
		Notices:  slices.Concat(c.notices, r.notices),
		Warnings: slices.Concat(c.warnings, r.warnings),
	}
	if r.interactive {
		p.Phases = []Stages{r.phases[0].interactive()}
	}
	p.Base.Hot = p.Place.Isolated && r.isHot()
	if r.settings.TimeoutIsDefault && p.Repeatable() {
		p.Phases = []Stages{p.Phases[0].withoutDefaultTimeout(!p.Place.Isolated || p.Base.Hot)}
	}
	p.Earlier.Checked = r.checkedIn(c.place.Folder)
	p.Name = cmp.Or(p.Name, p.promptName(r))
	if p.ID == "" {
		p.ID = r.proj.Store.NewID()
	}
	p.Base.Fixed, p.Base.FixedTree = r.fixed, r.fixedTree
	p.Guards.InputsUndeclared = r.task.Repo != "" && r.task.Inputs == nil && p.Repeatable()
	if p.Place.Isolated {
		p.Base.Mirror = isMirror(r)
		p.Tree = Tree{
			Root: r.proj.WorktreeRoot(c.repo, r.settings), PoolSize: r.settings.PoolSize, Fresh: r.settings.Fresh,
			MirrorLimit: r.settings.MirrorLimit, Path: p.wantedPath(r), IsPrivate: p.isInteractive(),
		}
	}
	if p.Base.Mirror || r.proj.Watching {
		p.Tree.Dotenv = slices.Clone(r.task.Dotenv)
		for _, s := range p.Stages() {
			p.Tree.Dotenv = append(p.Tree.Dotenv, s.Dotenv...)
		}
	}
	switch {
	case r.task.Memo == nil || r.kind == record.KindResume || p.Base.Hot:
	case p.Provided.IsPiped:
		p.Notices = append(p.Notices, "This run has input on stdin, so it neither uses nor leaves a remembered pass. "+
			"If the task reads none, add </dev/null.")
	default:
		p.Memo = Memo{Remember: true, Recall: !r.settings.NoCache, Key: r.task.Memo.Key, Sources: r.task.Memo.Sources}
	}
	if c.runner != nil {
		p = p.forRunner(c.runner, r)
	}
	return Planned{Plan: p, Project: r.proj}
}

// isMirror reports whether a run on the user's work gets a mirror, or a clean tree.
func isMirror(r request) bool {
	switch {
	case r.settings.Runner != "":
		return false
	case r.fixed != nil:
		return r.fixed.Mirror
	}
	return r.settings.Mirror != config.Off && r.settings.From == config.FromWork
}

// addressesOf is nil for a task that its name finds again from any directory.
func addressesOf(t config.Task) []string {
	if addresses := t.Addresses(); !slices.Equal(addresses, []string{t.Name}) {
		return addresses
	}
	return nil
}

func requestFor(proj *project.Project, kind record.Kind, b config.Bound, settings config.Settings) request {
	return request{
		proj: proj, kind: kind, task: b.Task, settings: settings, phases: []Stages{b.Stages},
		params: b.Values, defaults: b.Defaults, notices: b.Notices,
		artifacts: slices.Concat(b.Task.Artifacts, settings.Artifacts),
		name:      settings.Name, interactive: settings.Interactive,
	}
}

func buildAll(ctx context.Context, proj *project.Project, requests []request) ([]Planned, error) {
	checks := make([]checked, len(requests))
	for i, r := range requests {
		var err error
		if checks[i], err = check(ctx, r); err != nil {
			return nil, err
		}
	}
	if len(requests) > 0 && requests[0].kind == record.KindEach {
		return onEachCommit(ctx, proj, requests, checks)
	}
	plans := make([]Planned, len(requests))
	for i, r := range requests {
		plans[i] = checks[i].plan(r)
		if len(plans) > 1 {
			plans[i].With = plans[0].ID
		}
	}
	return plans, nil
}
