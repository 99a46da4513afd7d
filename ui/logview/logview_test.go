package logview

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"
)

func shown(output string, width int, wrap bool) []string {
	v := NewView(true)
	v.Wrap = wrap
	for i := range len(output) { // a read may end anywhere
		_, _ = v.Write([]byte{output[i]})
	}
	return v.Render(width, 50)
}

func TestWhatOutputLooksLike(t *testing.T) {
	for output, want := range map[string]string{
		"10%\r99%\ndone\r\n":                     "99%|done",
		"long line\r\x1b[Kok":                    "ok",
		"a 1\nb 1\n\x1b[2Aa 2\nb 2\n":            "a 2|b 2",
		"a\tb\bc":                                "a       c",
		"日本語\rx":                                 "x 本語",
		"e\u0301!":                               "e\u0301!",
		"\x1b[1;31mred\nstill\x1b[0m plain":      "\x1b[0;1;31mred\x1b[m|\x1b[0;1;31mstill\x1b[m plain",
		"\x1b[38;5;208ma\x1b[38:2::1:2:3mb":      "\x1b[0;38;5;208ma\x1b[0;38;2;1;2;3mb\x1b[m",
		"\x1b[5;8mno blinking or hiding":         "no blinking or hiding",
		"kept\n\x1b[2J\x1b[H\x1b]0;title\aafter": "kept|after",
		"\x1b]8;;never closed\nnext":             "|next",
	} {
		require.Equal(t, want, strings.Join(shown(output, 40, false), "|"), "%q", output)
	}
	require.Equal(t, []string{"\x1b[0;32m日本\x1b[m", "\x1b[0;32m語\x1b[m"}, shown("\x1b[32m日本語", 5, true))
}

func TestNoInputGetsASequenceThroughOrALineTooWide(t *testing.T) {
	pieces := []string{
		"\x1b", "[", "]", "P", ";", ":", "?", "0", "2", "5", "38", "99999999999",
		"m", "A", "B", "C", "D", "G", "H", "J", "K", "\a", "\b", "\t", "\r", "\n",
		"\\", "\x9b", "\u009b", "\xff", "\xe6", "日", "\u0301", "\u202e", "👩‍💻", "x", " ", "\x1b[", "\x1b[",
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		var output strings.Builder
		for range random.IntN(40) {
			output.WriteString(pieces[random.IntN(len(pieces))])
		}
		rows := shown(output.String(), 7, random.IntN(2) == 0)
		for _, row := range rows {
			require.LessOrEqual(t, ansi.StringWidth(row), 7, "%q", output.String())
		}
		var filtered bytes.Buffer
		_, _ = NewFilter(&filtered, true).Write([]byte(output.String()))
		requireInert(t, output.String(), strings.Join(rows, ""))
		requireInert(t, output.String(), spacing.Replace(filtered.String()))
	}
}

func TestABufferIsBounded(t *testing.T) {
	for _, piece := range []string{"y\n", "an endless line ", "\u0301"} {
		b := NewBuffer(true)
		_, _ = b.Write(bytes.Repeat([]byte(piece), 2*maxBytes/len(piece)))
		first, end := b.Span()
		held := 0
		for number := first; number < end; number++ {
			held += len(b.Line(number))
		}
		require.LessOrEqual(t, end-first, MaxLines+liveRows)
		require.LessOrEqual(t, held, maxBytes+liveRows*maxColumns)
	}
}
