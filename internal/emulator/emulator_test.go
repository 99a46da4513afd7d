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

func TestWhatAsksForAttention(t *testing.T) {
	for content, wanted := range map[string]bool{
		"9;Done": true, "9;3 files changed": true, "99;;Hello": true, "99;i=1:p=body;Hi": true, "777;notify;a;b": true,
		"9;4;1;50": false, "9;9;/home": false, "99;i=1:p=?;": false, "777;precmd": false, "0;title": false,
	} {
		for _, end := range []string{"\a", "\x1b\\"} {
			rung := make(chan bool, 1)
			e := New(10, 3, Hooks{Answer: func([]byte) {}, Drawn: func(f Frame, rang bool) {
				if f.Column > 0 {
					rung <- rang
				}
			}})
			_, _ = e.Write([]byte("\x1b]" + content + end + "x"))
			require.Equal(t, wanted, <-rung, "%q", content+end)
			e.Close()
		}
	}
}
