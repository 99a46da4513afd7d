// Package remote runs devtask on another machine. It has the protocol and the connections. Its two ends are
// the packages client and worker.
//
// An engine (ssh, Slurm, a container tool or kubectl) starts a shell on the runner, and everything passes
// over that shell's stdin and stdout. The client sends a bootstrap script, which starts the worker and first
// installs it if needed. The two then speak yamux, which provides the heartbeat and flow control. The worker
// sends Hello on the first channel. The client opens each other channel with a Request: to push commits, to
// start a run, or to collect one whose connection was lost.
package remote

import (
	"encoding/json"
	"syscall"

	"devtask/internal/git"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/task/stage"
)

// Version is the protocol version, which must be the same at both ends. The JSON keys of the types in this
// file are part of it.
const Version = 1

// Hello describes the worker.
type Hello struct {
	Git, Platform, Host string
	// Node is what Slurm calls the machine.
	Node string `json:",omitempty"`
	// Variables are the names of the worker's environment variables that are not empty.
	Variables []string `json:",omitempty"`
	// Problem says why the worker cannot run anything, and Fix what to do.
	Problem string `json:",omitempty"`
	Fix     string `json:"Mend,omitempty"`
}

// Place names a repository on the worker. Key identifies the client's repository, and Name is its directory's name.
type Place struct{ Key, Name string }

// Request is a message from the client. One of its fields is set.
type Request struct {
	// These open a channel.
	Open    *Open    `json:",omitempty"`
	Start   *Start   `json:",omitempty"`
	Collect *Collect `json:",omitempty"`

	// Objects answers an Inventory, and is followed by a pack.
	Objects *Objects `json:",omitempty"`

	// Signal interrupts the run, and Hurry ends its grace periods.
	Signal syscall.Signal `json:",omitempty"`
	Hurry  bool           `json:",omitempty"`
	Answer *Answer        `json:",omitempty"`
	// Keys and Input have a payload. Input with an empty one is the end of stdin.
	Keys  *Keys `json:",omitempty"`
	Input bool  `json:",omitempty"`
	// LiveDiff asks for the files as they are now.
	LiveDiff bool `json:"Glance,omitempty"`
	// Received says that the result is checked and stored, so that the worker may drop it.
	Received bool `json:",omitempty"`
}

// Open creates the worker's repository if needed, and gives it the user's git settings.
type Open struct {
	Place
	// SampleCommit is any commit id. Its length tells the object format.
	SampleCommit git.Commit `json:"Like"`
	// Config, Excludes and Attributes are files in git's own formats.
	Config, Excludes, Attributes string
}

// Inventory lists what the worker's repository has: the commits last pushed, and its copies of refs.
type Inventory struct {
	Commits []git.Commit
	Refs    []git.RefInfo
}

// Objects describes a pack. A ref with no commit is deleted.
type Objects struct {
	Commits, Roots []git.Commit
	Refs           []git.RefInfo
}

// Start runs a plan. It is followed by an archive of the copied files and pinned inputs.
type Start struct {
	Place
	// Plan must be unchanged by decoding and encoding it. Otherwise it has a key that the worker does not know,
	// which may be a guard.
	Plan json.RawMessage
	// Branch is the user's, and Home their home directory.
	Branch, Home string
	// HasPanes gives a pseudo-terminal to each stage that takes keys.
	HasPanes bool
}

// Collect asks for a run whose connection was lost, and stops it if it is still running.
type Collect struct {
	Place
	Run record.ID
	// Discard deletes the run instead of sending it.
	Discard bool `json:",omitempty"`
}

// Keys is input for a stage's terminal, or a new size.
type Keys struct {
	Stage   string
	IsPaste bool      `json:",omitempty"`
	Size    proc.Size `json:",omitzero"`
}

// Report is a message from the worker. One of its fields is set.
type Report struct {
	Has     *Inventory      `json:",omitempty"`
	Problem *record.Problem `json:",omitempty"`
	// Done is the last report on a channel without an error.
	Done bool `json:",omitempty"`
	// Discarded says that the run existed and is now deleted.
	Discarded bool `json:",omitempty"`

	Event    *record.Event `json:",omitempty"`
	Progress string        `json:",omitempty"`
	// Output has a payload.
	Output *Output `json:",omitempty"`
	Drawn  *Drawn  `json:",omitempty"`
	// Question waits for an Answer.
	Question *Question `json:",omitempty"`
	// StdinReady asks for the next Input. TerminalReleased says that the stage which borrowed the terminal has ended.
	StdinReady       bool `json:"Fed,omitempty"`
	TerminalReleased bool `json:"GivenBack,omitempty"`
	// LiveDiff comes empty with each part of a pack, and then with no data and the answer.
	LiveDiff *LiveDiff `json:"Glance,omitempty"`

	// End is followed by a pack and an archive of the run's directory.
	End *End `json:",omitempty"`
}

// Stream says where output goes, besides the log.
type Stream int

// Raw is the unprocessed output of a stage's terminal. It is not logged.
const (
	Stdout Stream = iota
	Stderr
	Raw
)

// Output is a part of what a stage prints.
type Output struct {
	Stage  string
	Stream Stream `json:",omitempty"`
}

// Drawn is a stage's screen, which is nil once it has ended.
type Drawn struct {
	Stage  string
	Screen *stage.Screen
}

// Question is one of: where does a Stage's output go; may a stage Borrow stdin; is there a pass
// with this MemoKey?
type Question struct {
	Number  int
	Stage   string `json:",omitempty"`
	Borrow  bool   `json:",omitempty"`
	MemoKey string `json:",omitempty"`
}

// Answer answers the question with its number.
type Answer struct {
	Number int
	// Size, if set, gives the stage a terminal. WantsRaw asks for the Raw stream.
	Size     proc.Size `json:",omitzero"`
	WantsRaw bool      `json:",omitempty"`
	// Yes says that there is a stdin to read, or a remembered pass.
	Yes bool `json:",omitempty"`
}

// LiveDiff has the files of a running task as a tree, and the task's last commit. With no Tree, the
// task has changed nothing yet.
type LiveDiff struct {
	Tree    git.Tree   `json:",omitempty"`
	Tip     git.Commit `json:",omitempty"`
	Problem string     `json:",omitempty"`
}

// End describes a run that has ended and is saved on the worker.
type End struct {
	Record record.Run
	// Head is the task's last commit. Strays is a commit that reaches those which the task made and then left,
	// as with a reset.
	Head, Strays git.Commit
	// Tree is the path of the worktree, which outputs may contain.
	Tree string
}

// WorkerProblem converts a worker's error to a local one. The code is always that of a failed runner, so a
// worker cannot choose the exit code.
func WorkerProblem(problem *record.Problem) *record.Problem {
	return record.CodeRunnerFailed.Errorf("%s", text.SafeLines(problem.Message))
}
