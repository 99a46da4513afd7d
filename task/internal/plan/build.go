package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/task/internal/site"
	"devtask/task/record"
)

// Planned is a plan, with the site and the settings that it was made under.
type Planned struct {
	Plan
	Site     *site.Site
	Settings config.Settings
}

// request is what a command asks for.
type request struct {
	// site is set where one call has requests at several.
	site *site.Site
	kind record.Kind
	// id is empty unless refs have been made for the run already.
	id       record.ID
	task     config.Task
	settings config.Settings
	phases   []Stages
	once     config.Once

	// start and stdin are for a found task: see Place.Start and Provided.Stdin.
	start string
	stdin bool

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
func build(ctx context.Context, s *site.Site, r request) (Planned, error) {
	c, err := check(ctx, s, r)
	if err != nil {
		return Planned{}, err
	}
	return c.plan(r), nil
}

// checked is what checking a request has found out. It holds for any commit.
type checked struct {
	site     *site.Site
	inForce  config.Guards
	placing  placing
	provided Provided
	runner   *config.Runner
}

func check(ctx context.Context, s *site.Site, r request) (checked, error) {
	if err := cmp.Or(s.ConfigErr, r.settings.Check()); err != nil {
		return checked{}, err
	}
	inForce := guardsInForce(s, r.task, r.settings.Jail)
	if err := s.Project.CheckGuards(r.task, slices.Concat(r.phases...), s.Overrides, inForce); err != nil {
		return checked{}, err
	}
	where, err := choosePlace(ctx, s, r)
	if err != nil {
		return checked{}, err
	}
	runner, err := runnerFor(s, r, where.place)
	if err != nil {
		return checked{}, err
	}
	dotenv, err := config.ReadDotenv(r.task.Dotenv, s.Env)
	if err != nil {
		return checked{}, err
	}
	common := s.Project.Inherit(config.Stage{})
	provided := Provided{Args: r.args, Argv: r.argv, Dotenv: dotenv, Env: common.Env, Shell: common.Shell}
	provided.ArgsFrom, provided.Interactive = r.argsFrom, r.once.Interactive
	provided.Stdin, provided.Params, provided.Defaults = r.stdin, r.params, r.defaults
	if provided.StageDotenv, err = stageDotenv(r.phases, s.Env, runner != nil); err != nil {
		return checked{}, err
	}
	// The workspace describes the config's own repository, so a task in another gets none.
	if r.task.Repo == "" {
		provided.Workspace = Workspace(s.Project.Workspace)
	}
	// A mirror has the dependencies that the checkout has.
	if where.place.Isolated && !isMirror(r) {
		provided.Dependencies = dependenciesOf(where.repo, provided.Workspace)
	}
	return checked{site: s, inForce: inForce, placing: where, provided: provided, runner: runner}, nil
}

func (c checked) plan(r request) Planned {
	p := Plan{
		Version:  version,
		ID:       r.id,
		Kind:     r.kind,
		Task:     r.task.Name,
		Desc:     r.task.Desc,
		Name:     r.once.Name,
		Called:   addressesOf(r.task),
		Place:    c.placing.place,
		Base:     BaseOf(r.settings),
		Provided: c.provided,
		Phases:   r.phases,
		Limits:   limitsOf(r.settings),
		Guards: Guards{
			Jail: r.settings.Jail, Allow: r.task.Allow, Scope: r.task.Scope, Only: r.only, Inputs: r.task.Inputs,
			ReadOnly: r.kind == record.KindVerify, InForce: c.inForce,
		},
		Outputs: Outputs{
			Dir: r.settings.OutputDir, Artifacts: r.artifacts, OwnExitCode: r.settings.ExitCode,
			Globs: r.task.Outputs, Products: r.task.Products, Apply: r.settings.Apply,
			Patch: !r.settings.AutoCommit || c.site.Watching, Branch: r.settings.Branch,
		},
		Earlier:  r.earlier,
		Notices:  slices.Concat(c.placing.notices, r.notices),
		Warnings: slices.Concat(c.placing.warnings, r.warnings),
	}
	if r.once.Interactive {
		p.Phases = []Stages{r.phases[0].interactive()}
	}
	if p.ID == "" {
		p.ID = c.site.Store.NewID()
	}
	p.Base.Fixed, p.Base.FixedTree = r.fixed, r.fixedTree
	p.Guards.InputsUndeclared = r.task.Repo != "" && r.task.Inputs == nil && p.Repeatable()
	if p.Place.Isolated {
		p.Base.Mirror = isMirror(r)
		p.Tree = treeOf(r.settings, c.site.WorktreeRoot(c.placing.repo, r.settings))
	}
	if r.task.Memo != nil && r.kind != record.KindResume {
		p.Memo = Memo{Remember: true, Recall: !r.settings.NoCache, Key: r.task.Memo.Key, Sources: r.task.Memo.Sources}
	}
	if r.kind == record.KindVerify {
		p.Verification = r.verification(c.provided)
	}
	return Planned{Plan: onto(c.runner, p, c.site, r), Site: c.site, Settings: r.settings}
}

func limitsOf(s config.Settings) Limits {
	return Limits{Timeout: s.Timeout, TimeoutForced: s.TimeoutForced, Grace: s.Grace, Jobs: s.Jobs}
}

func treeOf(s config.Settings, root string) Tree {
	return Tree{Root: root, PoolSize: s.PoolSize, Fresh: s.Fresh, MirrorLimit: s.MirrorLimit}
}

func artifactsOf(t config.Task, s config.Settings) []string {
	return slices.Concat(t.Artifacts, s.Artifacts)
}

// isMirror reports whether a run on the user's work gets a mirror, or a clean tree.
func isMirror(r request) bool {
	wanted := r.settings.Mirror == config.On || r.settings.Mirror == config.Open && r.task.Found
	if r.settings.Runner != "" {
		return false
	} else if r.fixed != nil {
		return r.fixed.Mirror
	}
	return wanted && r.settings.From == config.FromWork
}

// addressesOf is nil for a task that its name finds again from any folder.
func addressesOf(t config.Task) []string {
	if addresses := t.Addresses(); !slices.Equal(addresses, []string{t.Name}) {
		return addresses
	}
	return nil
}

// stageDotenv reads the files that dependencies bring for their own stages. It leaves out
// what the environment overrules, or for a runner, which lacks that, takes its value.
func stageDotenv(phases []Stages, env proc.Env, isForRunner bool) (map[string]proc.Env, error) {
	var byStage map[string]proc.Env
	byFiles := map[string]proc.Env{}
	for _, s := range slices.Concat(phases...) {
		if len(s.Dotenv()) == 0 {
			continue
		}
		files := strings.Join(s.Dotenv(), "\x00")
		if _, isRead := byFiles[files]; !isRead {
			read, err := config.ReadDotenv(s.Dotenv(), env)
			if err != nil {
				return nil, err
			}
			byFiles[files] = nil
			for _, pair := range read {
				name, _, _ := strings.Cut(pair, "=")
				if value, isSet := env.Lookup(name); !isSet {
					byFiles[files] = append(byFiles[files], pair)
				} else if isForRunner {
					byFiles[files] = append(byFiles[files], name+"="+value)
				}
			}
		}
		if byStage == nil {
			byStage = map[string]proc.Env{}
		}
		byStage[s.Name] = byFiles[files]
	}
	return byStage, nil
}
