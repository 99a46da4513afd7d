// Package logview shows a program's output inside a pane. The output is
// interpreted here and never passed on: all that reaches the real terminal is
// printable text and colours that this package wrote itself.
package logview

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

const (
	// MaxLines bounds a buffer, as maxBytes does; older lines are dropped.
	MaxLines = 20000
	maxBytes = 2 << 20
	// maxColumns is where an endless line is broken.
	maxColumns = 2000
	// liveRows is how far up a progress display can move the cursor.
	liveRows = 40
	tabWidth = 8
	// maxCell bounds the marks that can pile up on one character.
	maxCell = 32
)

// cell is one column. The second column of a wide character has no text.
type cell struct{ text, style string }

// Buffer is a terminal of unlimited width that understands colours, carriage
// returns and the cursor movements of progress bars, and ignores all else.
type Buffer struct {
	// Columns is the width at which the program's terminal wrapped, if it had one. A line
	// stays whole here, but the cursor moves through it row by row as it did there.
	Columns int
	// Typed is set if the user could see that terminal and type to it. What the program drew on its
	// alternate screen has then been seen, and is left out here.
	Typed bool

	parser *ansi.Parser
	colour bool
	pen    style
	style  string

	// frozen are the lines that the cursor can no longer reach. They take bytes, and dropped
	// lines came before them.
	frozen  []string
	bytes   int
	dropped int
	// live are the lines after those. The cursor is in one of them, at row and column.
	live   [][]cell
	row    int
	column int
	// atEdge is set when the last character filled a row, which the cursor has not left yet.
	atEdge bool
	// onAltScreen is set while the program draws on the alternate screen, which leaves no lines.
	onAltScreen bool
}

// NewBuffer returns an empty buffer. Without colour it drops the colours too.
func NewBuffer(colour bool) *Buffer {
	b := &Buffer{parser: ansi.NewParser(), colour: colour, live: [][]cell{nil}}
	b.parser.SetDataSize(64)
	b.parser.SetHandler(ansi.Handler{Print: b.print, Execute: b.control, HandleCsi: b.sequence})
	return b
}

func (b *Buffer) Write(data []byte) (int, error) {
	for _, c := range data {
		advance(b.parser, c)
	}
	return len(data), nil
}

// advance ends any sequence at a line's end, so that one which is never closed
// cannot hide the rest of the output.
func advance(parser *ansi.Parser, c byte) {
	if c == '\n' {
		parser.Reset()
	}
	parser.Advance(c)
}

func printable(r rune) bool { return !unicode.IsControl(r) && !unicode.Is(unicode.Bidi_Control, r) }

func (b *Buffer) print(r rune) {
	const ascii = " !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`abcdefghijklmnopqrstuvwxyz{|}~"
	if b.onAltScreen {
		return
	}
	if r >= ' ' && r <= '~' {
		b.put(ascii[r-' ':r-' '+1], 1)
		return
	}
	if !printable(r) {
		return
	}
	if width := ansi.StringWidth(string(r)); width > 0 {
		b.put(string(r), width)
		return
	}
	// A mark of no width joins the character before it.
	line := b.live[b.row]
	for i := min(b.column, len(line)) - 1; i >= 0; i-- {
		if line[i].text != "" {
			if len(line[i].text) < maxCell {
				line[i].text += string(r)
			}
			return
		}
	}
}

func (b *Buffer) put(text string, width int) {
	if b.column+width > maxColumns {
		b.newLine()
	}
	line := b.live[b.row]
	for len(line) < b.column+width {
		line = append(line, cell{text: " "})
	}
	// Half of a wide character cannot stay.
	if line[b.column].text == "" && b.column > 0 {
		line[b.column-1].text = " "
	}
	if next := b.column + width; next < len(line) && line[next].text == "" {
		line[next].text = " "
	}
	line[b.column] = cell{text, b.style}
	if width > 1 {
		line[b.column+1] = cell{style: b.style}
	}
	b.live[b.row] = line
	b.column += width
	b.atEdge = b.Columns > 0 && b.column%b.Columns == 0
}

