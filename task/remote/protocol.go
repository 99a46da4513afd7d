// Package remote connects devtask to itself on another machine. An engine's own tool starts a
// shell there, and everything passes over that one stdin and stdout.
//
// The near end writes a script, which starts the far end and first brings it over if need be.
// From then on the two speak yamux, which has the heartbeat and gives each channel a flow of
// its own. On the first channel the far end says Hello. The near end opens each other one with
// an Order, to supply a repository, to start a run, or to collect one that was cut off.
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

// Version is that of the protocol. The two ends must have the same.
const Version = 1

// Hello describes the far end.
type Hello struct {
	Git, Platform, Host string
	// Node is what Slurm calls the machine.
	Node string `json:",omitempty"`
	// Variables are the names of those that have a value there.
	Variables []string `json:",omitempty"`
	// Problem says why it can run nothing, and Mend what to do.
	Problem string `json:",omitempty"`
	Fix     string `json:"Mend,omitempty"`
}

// Place names a repository at the far end. Key stands for the near one, and Name is its folder's.
type Place struct{ Key, Name string }

// Request is what the near end says. One of its fields is set.
type Request struct {
	// These open a channel.
	Open    *Open    `json:",omitempty"`
	Start   *Start   `json:",omitempty"`
	Collect *Collect `json:",omitempty"`

	// Objects answers Has, and a pack follows it.
	Objects *Objects `json:",omitempty"`

	// Signal interrupts the run, and Hurry ends its grace.
	Signal syscall.Signal `json:",omitempty"`
	Hurry  bool           `json:",omitempty"`
	Answer *Answer        `json:",omitempty"`
	// Keys and Input come with their bytes. Input with none is the end of stdin.
	Keys  *Keys `json:",omitempty"`
	Input bool  `json:",omitempty"`
	// Glance asks for the files as they are now.
	Glance bool `json:",omitempty"`
	// Received says that the result is checked and stored, so that the far end may drop it.
	Received bool `json:",omitempty"`
}

// Open makes a repository if there is none, and gives it the user's rules.
type Open struct {
	Place
	// SampleCommit is a commit, which tells the kind of ids.
	SampleCommit git.Commit `json:"Like"`
	// Config, Excludes and Attributes are files in git's own formats.
	Config, Excludes, Attributes string
}

// Inventory is what a repository at the far end has: the commits last sent, and its copies of refs.
type Inventory struct {
	Commits []git.Commit
	Refs    []git.RefInfo
}

// Objects says what a pack brings. A ref with no commit is to go.
type Objects struct {
	Commits, Roots []git.Commit
	Refs           []git.RefInfo
}

// Start runs a plan. An archive of the files that it is given follows.
type Start struct {
	Place
	// Plan must come out the same when it is written again. Otherwise it has a key that the far
	// end does not know, which may be a guard.
	Plan json.RawMessage
	// Branch is the user's, and Home their home folder.
	Branch, Home string
	// HasPanes gives the stages that take keys terminals of their own.
	HasPanes bool
}

// Collect asks for a run whose connection was lost, and stops it if it still goes on.
type Collect struct {
	Place
	Run record.ID
	// Discard deletes the run instead of sending it.
	Discard bool `json:",omitempty"`
}

// Keys go to a stage's terminal, which may get a size with them.
type Keys struct {
	Stage   string
	IsPaste bool      `json:",omitempty"`
	Size    proc.Size `json:",omitzero"`
}

// Report is what the far end says. One of its fields is set.
type Report struct {
	Has     *Inventory      `json:",omitempty"`
	Problem *record.Problem `json:",omitempty"`
	// Done ends a channel that went well.
	Done bool `json:",omitempty"`
	// Discarded says that a run was there, and is deleted.
	Discarded bool `json:",omitempty"`

	Event    *record.Event `json:",omitempty"`
	Progress string        `json:",omitempty"`
	// Output comes with its bytes.
	Output *Output `json:",omitempty"`
	Drawn  *Drawn  `json:",omitempty"`
	// Question waits for an Answer.
	Question *Question `json:",omitempty"`
	// StdinReady says that the last Input has been read, and GivenBack that the stage which borrowed it is over.
	StdinReady       bool `json:"Fed,omitempty"`
	TerminalReleased bool `json:"GivenBack,omitempty"`
	// Glance comes with a part of a pack, until one has the tree.
	Glance *Glance `json:",omitempty"`

	// End is followed by a pack and an archive of the run's folder.
	End *End `json:",omitempty"`
}

// Stream says where output goes, besides the log.
type Stream int

// Raw is what a stage's own terminal is sent, and goes into no log.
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
	// Size gives the stage a terminal, and WantsRaw asks for all that is sent to that.
	Size     proc.Size `json:",omitzero"`
	WantsRaw bool      `json:",omitempty"`
	// Yes says that there is input, or a pass.
	Yes bool `json:",omitempty"`
}

// Glance is a live run's files, on top of the task's last commit.
type Glance struct {
	Tree    git.Tree   `json:",omitempty"`
	Tip     git.Commit `json:",omitempty"`
	Problem string     `json:",omitempty"`
}

// Someone who wants to see a live run's files makes GlanceWanted in its folder. Its owner then
// writes GlancePack, and after that a Glance into GlanceAnswer.
const (
	GlanceWanted = "glance-wanted"
	GlancePack   = "glance.pack"
	GlanceAnswer = "glance.json"
)

// End is a run that is over and saved at the far end.
type End struct {
	Record record.Run
	// Head is the last of the task's own commits, and Strays reaches those that it moved away from.
	Head, Strays git.Commit
	// Tree is where its worktree was, which outputs may name.
	Tree string
}

// WorkerProblem makes a far end's problem ours. It chooses no exit code but that of a runner which failed.
func WorkerProblem(problem *record.Problem) *record.Problem {
	return record.CodeRunnerFailed.Errorf("%s", text.SafeLines(problem.Message))
}
