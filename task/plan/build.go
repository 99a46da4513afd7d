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

// Planned is a plan, with the project that it was made for.
type Planned struct {
	Plan
	Project *project.Project
}

// Width is how many runs of its call may be live while it is, itself included.
func (p Planned) Width() int {
	switch {
	case p.IsAlone:
		return 1
	case p.Runner != nil:
		return p.Runner.Jobs
	default:
		return p.Project.Settings().Jobs
	}
}

// request is what a command asks for.
type request struct {
	// proj is that of the task's config. One call may have requests at several.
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
	// verification binds the checks to what they will be given.
	verification func(Provided) *record.Verification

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

// checked is what checking a request has found out. It holds for any commit.
type checked struct {
	inForce  config.Guards
	placing  placing
	provided Provided
	runner   *config.Runner
}

func check(ctx context.Context, r request) (checked, error) {
	proj := r.proj
	if err := cmp.Or(proj.ConfigErr, r.settings.Check()); err != nil {
		return checked{}, err
	}
	inForce := guardsInForce(proj, r.task, r.settings.Jail)
	if err := expand.CheckGuards(proj.Config.Project, r.task, slices.Concat(r.phases...), proj.Overrides, inForce); err != nil {
		return checked{}, err
	}
	where, err := choosePlace(ctx, r)
	if err != nil {
		return checked{}, err
	}
	runner, err := runnerFor(r, where.place)
	if err != nil {
		return checked{}, err
	}
	provided, err := providedFor(r, where, runner)
	if err != nil {
		return checked{}, err
	}
	return checked{inForce: inForce, placing: where, provided: provided, runner: runner}, nil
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
		Place:    c.placing.place,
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
		Notices:  slices.Concat(c.placing.notices, r.notices),
		Warnings: slices.Concat(c.placing.warnings, r.warnings),
	}
	if r.interactive {
		p.Phases = []Stages{r.phases[0].interactive()}
	}
	if r.settings.TimeoutIsDefault && p.Repeatable() {
		p.Phases = []Stages{p.Phases[0].withoutDefaultTimeout(!p.Place.Isolated)}
	}
	if p.ID == "" {
		p.ID = r.proj.Store.NewID()
	}
	p.Base.Fixed, p.Base.FixedTree = r.fixed, r.fixedTree
	p.Guards.InputsUndeclared = r.task.Repo != "" && r.task.Inputs == nil && p.Repeatable()
	if p.Place.Isolated {
		p.Base.Mirror = isMirror(r)
		p.Tree = treeOf(r.settings, r.proj.WorktreeRoot(c.placing.repo, r.settings))
	}
	if p.Base.Mirror || r.proj.Watching {
		p.Tree.Dotenv = slices.Clone(r.task.Dotenv)
		for _, s := range p.Stages() {
			p.Tree.Dotenv = append(p.Tree.Dotenv, s.Dotenv...)
		}
	}
	switch {
	case r.task.Memo == nil || r.kind == record.KindResume:
	case p.Provided.IsPiped:
		p.Notices = append(p.Notices, "This run has input on stdin, so it neither uses nor leaves a remembered pass. "+
			"If the task reads none, add </dev/null.")
	default:
		p.Memo = Memo{Remember: true, Recall: !r.settings.NoCache, Key: r.task.Memo.Key, Sources: r.task.Memo.Sources}
	}
	if r.kind == record.KindVerify {
		p.Verification = r.verification(c.provided)
	}
	if c.runner != nil {
		p = p.forRunner(c.runner, r)
	}
	return Planned{Plan: p, Project: r.proj}
}

func treeOf(s config.Settings, root string) Tree {
	return Tree{Root: root, PoolSize: s.PoolSize, Fresh: s.Fresh, MirrorLimit: s.MirrorLimit}
}

func artifactsOf(t config.Task, s config.Settings) []string {
	return slices.Concat(t.Artifacts, s.Artifacts)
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

// addressesOf is nil for a task that its name finds again from any folder.
func addressesOf(t config.Task) []string {
	if addresses := t.Addresses(); !slices.Equal(addresses, []string{t.Name}) {
		return addresses
	}
	return nil
}
