package logview

import "github.com/charmbracelet/x/ansi"

// Lines turns what a program draws on a terminal into lines that can stand between those of
// other programs: each sets and resets its own colours, and none moves the cursor. A line
// that is drawn over, as by a progress bar, comes out as it was in the end.
type Lines struct {
	buffer *Buffer
	emit   func(line string)
	// Columns is the width of the program's terminal, or zero.
	Columns int

	// next is the number of the first line that has not come out as it is now.
	next int
	// held is how many of the last lines wait, since the program goes back up to them.
	held int
	// wrapped counts the rows of the cursor's line that are above the cursor, while that moves up.
	wrapped int
	// emitted are the lines that the cursor can still reach, as they came out.
	emitted map[int]string
}

// NewLines calls emit with each line, which has no newline.
func NewLines(emit func(line string)) *Lines {
	l := &Lines{buffer: NewBuffer(true), emit: emit, emitted: map[int]string{}}
	l.buffer.parser.SetHandler(ansi.Handler{Print: l.buffer.print, Execute: l.buffer.control, HandleCsi: l.sequence})
	return l
}

// Add takes more output. It reports whether that went back up, to draw lines again.
func (l *Lines) Add(data []byte) (redrew bool) {
	for _, c := range data {
		before := l.cursor()
		advance(l.buffer.parser, c)
		switch cursor := l.cursor(); {
		case cursor < before:
			redrew = true
		case cursor > before:
			l.wrapped = 0
			l.emitUpTo(min(cursor, l.bottom()-l.held))
		}
	}
	return redrew
}

// FlushHeld lets out the lines that wait to be drawn again.
func (l *Lines) FlushHeld() {
	l.held = 0
	l.emitUpTo(l.cursor())
}

// Flush lets out all, and ends a line that lacks its end.
func (l *Lines) Flush() {
	b := l.buffer
	b.row = len(b.live) - 1
	if len(b.live[b.row]) > 0 {
		b.newLine()
	}
	l.FlushHeld()
}

func (l *Lines) top() int    { return l.buffer.dropped + len(l.buffer.frozen) }
func (l *Lines) cursor() int { return l.top() + l.buffer.row }
func (l *Lines) bottom() int { return l.top() + len(l.buffer.live) - 1 }

// sequence counts as the program does when it moves up: a long line takes several rows.
func (l *Lines) sequence(command ansi.Cmd, params ansi.Params) {
	b, final := l.buffer, command.Final()
	if final != 'A' && final != 'F' || command.Prefix() != 0 || command.Intermediate() != 0 {
		b.sequence(command, params)
		return
	}
	rows, _, _ := params.Param(0, 1)
	for range min(max(rows, 1), maxColumns) {
		switch {
		case l.wrapped > 0:
			l.wrapped--
		case b.row > 0:
			b.row--
			if l.Columns > 0 {
				l.wrapped = max(0, len(b.live[b.row])-1) / l.Columns
			}
		}
	}
	if final == 'F' {
		b.column = 0
	}
	l.held = max(l.held, l.bottom()-l.cursor())
	l.next = min(l.next, l.cursor())
}

func (l *Lines) emitUpTo(end int) {
	for ; l.next < max(end, l.top()); l.next++ {
		line := l.buffer.Line(l.next)
		if before, seen := l.emitted[l.next]; !seen || before != line {
			l.emit(line)
		}
		l.emitted[l.next] = line
		delete(l.emitted, l.next-liveRows)
	}
}
