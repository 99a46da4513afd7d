package emulator

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// shown returns the first frame that has the word END.
func shown(t *testing.T, do func(*Emulator)) Frame {
	t.Helper()
	frames := make(chan Frame, 1000)
	e := New(10, 3, Hooks{Drawn: func(f Frame, _ bool) { frames <- f }, Answer: func([]byte) {}})
	defer e.Close()
	do(e)
	for {
		if frame := <-frames; strings.Contains(strings.Join(frame.Rows, ""), "END") {
			return frame
		}
	}
}

func TestWhatAScreenShows(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"wide characters":      {"日本\x1b[1;5HEND", "日本END||"},
		"wide at the edge":     {"123456789日本語語語END", "123456789|日本語語語|END"},
		"insert mode":          {"ab\b\x1b[4h日x\x1b[4l\r\nEND", "a日xb|END|"},
		"the alternate screen": {"old\x1b[?1049h\x1b[2;1HEND", "|END|"},
		"colours":              {"\x1b[31mred\x1b[mEND", "\x1b[31mred\x1b[mEND||"},
		"titles and links":     {"\x1b]0;title\a\x1b]8;;http://x\x1b\\END\x1b]8;;\x1b\\", "END||"},
		"an endless repeat":    {"x\x1b[2000000000b\x1b[2000000000IEND", "xEND||"},
		"a flood":              {strings.Repeat("y\r\n", 4<<20) + "END", "y|y|END"},
	} {
		frame := shown(t, func(e *Emulator) { _, _ = e.Write([]byte(c.output)) })
		require.Equal(t, c.want, strings.Join(frame.Rows, "|"), name)
	}
}
