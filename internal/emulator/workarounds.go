package emulator

import (
	"bytes"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"devtask/internal/text"
)

// workarounds adds what the library lacks, insert mode and wide characters at the right edge, by inserting
// sequences that have the same effect.
type workarounds struct {
	vt    *vt.Emulator
	modes map[ansi.Mode]bool

	state  byte
	joiner text.Joiner
	// isRowFull is set while a wide character has just filled the row.
	isRowFull bool
}

func (m *workarounds) write(data []byte) {
	data = m.joiner.Next(data)
	written := 0
	flush := func(end int) {
		_, _ = m.vt.Write(data[written:end])
		written = end
	}
	for at := 0; at < len(data); {
		token, width, length, state := ansi.DecodeSequence(data[at:], m.state, nil)
		m.state = state
		switch {
		case width > 1 || width > 0 && (m.isRowFull || m.modes[ansi.ModeInsertReplace]):
			flush(at)
			m.makeRoom(width)
		case width > 0 || bytes.HasSuffix(token, []byte("m")): // plain text and colours need nothing
		case bytes.HasSuffix(token, []byte("h")) || bytes.HasSuffix(token, []byte("l")):
			flush(at + length) // so that the modes are known
		default:
			m.isRowFull = false
		}
		at += max(1, length)
	}
	flush(len(data))
}

func (m *workarounds) makeRoom(width int) {
	room := m.vt.Width() - m.vt.CursorPosition().X
	if m.isRowFull || width > room {
		_, _ = m.vt.WriteString("\r\n")
		room = m.vt.Width()
	}
	if m.modes[ansi.ModeInsertReplace] && room > 1 {
		_, _ = m.vt.WriteString(ansi.InsertCharacter(width))
	}
	m.isRowFull = width > 1 && width == room
}
