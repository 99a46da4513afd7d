// Package screen is the contract between the interface and its child models. A model is fed
// typed messages, answers with an Intent, and draws on a Canvas. It knows no other model.
package screen

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/task/record"
	"devtask/ui/look"
)

// Model is a panel, or a page of the main area.
type Model interface {
	// Update gets a *board.State, the messages of this package, and what its own Work returned.
	Update(msg tea.Msg) Intent
	// Bindings are the keys that would do something now.
	Bindings() []Binding
	// View fills an area. It reads no file and starts no process.
	View(c Canvas, area look.Rect) string
}

// Page is a model that shows runs in the main area.
type Page interface {
	Model
	Address() Address
	Title(c Canvas) string
	// Actions are those Bindings that act on the run, and so work from the list of runs too.
	Actions() []Binding
	// Current is the run that keys act on, and InView all those that can be seen.
	Current() record.ID
	InView() []record.ID
	// IsZoomed asks for the whole screen.
	IsZoomed() bool
	// IsLive asks for Ticks.
	IsLive() bool
	Close()
}

// TextInput is a model that takes text as well as keys.
type TextInput interface {
	// Typed is asked before the bindings.
	Typed(key tea.KeyMsg) (isUsed bool)
}

// Dialog lies over the screen, and gets all keys.
type Dialog interface {
	Key(key tea.KeyMsg) (then Intent, isOver bool)
	// View returns a block that fits in room, and where it lies.
	View(c Canvas, room look.Rect) (string, look.Rect)
	Footer(c Canvas, width int) string
}

// PageKind says what a page shows of its runs.
type PageKind int

// A Comparison is the diff between two runs, SideBySide sums up several, and a Grid has those of one --each.
const (
	Output PageKind = iota
	Result
	Comparison
	Grid
	SideBySide
)

// Address names a page.
type Address struct {
	Kind PageKind
	Runs []record.ID
}

// At is the address of a page of runs.
func At(kind PageKind, runs ...record.ID) Address { return Address{kind, runs} }

// Is reports whether two addresses name one page.
func (a Address) Is(other Address) bool {
	return a.Kind == other.Kind && slices.Equal(a.Runs, other.Runs)
}

// Releaser is an answer to Work that holds files open. Its model may have gone meanwhile.
type Releaser interface{ ReleaseIfUnclaimed() }

// Tick comes several times a second to a page that is live. Only an Intent leads to a new frame.
type Tick struct{}

// Drawn follows each View, for a model to fetch what it found that it lacks.
type Drawn struct{}

// Focus says whether a page has the keys.
type Focus bool

// TypeTo gives the keys to a stage that takes them.
type TypeTo struct {
	Run   record.ID
	Stage string
}

// SelectRun moves a page to one of its runs.
type SelectRun record.ID

// Swap gives a page one run in the place of another.
type Swap struct{ Old, New record.ID }
