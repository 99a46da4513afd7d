package logview

import (
	"bytes"
	"io"

	"github.com/charmbracelet/x/ansi"
)

// Filter passes on text and colours, and no other escape sequence. It is for
// output that goes to a terminal outside a pane.
type Filter struct {
	to     io.Writer
	parser *ansi.Parser
	colour bool
	pen    style
	out    bytes.Buffer
}

// NewFilter returns a filter that writes to w.
func NewFilter(w io.Writer, colour bool) *Filter {
	f := &Filter{to: w, parser: ansi.NewParser(), colour: colour}
	f.parser.SetDataSize(64)
	f.parser.SetHandler(ansi.Handler{
		Print: func(r rune) {
			if printable(r) {
				f.out.WriteRune(r)
			}
		},
		Execute: func(c byte) {
			if c == '\n' || c == '\r' || c == '\t' {
				f.out.WriteByte(c)
			}
		},
		HandleCsi: func(command ansi.Cmd, params ansi.Params) {
			if command.Final() == 'm' && command.Prefix() == 0 && command.Intermediate() == 0 {
				f.pen.apply(params)
				f.out.WriteString(reset + f.pen.sequence(colour))
			}
		},
	})
	return f
}

// Write leaves the terminal's colours as it found them. The next write takes up the stream's own again.
func (f *Filter) Write(data []byte) (int, error) {
	f.out.Reset()
	f.out.WriteString(f.pen.sequence(f.colour))
	for _, c := range data {
		advance(f.parser, c)
	}
	if f.pen != (style{}) {
		f.out.WriteString(reset)
	}
	_, err := f.to.Write(f.out.Bytes())
	return len(data), err
}
