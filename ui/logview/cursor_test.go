package logview

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCursorMovesThroughTheRowsOfAWrappedLine(t *testing.T) {
	const up, erase = "\x1b[1A", "\x1b[K"
	for name, c := range map[string]struct{ output, want string }{
		"erased row by row":      {"keep\n123456\n" + up + erase + up + erase + "done\n", "keep|done"},
		"a full row is one row":  {"keep\n1234\n" + up + erase + "done", "keep|done"},
		"a return stays in it":   {"123456\rx", "1234x6"},
		"a return after its end": {"1234\rx", "x234"},
		"up and down again":      {"123456\n\x1b[2Aa\nb\nc", "a234b6|c"},
		"the whole stays a line": {"123456789\n", "123456789"},
	} {
		b := NewBuffer(false)
		b.Columns = 4
		_, _ = b.Write([]byte(c.output))
		var lines []string
		for number, end := b.Span(); number < end; number++ {
			lines = append(lines, b.Line(number))
		}
		require.Equal(t, c.want, strings.TrimRight(strings.Join(lines, "|"), "|"), name)
	}
}
