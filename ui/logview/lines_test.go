package logview

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLines(t *testing.T) {
	const red, eraseUp = "\x1b[0;31m", "\x1b[1A\x1b[2K"
	for _, c := range [][2]string{
		{"a\n\n\x1b[31mb\nc\x1b[0m d\ne", "a||" + red + "b" + reset + "|" + red + "c" + reset + " d|e"},
		{"10%\r90%\r\x1b[Kdone\r\n\x1b[6n\x1b[2J", "done"},
		{"top\n1\n\x1b[2Atop\n2\n\x1b[2Atop\n3\n", "top|1|3"},
		{"1\n" + eraseUp + "real\n0123456789 wraps\n" + eraseUp + eraseUp + "end\n", "1|real|end"},
		{"1\n" + eraseUp + strings.Repeat("x\n", 99), "1" + strings.Repeat("|x", 99)},
	} {
		output, want := c[0], c[1]
		var got []string
		lines := NewLines(func(line string) { got = append(got, line) })
		lines.Columns = 10
		lines.Add([]byte(output))
		lines.Flush()
		require.Equal(t, want, strings.Join(got, "|"), "%q", output)
	}
}
