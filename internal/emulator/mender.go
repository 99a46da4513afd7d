package emulator

import (
	"bytes"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// mender stands in for what the library lacks: insert mode, and wide characters at the
// right edge. It adds the sequences that have the same effect.
type mender struct {
	vt    *vt.Emulator
	modes map[ansi.Mode]bool

	state byte
	// cut is the start of a character whose end is yet to come.
	cut []byte
	// isRowFull is set while a wide character has just filled the row.
	isRowFull bool
}

func (m *mender) write(data []byte) {
	data = m.wholeCharacters(data)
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

func (m *mender) wholeCharacters(data []byte) []byte {
	if len(m.cut) > 0 {
		data, m.cut = append(m.cut, data...), nil
	}
	for at := len(data) - 1; at >= max(0, len(data)-utf8.UTFMax); at-- {
		if utf8.RuneStart(data[at]) && !utf8.FullRune(data[at:]) {
			m.cut = bytes.Clone(data[at:])
			return data[:at]
		}
	}
	return data
}

func (m *mender) makeRoom(width int) {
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
