package config

import (
	"cmp"
	"fmt"
	"path"
	"time"

	"devtask/internal/text"
)

// Kind says what a stage checks, and so the category of its failure.
type Kind string

// The kinds of stage.
const (
	KindCompile Kind = "compile"
	KindTest    Kind = "test"
	KindStartup Kind = "startup"
)

// Kinds lists the kinds in the order in which they are verified.
func Kinds() []Kind { return []Kind{KindCompile, KindTest, KindStartup} }

// Stage is one command. Its JSON form is its definition: a run is only resumed,
// remembered or promoted while that stays the same.
type Stage struct {
	Name string `json:"name"`
	// Run is a shell command; Argv is a program to run with no shell.
	Run   string   `json:"run,omitempty"`
	Argv  []string `json:"argv,omitempty"`
	Shell []string `json:"shell,omitempty"`
	// Args replace the arguments of the call.
	Args []string `json:"args,omitempty"`
	Kind Kind     `json:"kind,omitempty"`
	// Timeout is nil when the stage sets none of its own, and zero for no limit.
	Timeout *time.Duration `json:"-"`
	// Env holds NAME=value pairs.
	Env []string `json:"env,omitempty"`
	// Dir is relative to the config's directory.
	Dir         string   `json:"dir,omitempty"`
	Needs       []string `json:"needs,omitempty"`
	Finally     bool     `json:"finally,omitempty"`
	Interactive bool     `json:"interactive,omitempty"`
	Ready       *Ready   `json:"ready,omitempty"`
	// Tool is a program that must be installed.
	Tool string `json:"tool,omitempty"`
	// Dependency is set for a stage that comes from deps, and so gets no arguments.
	Dependency bool `json:"dependency,omitempty"`
	// Turn counts the tasks before its own, in a run of several. It is no part of the definition.
	Turn int `json:"turn,omitempty"`
	// Borrowed is set for a stage of another task, whose "$@" means that task's
	// own arguments and not a check's paths. A check clears it where the stage
	// would do nothing without them.
	Borrowed bool `json:"-"`

	// Task is the task that a task: stage names. Expansion replaces such a stage.
	Task Ref      `json:"-"`
	At   Position `json:"-"`
	// Dotenv lists the files of variables that a dependency has for its own stages.
	Dotenv []string `json:"-"`
	// Via is the innermost use of a task that this stage came through.
	Via *Use `json:"-"`
	// EmptyUses, set in the first stage of a graph, are the uses of tasks that added no stage to it.
	EmptyUses []*Use `json:"-"`
}

// Ready makes a stage a service, and says how to tell that it is up.
type Ready struct {
	HTTP string `json:"http,omitempty"`
	TCP  string `json:"tcp,omitempty"`
	Log  string `json:"log,omitempty"`
}

// Command is the stage's command as a person would type it.
func (s Stage) Command() string {
	if s.Argv != nil {
		return text.Quote(s.Argv...)
	}
	return s.Run
}

// Inherit fills in the keys that inner lacks with those of outer.
func Inherit(outer, inner Stage) Stage {
	inner.Env = Join(outer.Env, inner.Env)
	inner.Via = cmp.Or(inner.Via, outer.Via)
	inner.Kind = cmp.Or(inner.Kind, outer.Kind)
	inner.Timeout = cmp.Or(inner.Timeout, outer.Timeout)
	inner.Interactive = inner.Interactive || outer.Interactive && inner.Ready == nil
	inner.Finally = inner.Finally || outer.Finally
	inner.Dependency = inner.Dependency || outer.Dependency
	if inner.Dotenv == nil {
		inner.Dotenv = outer.Dotenv
	}
	inner.Dir = path.Join(outer.Dir, inner.Dir)
	if inner.Dir == "." {
		inner.Dir = ""
	}
	if inner.Shell == nil && inner.Tool == "" {
		inner.Shell = outer.Shell
	}
	return inner
}

// Use is a task: stage or an entry of deps, which put the stages of Task in a graph.
type Use struct {
	Task         *Task
	IsDependency bool
	At           Position
	// Outer is the use that this one came through.
	Outer *Use
	// InCheck is set below a check of the verify section.
	InCheck bool
}

// NameSet maps each name that is taken to the last numeric suffix tried for it.
type NameSet map[string]int

// Claim takes the wanted name, or else that name with the first free number.
func (taken NameSet) Claim(wanted string) string {
	name := wanted
	for taken[name] > 0 {
		taken[wanted]++
		name = fmt.Sprintf("%s-%d", wanted, taken[wanted])
	}
	taken[name] = 1
	return name
}
