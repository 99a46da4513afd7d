package plan

import (
	"context"
	"slices"
	"strings"

	"devtask/config"
	"devtask/config/dotenv"
	"devtask/internal/proc"
	"devtask/sync"
	"devtask/worktree/deps"
)

// Provided is what the stages are given, beside the code.
type Provided struct {
	Args []string `json:"args,omitempty"`
	// ArgsFrom is the directory in which they were typed, as a path from the project's.
	ArgsFrom string `json:"argsFrom,omitempty"`
	// Argv is the command of `devtask exec`.
	Argv   []string `json:"argv,omitempty"`
	Dotenv proc.Env `json:"dotenv,omitempty"`
	// StageDotenv has, by stage, the variables from the files of a dependency.
	StageDotenv map[string]proc.Env `json:"stageDotenv,omitempty"`
	// Params are the values of the call, as NAME=value. The stages have them already.
	Params []string `json:"params,omitempty"`
	// Defaults are the default values that nested tasks used, by task.
	Defaults map[string][]string `json:"defaults,omitempty"`
	// Stdin is set when the stages get devtask's own input. IsPiped says that it is a pipe or a
	// file. Any other, such as a terminal, only goes to a found task that has no memo.
	Stdin   bool `json:"stdin,omitempty"`
	IsPiped bool `json:"isPiped,omitempty"`
	// Interactive is set when the call asked for interactive stages. The stages already have the key.
	Interactive bool `json:"interactive,omitempty"`
	// Env and Shell are the config's, for the commands that devtask adds.
	Env       []string  `json:"env,omitempty"`
	Shell     []string  `json:"shell,omitempty"`
	Workspace Workspace `json:"workspace,omitzero"`
	// Sent are the paths that the workspace copies, which a runner cannot look for itself.
	Sent []string `json:"sent,omitempty"`
	// Dependencies are those that are left to devtask. Their directories start at the top of the tree.
	Dependencies []deps.Dependencies `json:"dependencies,omitempty"`
	// Withheld is set for the code of a pull request.
	Withheld *Withheld `json:"withheld,omitempty"`
}

// Withheld is what the config would give a run from the user's untracked files, which may hold secrets.
type Withheld struct {
	HasDotenv bool `json:"hasDotenv,omitempty"`
	// Globs are those of workspace.copy and workspace.share.
	Globs []string `json:"globs,omitempty"`
}

// withoutUserFiles moves what comes from the user's untracked files to Withheld.
func (p Provided) withoutUserFiles() Provided {
	p.Withheld = &Withheld{HasDotenv: len(p.Dotenv) > 0, Globs: slices.Concat(p.Workspace.Copy, p.Workspace.Share)}
	for _, variables := range p.StageDotenv {
		p.Withheld.HasDotenv = p.Withheld.HasDotenv || len(variables) > 0
	}
	p.Dotenv, p.StageDotenv, p.Workspace.Copy, p.Workspace.Share = nil, nil, nil, nil
	return p
}

// isOnPullRequest reports whether a run's code is that of a pull request, or builds on it.
func isOnPullRequest(ctx context.Context, r request, c checked) (bool, error) {
	switch {
	case !c.place.Isolated:
		return r.proj.Caller != nil && r.proj.Caller.IsOnPullRequest, nil
	case r.fixed != nil:
		return r.fixed.PullRequest, nil
	case !sync.MayBePullRequest(string(r.settings.From)):
		return false, nil
	}
	source, err := c.repo.Source()
	return err == nil && source.PullRequest(ctx, string(r.settings.From)) != "", err
}

// Command is a stage that devtask adds by itself, with the config's variables. One
// for a tool of devtask's choosing runs in the usual shell.
func (p Provided) Command(s config.Stage) config.Stage {
	s.Env = p.Env
	if s.Tool == "" {
		s.Shell = p.Shell
	}
	return s
}

func providedFor(ctx context.Context, r request, c checked) (Provided, error) {
	proj := r.proj
	variables, err := dotenv.Read(r.task.Dotenv, proj.Env)
	if err != nil {
		return Provided{}, err
	}
	byStage, err := stageDotenv(r, c.runner)
	if err != nil {
		return Provided{}, err
	}
	common := proj.Config.Inherit(config.Stage{})
	provided := Provided{
		Args: r.args, ArgsFrom: r.argsFrom, Argv: r.argv, Params: r.params, Defaults: r.defaults,
		Dotenv: variables, StageDotenv: byStage, Env: common.Env, Shell: common.Shell,
		IsPiped: r.isAlone && proj.Input != nil, Interactive: r.interactive,
	}
	provided.Stdin = provided.IsPiped || r.isAlone && r.task.Found && r.task.Memo == nil
	// The workspace describes the config's own repository, so a task in another gets none.
	if r.task.Repo == "" {
		provided.Workspace = Workspace(proj.Config.Workspace)
	}
	if isForeign, err := isOnPullRequest(ctx, r, c); err != nil {
		return Provided{}, err
	} else if isForeign {
		provided = provided.withoutUserFiles()
	}
	// A mirror has the dependencies that the checkout has.
	if c.place.Isolated && !isMirror(r) {
		provided.Dependencies = dependenciesOf(c.repo, provided.Workspace)
	}
	return provided, nil
}

// stageDotenv reads the dotenv files that dependencies have for their own stages.
func stageDotenv(r request, runner *config.Runner) (map[string]proc.Env, error) {
	var byStage map[string]proc.Env
	byFiles := map[string]proc.Env{}
	for _, s := range slices.Concat(r.phases...) {
		if len(s.Dotenv) == 0 {
			continue
		}
		files := strings.Join(s.Dotenv, "\x00")
		if _, isRead := byFiles[files]; !isRead {
			read, err := dotenv.Read(s.Dotenv, r.proj.Env)
			if err != nil {
				return nil, err
			}
			byFiles[files] = overriddenBy(r.proj.Env, read, runner)
		}
		if byStage == nil {
			byStage = map[string]proc.Env{}
		}
		byStage[s.Name] = byFiles[files]
	}
	return byStage, nil
}

// overriddenBy leaves out the variables of a dotenv file that env sets too. A runner does not
// get env, so for one they stay, with the values of env.
func overriddenBy(env, dotenv proc.Env, runner *config.Runner) (kept proc.Env) {
	for _, pair := range dotenv {
		name, _, _ := strings.Cut(pair, "=")
		if value, isSet := env.Lookup(name); !isSet {
			kept = append(kept, pair)
		} else if runner != nil {
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}

// Workspace is what a worktree needs beyond the tracked files.
type Workspace config.Workspace
