package logview

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

var (
	// ownColours matches all that a pen can write, and so neither blinking nor hiding.
	ownColours = regexp.MustCompile(`\x1b\[(0(;([1-479]|[349][0-7]|10[0-7]|[34]8;5;\d+|[34]8;2;\d+;\d+;\d+))+)?m`)
	// spacing removes the control characters that a filter passes on.
	spacing = strings.NewReplacer("\n", "", "\r", "", "\t", "")
)

func requireInert(t *testing.T, input, output string) {
	t.Helper()
	visible := ownColours.ReplaceAllString(output, "")
	require.True(t, utf8.ValidString(visible), "%q gave %q", input, output)
	for _, r := range visible {
		require.False(t, unicode.In(r, unicode.Cc, unicode.Bidi_Control), "%q gave %q", input, output)
	}
}

// interpret writes pieces to a buffer and to a filter, and returns what each made of them.
func interpret(colour bool, pieces ...string) (lines []string, filtered string) {
	var out strings.Builder
	buffer := NewBuffer(colour)
	filter := NewFilter(&out, colour)
	for _, piece := range pieces {
		_, _ = buffer.Write([]byte(piece))
		_, _ = filter.Write([]byte(piece))
	}
	first, end := buffer.Span()
	for number := first; number < end; number++ {
		lines = append(lines, buffer.Line(number))
	}
	return lines, out.String()
}

func inPieces(input string, size int) []string {
	var pieces []string
	for len(input) > size {
		pieces = append(pieces, input[:size])
		input = input[size:]
	}
	return append(pieces, input)
}

func FuzzOnlyTextAndColoursComeOut(f *testing.F) {
	for _, seed := range []string{
		"10%\r99%\ndone\r\n",
		"a\tb\bc\x00\a\x7f",
		"a 1\nb 1\n\x1b[2Aa 2\x1b[B\x1b[3D\x1b[9C\x1b[4G\x1b[F\x1b[E",
		"日本語\x1b[2Gx\x1b[4G\x1b[K\x1b[1K\x1b[2K\x1b[J",
		"\x1b[1;31mred\nstill\x1b[22;39m\x1b[4:3;5;8;104mplain\x1b[m",
		"\x1b[38;5;208ma\x1b[48:2::1:2:3mb\x1b[38;2;1;2mc\x1b[58;5;1md\x1b[38me",
		"\x1b[99999999999999999999C\x1b[9223372036854775809mx",
		"\x1b[" + strings.Repeat("1;", 40) + "mx",
		"\x1b[?1049h\x1b[2J\x1b[H\x1b[6n\x1bc\x1b(0",
		"\x1b]0;title\a\x1b]52;c;eA==\x1b\\\x1bPdata\x1b\\\x1b]8;;never closed\nnext",
		"\x9b31m\u009b31m\xff\xe6\n\u202ee\u0301👩‍💻",
		strings.Repeat("line\n", liveRows+2) + "\x1b[99Atop",
		strings.Repeat("日", maxColumns/2+1),
	} {
		f.Add(seed, uint8(0), true)
		f.Add(seed, uint8(4), false)
	}
	f.Fuzz(func(t *testing.T, input string, size uint8, colour bool) {
		lines, filtered := interpret(colour, input)
		for _, line := range lines {
			requireInert(t, input, line)
		}
		requireInert(t, input, spacing.Replace(filtered))

		splitLines, splitFiltered := interpret(colour, inPieces(input, int(size)+1)...)
		require.Equal(t, lines, splitLines)
		// A filter resets the colours after each write, so only its text is the same.
		require.Equal(t, ownColours.ReplaceAllString(filtered, ""), ownColours.ReplaceAllString(splitFiltered, ""))
	})
}
