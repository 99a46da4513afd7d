package text

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Decode turns a file as editors save it (with a BOM, as UTF-16 or Latin-1,
// with CRLF or CR) into UTF-8 with LF.
func Decode(data []byte) string {
	saved, unitSize := encodingOf(data)
	// A tool that appends a newline to UTF-16 leaves half a unit.
	whole := data[:len(data)-len(data)%unitSize]
	decoded, _ := saved.NewDecoder().Bytes(whole) // these decoders replace what they cannot read
	s := strings.TrimLeft(string(decoded), "\ufeff")
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(s)
}

// encodingOf knows UTF-16 by its BOM, or by the zero byte of a first character that is Latin-1.
func encodingOf(data []byte) (saved encoding.Encoding, unitSize int) {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), len(data) > 1 && data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), len(data) > 1 && data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	case utf8.Valid(data):
		return encoding.Nop, 1
	}
	return charmap.Windows1252, 1
}
