package plan

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"devtask/config"
	"devtask/config/shell"
	"devtask/internal/git"
	"devtask/internal/text"
	"devtask/task/project"
	"devtask/task/record"
)

// runnerFor returns nil for a run on this machine. A run that asks for a runner never falls back to this machine.
func runnerFor(r request, where Place) (*config.Runner, error) {
	proj := r.proj
	// A stage's own call runs where that stage does.
	isNested := proj.Caller != nil && r.task.Repo == ""
	if isNested && r.settings.Runner != "" && proj.Flags["on"] != "" {
		return nil, record.CodeUsage.Errorf("a call from a stage runs where that stage does, so it cannot take --on. " +
			"Give the outer task the runner")
	}
	if r.settings.Runner == "" || isNested {
		return nil, nil //nolint:nilnil // this machine
	}
	runner, err := proj.Config.Runner(r.settings.Runner)
	switch {
	case err != nil:
		return nil, err
	case !where.Isolated:
		return nil, record.CodeUsage.Errorf("runner %s needs a commit to check out, and this run is in place. "+
			"To run it here: --on local", runner.Name)
	case proj.Overrides.Mirror() == config.On:
		return nil, record.CodeUsage.Errorf("a runner gets a clean worktree, so --mirror does not go with it; " +
			"use --from work, or --on local")
	}
	// The flag overrides the runner's own count, as it does any key.
	if proj.Flags["jobs"] != "" {
		runner.Jobs = 0
	}
	runner.Jobs = cmp.Or(runner.Jobs, proj.Settings().Jobs)
	return &runner, nil
}

// forRunner is the plan with what differs on another machine.
func (p Plan) forRunner(runner *config.Runner, r request) Plan {
	p.Runner = runner
	if p.Limits.Jobs == runtime.NumCPU() && r.proj.Flags["jobs"] == "" {
		p.Limits.Jobs = 0 // the runner uses its own CPU count
	}
	if fixed := p.Base.Fixed; fixed != nil && fixed.Mirror {
		p.Base.Fixed = new(*fixed)
		p.Base.Fixed.Mirror = false
	}
	if r.settings.Mirror == config.On {
		p.Notices = append(p.Notices, "A runner gets no mirror, so this run lacks your ignored files.")
	}
	return p
}

// CheckPortable refuses commits that a runner could not check out as they are here.
func CheckPortable(ctx context.Context, repo git.Repo, gitConfig git.Config, commits []git.Commit) error {
	const instead = "so nothing was started. Run it here, with --on local"
	filters, withModules, err := repo.FiltersAndSubmodules(ctx, commits)
	if err != nil {
		return err
	}
	for _, name := range filters {
		if name == "lfs" {
			return record.CodeRefused.Errorf("the base has files in Git LFS, which a runner does not get, " + instead)
		}
		key := "filter." + name
		if gitConfig[key+".smudge"]+gitConfig[key+".clean"]+gitConfig[key+".process"] != "" {
			return record.CodeRefused.Errorf(
				"the base has files under your git filter %s, which a runner does not have, "+instead, text.Safe(name))
		}
	}
	for _, commit := range slices.Compact(withModules) {
		entries, listErr := repo.ListTree(ctx, commit.Tree())
		if i := slices.IndexFunc(entries, func(e git.IndexEntry) bool { return e.Mode == git.ModeGitlink }); i >= 0 {
			return record.CodeRefused.Errorf(
				"the base has the submodule %s, which a runner does not get, "+instead, text.Safe(entries[i].Path))
		} else if listErr != nil {
			return listErr
		}
	}
	return nil
}

// CheckVariables refuses a run on a runner if one of its commands reads a variable that has a value here,
// is not sent, and is not among those that have one there.
func (p Plan) CheckVariables(proj *project.Project, there []string) error {
	// A runner's shell sets these itself.
	there = slices.Concat(there, strings.Fields(
		"HOME PATH PWD OLDPWD SHLVL _ IFS HOSTNAME HOSTTYPE MACHTYPE OSTYPE UID EUID PPID RANDOM SECONDS LINENO"))
	stages := p.Stages()
	for _, setup := range p.Setups() {
		stages = append(stages, setup.Stage)
	}
	for _, key := range p.Memo.Key {
		stages = append(stages, p.Provided.Command(config.Stage{Run: key}))
	}
	var missing []string
	for _, stage := range stages {
		sent := slices.Concat(p.Provided.Dotenv, p.Provided.StageDotenv[stage.Name], stage.Env)
		for _, name := range shell.Variables(stage) {
			_, isSent := sent.Lookup(name)
			isGivenAnew := proj.Caller != nil && strings.HasPrefix(name, "DEVTASK_")
			if proj.Env.Get(name) != "" && !isSent && !isGivenAnew && !slices.Contains(there, name) {
				missing = append(missing, name)
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	return record.CodeRefused.Errorf("%s reads %s, which is set here and not on runner %s, so nothing was run. "+
		"To send your value, list a dotenv file that has the line %s=; to choose one, set it in env. "+
		"Or use --on local",
		text.Safe(p.Task), text.List(slices.Compact(missing)), p.Runner.Name, missing[0])
}
