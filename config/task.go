package config

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"devtask/config/discover"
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
	// OutputsAreFound is set when its Outputs are what that tool is known to build, and no choice of the user's.
	OutputsAreFound bool
	// Outputs are globs for the files that `apply --outputs` brings home.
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

	// stages is nil for a task with no command.
	stages   []Stage
	deps     []mention
	defaults Stage
	settings layer
	at       position
	// blankJail is where the key jail stands with no value.
	blankJail *position
	// namesBase and startsElsewhere say which keys the task itself has: from, and one of
	// dir, shell and repo.
	namesBase, startsElsewhere bool

	// folder is the path from the project's folder to the one whose task it is.
	folder string
	// isIncluded is set unless the main config has the task.
	isIncluded bool
	// address is set if Name only holds for this call.
	address string
	// tool is set for a found task, and entry if the config has settings for it.
	tool  *discover.Task
	entry *Task
	// members are set for the task of --serial.
	members []Task
}

var checkWords = []string{"test", "lint", "check", "vet", "typecheck"}

// isCheck reports whether one of the task's names has such a word, as test:unit does. The
// folder in a name such as ./test:seed does not count.
func (t Task) isCheck() bool {
	return slices.ContainsFunc(append([]string{t.Name}, t.Aliases...), func(name string) bool {
		if address, isAddress := ParseAddress(name); isAddress {
			name = address.Task
		}
		words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(checkWords, word) })
	})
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
	// Dir is relative to the config's folder.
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

	// task is the one that a task: stage names.
	task mention
	at   position
	// isCalled is set on the use of a task that the call itself names.
	isCalled bool
	dotenv   []string
	// via is the innermost task: stage that this one came through.
	via *inclusion
	// idle, in the first stage of a graph, are the uses of tasks that gave it no stage.
	idle []*inclusion
}

// Ready makes a stage a service, and says how to tell that it is up.
type Ready struct {
	HTTP string `json:"http,omitempty"`
	TCP  string `json:"tcp,omitempty"`
	Log  string `json:"log,omitempty"`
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

// IsEmpty is true without the key.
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

// Dotenv lists the files of variables that a dependency brings for its own stages.
func (s Stage) Dotenv() []string { return s.dotenv }

// Command is the stage's command as a person would type it.
func (s Stage) Command() string {
	if s.Argv != nil {
		return text.Quote(s.Argv...)
	}
	return s.Run
}

// Exec is the task that runs one command with no shell. It has what the top of the
// config declares for all.
func (p *Project) Exec(name string, argv []string) (Task, []Stage) {
	return p.Share(Task{Name: name, Desc: text.Quote(argv...)}), []Stage{p.Inherit(Stage{Name: name, Argv: argv})}
}
