package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree"
)

// load is all that goes to a runner for one run.
type load struct {
	base   base
	supply remote.Supply
	// parcels are the files that the config names, and copied the paths of those that are no inputs.
	parcels []remote.Parcel
	copied  []string
}

// loadFor refuses a base that a runner could not check out as it is here.
func (r run) loadFor(ctx context.Context, b base) (l load, err error) {
	repo := b.repo
	gitConfig, err := repo.GitConfig()
	if err != nil {
		return l, err
	}
	commits := r.seat.commits[r.plan.Place.Repo]
	if !slices.Contains(commits, b.commit) {
		commits = []git.Commit{b.commit}
	}
	refusal := once(r.call, r.call.portable, repo.GitDir+plan.Hash(commits), func(ctx context.Context) error {
		return plan.CheckPortable(ctx, repo.Repo, gitConfig, commits)
	})
	<-refusal.done
	if refusal.value != nil {
		return l, refusal.value
	}
	if l.supply, err = r.supplyOf(ctx, b, gitConfig, commits); err != nil {
		return l, err
	}
	if l.copied, err = r.copied(ctx, repo); err != nil {
		return l, err
	}
	for _, rel := range l.copied {
		l.parcels = append(l.parcels, remote.Parcel{Name: rel, Path: disk.Resolve(filepath.Join(repo.Root, rel))})
	}
	for _, input := range r.plan.Guards.Inputs {
		from := disk.Resolve(filepath.Join(r.plan.Place.Project, input.Path))
		l.parcels = append(l.parcels, remote.Parcel{Name: path.Join(r.plan.Place.Folder, input.Path), Path: from})
	}
	l.base = b
	return l, nil
}

func (r run) supplyOf(ctx context.Context, b base, gitConfig git.Config, commits []git.Commit) (remote.Supply, error) {
	repo := b.repo.Repo
	s := remote.Supply{
		Repo:      repo,
		Commits:   slices.Clone(commits),
		Roots:     repo.Roots(),
		NoHistory: r.plan.Runner.NoHistory,
	}
	shape := plan.Hash(s.Roots)
	// A partial clone would have to fetch all of its history first.
	s.NoHistory = s.NoHistory || gitConfig.IsPartialClone()
	if s.NoHistory {
		s.Roots, shape = slices.Clone(commits), "no history"
		if b.snapshot { // which is told from the commit below it
			parent, _, err := repo.Resolve(ctx, string(b.commit)+"^")
			s.Roots = []git.Commit{parent}
			if err != nil {
				return s, err
			}
		}
	}
	if checkpoint := r.plan.Earlier.Checkpoint; checkpoint != nil {
		s.Commits = append(s.Commits, checkpoint.Commit)
	}
	machine, rules := proc.ThisMachine(), r.checkoutRules(b.repo, gitConfig)
	read := func(files ...string) (all string) {
		for _, file := range files {
			content, _ := os.ReadFile(file) // most are not there
			all += string(content) + "\n"
		}
		return all
	}
	s.Open = remote.Open{
		Place: remote.Place{
			Key:  plan.Hash([]string{cmp.Or(machine.ID, machine.Host), repo.Common, shape})[:12],
			Name: worktree.NameOf(repo),
		},
		Like: b.commit, Config: sentConfig(gitConfig),
		Excludes:   read(rules.GlobalIgnores, filepath.Join(repo.Common, "info", "exclude")),
		Attributes: read(filepath.Join(repo.Common, "info", "attributes")),
	}
	return s, nil
}

// sentConfig has whose commits a task makes, and which line ends it sees.
func sentConfig(gitConfig git.Config) (file string) {
	for _, key := range []string{"user.name", "user.email", "core.autocrlf", "core.eol"} {
		if value, isSet := gitConfig[key]; isSet {
			section, name, _ := strings.Cut(key, ".")
			file += fmt.Sprintf("[%s]\n%s = %s\n", section, name, git.ConfigValue(value))
		}
	}
	return file
}

// startOrder has the plan as the far end is to run it. That fills in the paths.
func (r run) startOrder(ctx context.Context, l load, hasPanes bool) (remote.Start, error) {
	p := r.plan
	fixed := *r.feed.state().Base
	p.Runner, p.Notices, p.Warnings = nil, nil, nil
	p.Place = plan.Place{
		Isolated: true,
		IsRemote: true,
		Folder:   p.Place.Folder,
		Found:    p.Place.Found,
		Start:    p.Place.Start,
	}
	p.Base = plan.Base{From: p.Base.From, Fixed: &fixed, FixedTree: p.Base.FixedTree}
	p.Tree.Root, p.Outputs.Dir, p.Outputs.Apply, p.Outputs.Patch = "", "", false, true
	// The earlier results are joined on here, and only a whole tree is known at both ends.
	p.Earlier.Origin, p.Earlier.Dir, p.Memo.Sources = nil, "", nil
	p.Provided.Dependencies, p.Provided.Sent = nil, l.copied
	// Of the environment only those variables go that a dotenv file names, since they outrank it.
	p.Provided.Dotenv = slices.Clone(p.Provided.Dotenv)
	for i, pair := range p.Provided.Dotenv {
		name, _, _ := strings.Cut(pair, "=")
		p.Provided.Dotenv[i] = name + "=" + r.env.Get(name)
	}
	data, err := json.Marshal(p)
	if err == nil && !plan.IsText(data) {
		err = record.CodeUsage.Errorf("an argument, a variable or a path of this run is not UTF-8, " +
			"so it cannot be sent; --on local takes it")
	}
	return remote.Start{
		Place: l.supply.Place, Plan: data, Branch: r.usersBranch(ctx), Home: r.proj.Env.Get("HOME"), HasPanes: hasPanes,
	}, err
}
