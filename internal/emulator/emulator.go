// Package emulator turns a program's output into the screen that a terminal would show. The vt library is far
// slower than a program can print, so it runs in its own goroutine and skips the output that it cannot keep up
// with. Nothing ever waits for it.
package emulator

import (
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

const (
	// maxPending is the most output that waits. Beyond it only the last floodTail is drawn.
	maxPending = 512 << 10
	floodTail  = 8 << 10
	// floodPause leaves the processor to a program that prints that much.
	floodPause = 100 * time.Millisecond
	// repeating are the last bytes of the sequences that the library loops over: those that
	// repeat, tab, scroll, insert, delete and erase. maxRepeats bounds their count.
	repeating  = "bIZST@PXLM"
	maxRepeats = 4096
	// maxCellSize bounds the marks that can pile up on one character.
	maxCellSize = 32
)

// Frame is a screen at one moment.
type Frame struct {
	// Rows hold text and colours, and no other sequence.
	Rows    []string `json:"rows"`
	Columns int      `json:"columns"`
	// Column and Row are the cursor's.
	Column       int  `json:"column"`
	Row          int  `json:"row"`
	CursorHidden bool `json:"cursorHidden,omitempty"`
	// Full is set while a program has the whole screen, as an editor does.
	Full bool `json:"full,omitempty"`
	// CursorKeys and Paste are the modes that decide how input is written.
	CursorKeys bool `json:"cursorKeys,omitempty"`
	Paste      bool `json:"paste,omitempty"`
}

// Hooks are called from the emulator's own goroutines.
type Hooks struct {
	// Drawn gets each new frame, and whether the program has rung the bell or sent a notification since the last.
	Drawn func(frame Frame, rang bool)
	// Answer gets what a terminal would reply to the program. It must not block.
	Answer func([]byte)
}

// Emulator is safe for several goroutines.
type Emulator struct {
	hooks Hooks
	wake  chan struct{}

	mu            sync.Mutex
	pending       []byte
	flooded       bool
	columns, rows int
	closed        bool

	// These belong to the goroutine in run.
	vt          *vt.Emulator
	modes       map[ansi.Mode]bool
	rang        bool
	workarounds workarounds
}

// New starts an emulator, which must be closed.
func New(columns, rows int, hooks Hooks) *Emulator {
	e := &Emulator{hooks: hooks, wake: make(chan struct{}, 1), columns: columns, rows: rows}
	e.wake <- struct{}{}
	go e.run()
	return e
}

func (e *Emulator) change(do func()) {
	e.mu.Lock()
	do()
	e.mu.Unlock()
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// Write only copies.
func (e *Emulator) Write(data []byte) (int, error) {
	e.change(func() {
		if e.flooded || len(e.pending)+len(data) > maxPending {
			e.flooded = true
			e.pending = append(e.pending, data[max(0, len(data)-floodTail):]...)
			e.pending = slices.Delete(e.pending, 0, max(0, len(e.pending)-floodTail))
			return
		}
		e.pending = append(e.pending, data...)
	})
	return len(data), nil
}

// Resize takes effect before the output that follows it.
func (e *Emulator) Resize(columns, rows int) { e.change(func() { e.columns, e.rows = columns, rows }) }

// Close drops what is not drawn yet.
func (e *Emulator) Close() { e.change(func() { e.closed = true }) }

func (e *Emulator) run() {
	for range e.wake {
		e.mu.Lock()
		data, flooded, columns, rows, closed := e.pending, e.flooded, e.columns, e.rows, e.closed
		e.pending, e.flooded = nil, false
		e.mu.Unlock()
		if closed {
			e.discard()
			return
		}
		frame, ok := e.draw(data, columns, rows)
		if ok {
			e.hooks.Drawn(frame, e.rang)
			e.rang = false
		}
		if flooded {
			time.Sleep(floodPause)
		}
	}
}

// draw starts again with an empty screen if the output makes the library panic.
func (e *Emulator) draw(data []byte, columns, rows int) (frame Frame, ok bool) {
	defer func() {
		if recover() != nil {
			e.discard()
		}
	}()
	if e.vt == nil {
		e.start(columns, rows)
	}
	if e.vt.Width() != columns || e.vt.Height() != rows {
		e.resize(columns, rows)
	}
	e.workarounds.write(data)
	return e.frame(), true
}

func (e *Emulator) start(columns, rows int) {
	e.vt, e.modes = vt.NewEmulator(columns, rows), map[ansi.Mode]bool{}
	e.workarounds = workarounds{vt: e.vt, modes: e.modes}
	e.vt.SetScrollbackSize(1) // the log has the rest
	e.vt.SetCallbacks(vt.Callbacks{
		Bell:        func() { e.rang = true },
		EnableMode:  func(mode ansi.Mode) { e.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { delete(e.modes, mode) },
	})
	for _, final := range repeating {
		e.vt.RegisterCsiHandler(int(final), func(params ansi.Params) bool {
			count, _, _ := params.Param(0, 1)
			return count > maxRepeats || count < 0
		})
	}
	for _, command := range notifying {
		e.vt.RegisterOscHandler(command, func(content []byte) bool {
			e.rang = e.rang || isNotification(string(content))
			return true
		})
	}
	go e.passAnswers(e.vt)
}

// passAnswers ends when discard closes the library's pipe.
func (e *Emulator) passAnswers(answers io.Reader) {
	buffer := make([]byte, 1024)
	for {
		n, err := answers.Read(buffer)
		if err != nil {
			return
		}
		e.hooks.Answer(slices.Clone(buffer[:n]))
	}
}

// resize keeps the cursor's line in sight, where the library would cut off the last rows.
func (e *Emulator) resize(columns, rows int) {
	if lost := e.vt.CursorPosition().Y - rows + 1; lost > 0 && !e.vt.IsAltScreen() {
		for y := range rows {
			for x := range e.vt.Width() {
				if cell := e.vt.CellAt(x, y+lost); cell != nil && !cell.IsZero() {
					e.vt.SetCell(x, y, cell.Clone())
				}
			}
		}
	}
	e.vt.Resize(columns, rows)
}

func (e *Emulator) discard() {
	if e.vt == nil {
		return
	}
	// The library's own Close races with its Read.
	if answers, ok := e.vt.InputPipe().(io.Closer); ok {
		_ = answers.Close()
	}
	e.vt = nil
}

func (e *Emulator) frame() Frame {
	cursor := e.vt.CursorPosition()
	frame := Frame{
		Rows: make([]string, e.vt.Height()), Columns: e.vt.Width(), Column: cursor.X, Row: cursor.Y,
		CursorHidden: e.vt.CursorHidden(), Full: e.vt.IsAltScreen(),
		CursorKeys: e.modes[ansi.ModeCursorKeys], Paste: e.modes[ansi.ModeBracketedPaste],
	}
	for y := range frame.Rows {
		frame.Rows[y] = e.row(y)
	}
	return frame
}

func (e *Emulator) row(y int) string {
	var row strings.Builder
	pen := e.vt.CellAt(0, y).Style
	if !pen.IsZero() {
		row.WriteString(pen.String())
	}
	for x := 0; x < e.vt.Width(); {
		cell := e.vt.CellAt(x, y)
		if !cell.Style.Equal(&pen) {
			pen = cell.Style
			row.WriteString(ansi.ResetStyle)
			if !pen.IsZero() {
				row.WriteString(pen.String())
			}
		}
		if cell.Width == 0 || len(cell.Content) > maxCellSize {
			row.WriteString(strings.Repeat(" ", max(1, cell.Width)))
		} else {
			row.WriteString(cell.Content)
		}
		x += max(1, cell.Width)
	}
	if pen.IsZero() {
		return strings.TrimRight(row.String(), " ")
	}
	return row.String() + ansi.ResetStyle
}
