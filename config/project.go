package config

import (
	"slices"
)

// FileName is the config's name; devtask.yml is read too.
const FileName = "devtask.yaml"

const shortFileName = "devtask.yml"

// Project is the tasks of a folder and what they share.
type Project struct {
	// Path is the config file, or empty if there is none.
	Path string
	// Dir is the folder in whose counterpart the stages run.
	Dir       string
	Tasks     []Task
	Workspace Workspace
	Policy    Policy
	// Warnings are about other tools' files that could not be read.
	Warnings []string

	// user and top are the settings of the user's file and of the top of the config,
	// and fromFiles what the two make of the defaults.
	user, top layer
	fromFiles *Settings
	// shared is what the top of the config declares for every task.
	shared  Task
	aliases []alias
	runners map[string]Runner
	// byName gives the index in Tasks of each name and alias.
	byName map[string]int
	// nearer is the same for the found tasks of other folders, which only a call can mean.
	nearer map[string]int

	search Search
	// main is the space of the main config. Own is that of another folder, in its own project.
	main, own *space
	// around are the spaces in which a call's name is looked for, from the nearest.
	around []*space
	others *otherFolders
}

type alias struct {
	name, task string
	space      *space
	at         position
}

// Share gives a task what the top of the config declares for all.
func (p *Project) Share(t Task) Task { return t.sharing(p.shared) }

func (t Task) sharing(shared Task) Task {
	t.Artifacts = joined(shared.Artifacts, t.Artifacts)
	t.Dotenv = joined(shared.Dotenv, t.Dotenv)
	t.Allow = joined(shared.Allow, t.Allow)
	return t
}

// joined is both lists. It copies nothing for the many that add nothing of their own.
func joined(shared, own []string) []string {
	if len(own) == 0 && len(shared) > 0 {
		return slices.Clip(shared)
	}
	return slices.Concat(shared, own)
}

// Inherit gives a stage the variables and the shell at the top of the config.
func (p *Project) Inherit(s Stage) Stage { return inherit(p.shared.defaults, s) }

// HowToStart is for a folder without tasks.
const HowToStart = noFileHasTasks + "go.mod, Cargo.toml, pyproject.toml or other build file" + firstSteps

const noFileHasTasks = "No tasks were found here: no devtask.yaml, Makefile, justfile, Taskfile, package.json, "

const firstSteps = ` has any.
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
