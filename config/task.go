package config

import (
	"cmp"
	"slices"
	"strings"

	"devtask/config/discover"
)

// Task is something to run, from devtask.yaml or from another tool's file.
type Task struct {
	Name, Desc string
	// Source is the file that defines the task.
	Source    string
	Aliases   []string
	Artifacts []string
	Scope     []string
	// Found is set for a task of another tool.
	Found bool
	// OutputsAreFound is set when Outputs are what that tool is known to build, and not declared by the user.
	OutputsAreFound bool
	// Outputs are globs for the files that `apply --outputs` copies to the checkout.
	Outputs []string
	// Products are globs for new files that are output, even where git does not ignore them.
	Products []string
	// Memo is nil unless passes are remembered.
	Memo *Memo
	// Repo is the absolute path of another repository to run in.
	Repo string
	// Inputs is nil when the key is absent, and empty for `inputs: []`.
	Inputs []Input
	// Allow lists the absolute paths that stay writable in the jail.
	Allow []string
	// Dotenv lists absolute paths of files with variables.
	Dotenv []string
	Params []Param

	// Body is the task's stages as written; the package expand gives those that run. It is nil
	// for a task with no command.
	Body []Stage
	Deps []Ref
	// Defaults holds the keys that the task's stages inherit.
	Defaults Stage
	// Settings are the task's own, by key.
	Settings map[string]string
	At       Position
	// BlankJail is the position of a jail key that has no value.
	BlankJail *Position
	// HasFrom and HasDirShellOrRepo say which keys the task itself has, as opposed to its file.
	HasFrom, HasDirShellOrRepo bool

	// Subdir is the path from the project's directory to the task's, or empty.
	Subdir string
	// IsIncluded is set unless the main config declares the task.
	IsIncluded bool
	// Tool is set for a found task, and Entry if the config has settings for it.
	Tool  *discover.Task
	Entry *Task
	// Members are set for a task that runs several others in order, as --serial does.
	Members []Task

	// address is set if Name only holds for this call.
	address string
}

// Memo says what a remembered pass depends on.
type Memo struct {
	// Key are commands whose output must be the same.
	Key []string
	// Sources, if set, are globs for the only files of the tree that must be the same.
	Sources []string
}

// Input is a file that is copied into the worktree and pinned by its hash. Both
// fields are as written: a run checks them, and gives each fault its own code.
type Input struct{ Path, SHA256 string }

// Guards are what confines a task. They hold for a run as a whole, so a task that
// runs as part of another depends on that run's guards.
type Guards struct {
	Jail   bool     `json:",omitempty"`
	Allow  []string `json:",omitempty"`
	Scope  []string `json:",omitempty"`
	Repo   string   `json:",omitempty"`
	Inputs []Input  `json:",omitempty"`
}

// Address names the task as the main config would. Catalog.TaskAt finds it again.
func (t Task) Address() string { return cmp.Or(t.address, t.Name) }

// Named is the task under the name that one call has for it.
func (t Task) Named(name string) Task {
	t.address, t.Name = t.Address(), name
	return t
}

// Addresses returns the Address of each member of a serial task, or else that of the task itself.
func (t Task) Addresses() []string {
	if t.Members == nil {
		return []string{t.Address()}
	}
	addresses := make([]string, len(t.Members))
	for i, member := range t.Members {
		addresses[i] = member.Address()
	}
	return addresses
}

// Ref is a task's name as a file writes it, with the values that it gives the task.
type Ref struct {
	Name string
	// Params holds NAME=value pairs.
	Params    []string
	Namespace Namespace
	At        Position
}

// Namespace resolves the task names that one file uses.
type Namespace interface {
	Resolve(Ref) (Task, error)
	// Match returns one Ref for each directory that a glob such as ./apps/*:test matches, and any
	// other Ref as it is.
	Match(Ref) ([]Ref, error)
}

// Address names the task of another directory, as in ./apps/web:test. Dir may be a glob.
type Address struct{ Dir, Task string }

// ParseAddress reads a name that starts with a path from "." or "..".
func ParseAddress(name string) (_ Address, isAddress bool) {
	dir, task, _ := strings.Cut(name, ":")
	first, _, _ := strings.Cut(dir, "/")
	return Address{Dir: dir, Task: task}, task != "" && (first == "." || first == "..")
}

func (a Address) String() string { return a.Dir + ":" + a.Task }

// Bound is a task with what a call gave it.
type Bound struct {
	// Task also has the artifacts and the outputs of its dependencies.
	Task   Task
	Stages []Stage
	// Params are the task's own and those of the tasks that it runs.
	Params []Param
	// Values are the variables that it took, and its own defaults, as NAME=value.
	Values []string
	// Defaults are the default values that the tasks which it runs used, by task address.
	Defaults map[string][]string
	Notices  []string
	// TakesAny is set when a tool gets all variables of the call, whatever their names.
	TakesAny bool
}

// Takes reports whether the task has a use for a variable.
func (b Bound) Takes(name string) bool {
	return b.TakesAny || slices.Contains(ParamNames(b.Params), name)
}
