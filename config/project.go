// Package config holds the values that describe what the user asked for: Project, Task, Stage and
// Settings. The packages below it make them, and check everything before a run starts:
//
//   - catalog loads a project, and finds a task by name. Start at catalog.Load.
//   - file turns one devtask.yaml into values, and discover reads other tools' files.
//   - settings has the table of flags, variables and keys.
//   - expand turns a task into the graph of stages that runs.
//   - dotenv reads .env files, and shell finds what a command reads.
package config

import (
	"slices"

	"devtask/internal/text"
)

// FileName is the config's name.
const FileName = "devtask.yaml"

// ShortFileName is the other name that the config may have.
const ShortFileName = "devtask.yml"

// Project is the tasks of a directory and what they share.
type Project struct {
	// Path is the config file, or empty if there is none.
	Path string
	// Dir is the config's directory. Stages run at the same place in a worktree.
	Dir string
	// StartDir is where the search for the config began. A call's addresses are relative to it.
	StartDir  string
	Tasks     []Task
	Workspace Workspace
	Policy    Policy
	// Warnings are about other tools' files that could not be read.
	Warnings []string
	// Shared is what the top of the config declares for every task, including its settings.
	Shared Task
	// UserSettings are those of the user's own file, by key.
	UserSettings  map[string]string
	RunnersByName map[string]Runner
}

// Share gives a task what the top of the config declares for all.
func (p *Project) Share(t Task) Task { return t.Sharing(p.Shared) }

// Sharing gives a task the artifacts, dotenv files and writable paths that its file declares for all.
func (t Task) Sharing(shared Task) Task {
	t.Artifacts = Join(shared.Artifacts, t.Artifacts)
	t.Dotenv = Join(shared.Dotenv, t.Dotenv)
	t.Allow = Join(shared.Allow, t.Allow)
	return t
}

// Join concatenates two lists. It does not copy shared if own is empty, which is the usual case.
func Join(shared, own []string) []string {
	if len(own) == 0 && len(shared) > 0 {
		return slices.Clip(shared)
	}
	return slices.Concat(shared, own)
}

// Inherit gives a stage the variables and the shell at the top of the config.
func (p *Project) Inherit(s Stage) Stage { return Inherit(p.Shared.Defaults, s) }

// HowToStart is the advice for a directory without tasks.
const HowToStart = "No tasks were found here: no devtask.yaml, Makefile, justfile, Taskfile, package.json, " +
	`go.mod, Cargo.toml, pyproject.toml or other build file has any.
  devtask init          writes a devtask.yaml to start from
  devtask exec -- CMD   runs one command in a worktree, with no config`

// Names lists the tasks' names.
func (p *Project) Names() []string {
	names := make([]string, len(p.Tasks))
	for i, t := range p.Tasks {
		names[i] = t.Name
	}
	return names
}

// Exec is the task that runs one command with no shell. It has what the top of the
// config declares for all.
func (p *Project) Exec(name string, argv []string) (Task, []Stage) {
	return p.Share(Task{Name: name, Desc: text.Quote(argv...)}), []Stage{p.Inherit(Stage{Name: name, Argv: argv})}
}

// Workspace says what a worktree needs beyond the tracked files.
type Workspace struct {
	Copy, Cache []string
	Setup       []Setup
	// Exclude are globs for the ignored paths that stay out of a mirror.
	Exclude []string `json:",omitempty"`
	// Share are globs for the ignored paths that a worktree gets as links to the checkout's.
	Share []string `json:",omitempty"`
}

// IsEmpty reports whether the config declares nothing under workspace.
func (w Workspace) IsEmpty() bool {
	return len(w.Copy)+len(w.Cache)+len(w.Setup)+len(w.Exclude)+len(w.Share) == 0
}

// Setup is a command that prepares a worktree.
type Setup struct {
	Stage      Stage
	Key, Cache []string
}

// Policy says which checks a change must pass.
type Policy struct {
	Rules    []Rule
	Fallback map[Kind]Check
}

// Rule holds the checks for the paths that it matches.
type Rule struct {
	Paths  []string
	Checks map[Kind]Check
}

// Check is the stages of one check; it has none if it is waived.
type Check struct {
	Stages []Stage
	Waived bool
}