func (b *Buffer) control(c byte) {
	if b.onAltScreen {
		return
	}
	switch c {
	case '\n':
		if next := b.rowStart() + b.Columns; b.Columns > 0 && next < len(b.live[b.row]) {
			b.moveTo(next)
		} else {
			b.newLine()
		}
	case '\r':
		b.moveTo(b.rowStart())
	case '\b':
		b.moveTo(max(b.rowStart(), b.column-1))
	case '\t':
		b.column += tabWidth - b.column%tabWidth
	}
}

func (b *Buffer) newLine() {
	b.moveTo(0)
	b.row++
	if b.row < len(b.live) {
		return
	}
	var spare []cell
	if len(b.live) == liveRows {
		b.freeze(render(b.live[0]))
		spare = b.live[0][:0]
		b.live = append(b.live[:0], b.live[1:]...)
		b.row--
	}
	b.live = append(b.live, spare)
}

// freeze keeps a line that the cursor can no longer reach, and drops the oldest to make room.
func (b *Buffer) freeze(line string) {
	b.frozen = append(b.frozen, line)
	b.bytes += len(line)
	for len(b.frozen) > MaxLines || b.bytes > maxBytes {
		b.bytes -= len(b.frozen[0])
		b.frozen[0] = ""
		b.frozen = b.frozen[1:]
		b.dropped++
	}
}

func (b *Buffer) sequence(command ansi.Cmd, params ansi.Params) {
	mode, _, _ := params.Param(0, 0)
	const alternateScreen = 1049
	if b.Typed && command.Prefix() == '?' && mode == alternateScreen {
		b.onAltScreen = command.Final() == 'h'
	}
	if command.Prefix() != 0 || command.Intermediate() != 0 || b.onAltScreen {
		return
	}
	count := min(max(mode, 1), maxColumns)
	switch final := command.Final(); final {
	case 'm':
		b.pen.apply(params)
		b.style = b.pen.sequence(b.colour)
	case 'A', 'F':
		b.up(count)
		if final == 'F' {
			b.moveTo(b.rowStart())
		}
	case 'B', 'E':
		b.down(count)
		if final == 'E' {
			b.moveTo(b.rowStart())
		}
	case 'C':
		b.moveTo(min(b.rowEnd()-1, b.column+count))
	case 'D':
		b.moveTo(max(b.rowStart(), b.column-count))
	case 'G':
		b.moveTo(min(b.rowEnd(), b.rowStart()+count) - 1)
	case 'K':
		b.eraseRow(mode)
	case 'J':
		if mode == 0 { // clearing the screen would lose output, so only what lies below goes
			b.erase(b.column, maxColumns)
			b.live = b.live[:b.row+1]
		}
	}
}

func render(cells []cell) string {
	var line strings.Builder
	line.Grow(len(cells))
	style := ""
	for _, c := range cells {
		if c.style != style {
			style = c.style
			if style == "" {
				line.WriteString(reset)
			}
			line.WriteString(style)
		}
		line.WriteString(c.text)
	}
	if style != "" {
		line.WriteString(reset)
	}
	return line.String()
}

// Span returns the numbers of the first line that is kept, and one past the last.
func (b *Buffer) Span() (first, end int) {
	end = b.dropped + len(b.frozen) + len(b.live)
	if len(b.live[len(b.live)-1]) == 0 {
		end--
	}
	return b.dropped, end
}

// Line returns a line within Span.
func (b *Buffer) Line(number int) string {
	number -= b.dropped
	if number < len(b.frozen) {
		return b.frozen[number]
	}
	return render(b.live[number-len(b.frozen)])
}

// Row makes one row of a program's screen safe to show.
func Row(row string, colour bool) string {
	b := NewBuffer(colour)
	_, _ = b.Write([]byte(row))
	return render(b.live[0])
}

// Unfinished reports whether the cursor is in the middle of a line.
func (b *Buffer) Unfinished() bool { return b.column > 0 }
