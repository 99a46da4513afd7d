package screen

import (
	tea "github.com/charmbracelet/bubbletea"

	"devtask/preserve/apply"
	"devtask/task/record"
)

// Intent is what a model asks of the interface; nil is nothing. Unlike a tea.Cmd it is
// carried out before the next key, so keys that are typed ahead find what they expect.
type Intent interface{ intent() }

// These change what is shown.
type (
	// Redraw says only that the model has changed.
	Redraw struct{}
	// Status puts a line in the footer, until the next key.
	Status string
	// Open opens a dialog.
	Open struct{ Dialog Dialog }
	// Show opens a page, or goes back to it, and gives it the keys.
	Show Address
	// Work runs off the screen's goroutine. What it returns goes to every model's Update.
	Work tea.Cmd
	// All is several intents.
	All []Intent
)

// Start runs tasks. Words are their names and parameters, and Flags are by name.
type Start struct {
	Flags       map[string]string
	Words, Args []string
	// Command, if set, is a line for the shell, which runs instead of a task.
	Command string
	// After are the runs on whose files it runs, once for each.
	After []record.ID
	// Refused, if set, is called when no run comes of it.
	Refused func()
}

// Verb is something to do with a run.
type Verb int

// The verbs. Again repeats a run at once, and Retry asks for its paths first.
const (
	Stop Verb = iota
	Again
	Resume
	Retry
	Inspect
	Verify
	Promote
	Discard
	Undo
	FollowUp
	Commit
	// ApplyAll is for a page that has no marks.
	ApplyAll
	SendFailure
)

// Act does something with a run. Paths are the files that are marked.
type Act struct {
	Verb  Verb
	Run   record.Run
	Paths []string
}

// Apply asks, and then applies a selection of a result, which has these Files.
type Apply struct {
	Run       record.Run
	Selection apply.Selection
	Files     []string
}

// Copy sends text to the clipboard. What names it.
type Copy struct{ What, Text string }

// Read opens a log in the pager.
type Read struct{ Log string }

// Edit opens a file in the editor, at a line unless that is zero.
type Edit struct {
	Path         string
	Line, Column int
}

// EditInRun opens the version of a file that a run had. File starts at the top of the repository.
type EditInRun struct {
	Run          record.ID
	File         string
	Line, Column int
}

func (EditInRun) intent() {}

func (Redraw) intent() {}
func (Status) intent() {}
func (Open) intent()   {}
func (Show) intent()   {}
func (Work) intent()   {}
func (All) intent()    {}
func (Start) intent()  {}
func (Act) intent()    {}
func (Apply) intent()  {}
func (Copy) intent()   {}
func (Read) intent()   {}
func (Edit) intent()   {}
