package plain

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"devtask/internal/proc"
	"devtask/ui/logview"
)

// This file has the streams that go to a terminal with colours. Each is a proc.Screen, so
// the stage gets a terminal too.

// colourful returns w as a terminal, if a stage's stream that goes there should have one.
// A record's reader wants the two streams apart, and as a pipe would have them.
func (p *Printer) colourful(w io.Writer) (*os.File, bool) {
	file, isFile := w.(*os.File)
	o := p.options
	return file, o.Colours && !o.Records && !o.Events && isFile && term.IsTerminal(file.Fd())
}

// sizeOf leaves room for a margin, where there is enough.
func sizeOf(terminal *os.File, margin int) proc.Size {
	const narrowest = 20
	columns, rows, _ := term.GetSize(terminal.Fd()) // zero is what a tool would be told in place
	return proc.Size{Columns: max(columns-margin, min(columns, narrowest)), Rows: rows}
}

// exclusiveScreen is the stream of a stage that has the terminal to itself. It passes on all,
// and notes what would outlast a tool that is killed.
type exclusiveScreen struct {
	out      *output
	to       io.Writer
	terminal *os.File
	// shared is set if our own lines end up there too.
	shared bool

	mu     sync.Mutex
	parser *ansi.Parser
	// written is set while the cursor's line has text, and atStart while the cursor is before it.
	written, atStart          bool
	styled, hidden, alternate bool
}

func newExclusiveScreen(out *output, to io.Writer, terminal *os.File, shared bool) *exclusiveScreen {
	s := &exclusiveScreen{out: out, to: to, terminal: terminal, shared: shared, parser: ansi.NewParser()}
	s.parser.SetDataSize(64)
	s.parser.SetHandler(ansi.Handler{
		Print:     func(rune) { s.written, s.atStart = true, false },
		Execute:   s.control,
		HandleCsi: s.sequence,
	})
	return s
}

func (s *exclusiveScreen) Size() proc.Size { return sizeOf(s.terminal, 0) }

func (s *exclusiveScreen) Write(data []byte) (int, error) {
	s.out.flush()
	s.out.write(s.to, data)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = s.out.midLine.Load()
	for _, c := range data {
		if c == '\n' {
			s.parser.Reset() // a sequence that is never closed must not hide the rest
		}
		s.parser.Advance(c)
	}
	if s.shared {
		s.out.midLine.Store(s.written)
	}
	return len(data), nil
}

func (s *exclusiveScreen) control(c byte) {
	s.written = s.written && c != '\n'
	s.atStart = s.atStart || c == '\n' || c == '\r'
}

func (s *exclusiveScreen) sequence(command ansi.Cmd, params ansi.Params) {
	const cursor, alternateScreen = 25, 1049
	first, _, _ := params.Param(0, 0)
	final := command.Final()
	isMode := command.Prefix() == '?' && (final == 'h' || final == 'l')
	switch {
	case isMode && first == cursor:
		s.hidden = final == 'l'
	case isMode && first == alternateScreen:
		s.alternate = final == 'h'
	case command.Prefix() != 0:
	case final == 'm':
		s.styled = first != 0 || len(params) > 1
	case final == 'G':
		s.atStart = first <= 1
	case final == 'K' && (first == 2 || first == 0) && s.atStart:
		s.written = false
	}
}

// finish queues what sets the terminal right for our own lines.
func (s *exclusiveScreen) finish() {
	s.out.enqueue(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		var undo []byte
		if s.alternate {
			undo = append(undo, ansi.ResetModeAltScreenSaveCursor...)
		}
		if s.hidden {
			undo = append(undo, ansi.ShowCursor...)
		}
		if s.styled {
			undo = append(undo, ansi.ResetStyle...)
		}
		s.out.write(s.terminal, undo)
	})
}

// redrawPause is how long after its last redrawing a progress display counts as done.
const redrawPause = 1500 * time.Millisecond

// sharedScreen is the stream of a stage beside others, in whole lines with a prefix.
type sharedScreen struct {
	out      *output
	to       io.Writer
	terminal *os.File
	prefix   string

	// The rest is guarded by the output's writeMu.
	lines   *logview.Lines
	pending []byte
	settle  *time.Timer
}

func newSharedScreen(out *output, to io.Writer, terminal *os.File, prefix string) *sharedScreen {
	s := &sharedScreen{out: out, to: to, terminal: terminal, prefix: prefix}
	s.lines = logview.NewLines(func(line string) {
		s.pending = append(s.pending, prefix+line+"\n"...)
		if len(s.pending) >= maxLine {
			s.send()
		}
	})
	return s
}

func (s *sharedScreen) Size() proc.Size { return sizeOf(s.terminal, ansi.StringWidth(s.prefix)) }

func (s *sharedScreen) Write(data []byte) (int, error) {
	s.out.flush()
	s.out.writeMu.Lock()
	defer s.out.writeMu.Unlock()
	s.lines.Columns = s.Size().Columns
	if s.lines.Add(data) {
		s.stopSettling()
		s.settle = time.AfterFunc(redrawPause, func() { s.queue(s.lines.FlushHeld) })
	}
	s.send()
	return len(data), nil
}

func (s *sharedScreen) send() {
	s.out.write(s.to, s.pending)
	s.pending = s.pending[:0]
}

func (s *sharedScreen) stopSettling() {
	if s.settle != nil {
		s.settle.Stop()
	}
}

func (s *sharedScreen) queue(letOut func()) {
	s.out.enqueue(func() {
		s.stopSettling()
		letOut()
		s.send()
	})
}

// finish queues the lines that were held back.
func (s *sharedScreen) finish() { s.queue(s.lines.Flush) }
