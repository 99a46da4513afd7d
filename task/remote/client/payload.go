package client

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
	"devtask/internal/text"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/worktree"
)

// payload is what is sent to a worker for one run.
type payload struct {
	push remote.Push
	// files are the copied files and the pinned inputs. copied has the paths of the former.
	files  []remote.ArchiveItem
	copied []string
}

// payloadFor refuses a base that a runner could not check out as it is here.
func (r Run) payloadFor(ctx context.Context) (sent payload, err error) {
	repo := r.Repo
	gitConfig, err := repo.GitConfig()
	if err != nil {
		return sent, err
	}
	commits := r.Reservation.commits[r.Plan.Place.Repo]
	if !slices.Contains(commits, r.Base) {
		commits = []git.Commit{r.Base}
	}
	if err = r.Reservation.runners.checkPortable(repo, gitConfig, commits); err != nil {
		return sent, err
	}
	if sent.push, err = r.pushFor(ctx, gitConfig, commits); err != nil {
		return sent, err
	}
	if sent.copied, err = r.CopiedPaths(ctx, repo); err != nil {
		return sent, err
	}
	add := func(name, root, rel string) {
		file := disk.Resolve(filepath.Join(root, rel))
		sent.files = append(sent.files, remote.ArchiveItem{Name: name, Path: file})
	}
	for _, rel := range sent.copied {
		add(rel, repo.Root, rel)
	}
	for _, input := range r.Plan.Guards.Inputs {
		add(path.Join(r.Plan.Place.Folder, input.Path), r.Plan.Place.Project, input.Path)
	}
	return sent, nil
}

func (r Run) pushFor(ctx context.Context, gitConfig git.Config, commits []git.Commit) (remote.Push, error) {
	repo := r.Repo.Repo
	s := remote.Push{
		Repo:      repo,
		Commits:   slices.Clone(commits),
		Roots:     repo.Roots(),
		NoHistory: r.Plan.Runner.NoHistory,
	}
	shape := plan.Hash(s.Roots)
	// A partial clone would have to fetch all of its history first.
	s.NoHistory = s.NoHistory || gitConfig.IsPartialClone()
	if s.NoHistory {
		s.Roots, shape = slices.Clone(commits), "no history"
		if r.IsSnapshot { // the worker diffs a snapshot against its parent
			parent, _, err := repo.Resolve(ctx, string(r.Base)+"^")
			s.Roots = []git.Commit{parent}
			if err != nil {
				return s, err
			}
		}
	}
	if checkpoint := r.Plan.Earlier.Checkpoint; checkpoint != nil {
		s.Commits = append(s.Commits, checkpoint.Commit)
	}
	machine, rules := proc.ThisMachine(), r.CheckoutRules(r.Repo, gitConfig)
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
			Name: text.Slug(worktree.NameOf(repo)), // where earlier versions have left their runs
		},
		SampleCommit: r.Base, Config: sentConfig(gitConfig),
		Excludes:   read(rules.GlobalIgnores, filepath.Join(repo.Common, "info", "exclude")),
		Attributes: read(filepath.Join(repo.Common, "info", "attributes")),
	}
	return s, nil
}

// sentConfig returns a git config file with the user's identity and line ending settings.
func sentConfig(gitConfig git.Config) (file string) {
	for _, key := range []string{"user.name", "user.email", "core.autocrlf", "core.eol"} {
		if value, isSet := gitConfig[key]; isSet {
			section, name, _ := strings.Cut(key, ".")
			file += fmt.Sprintf("[%s]\n%s = %s\n", section, name, git.ConfigValue(value))
		}
	}
	return file
}

// startRequest rewrites the plan for the worker, which fills in its own paths.
func (r Run) startRequest(ctx context.Context, sent payload, hasPanes bool) (remote.Start, error) {
	p := r.Plan
	fixed := *r.Feed.State().Base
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
	// The client adds the results of earlier runs. The memo key covers the whole tree, since only that is known
	// to both sides.
	p.Earlier.Origin, p.Earlier.Carry, p.Earlier.Dir, p.Memo.Sources = nil, nil, "", nil
	p.Provided.Dependencies, p.Provided.Sent = nil, sent.copied
	// The only variables sent are those that a dotenv file names. The environment overrides their values.
	p.Provided.Dotenv = slices.Clone(p.Provided.Dotenv)
	for i, pair := range p.Provided.Dotenv {
		name, _, _ := strings.Cut(pair, "=")
		p.Provided.Dotenv[i] = name + "=" + r.Env.Get(name)
	}
	data, err := json.Marshal(p)
	if err == nil && !plan.IsText(data) {
		err = record.CodeUsage.Errorf("an argument, a variable or a path of this run is not UTF-8, " +
			"so it cannot be sent; --on local takes it")
	}
	return remote.Start{
		Place: sent.push.Place, Plan: data, HasPanes: hasPanes,
		Branch: r.UserBranch(ctx), Home: r.Project.Env.Get("HOME"),
	}, err
}
