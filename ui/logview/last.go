package logview

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// LastLines is the end of some output, as plain text that a terminal would have shown.
func LastLines(output []byte, lines, columns, bytes int) (last string) {
	buffer := NewBuffer(false)
	_, _ = buffer.Write(output)
	first, end := buffer.Span()
	for number := end - 1; number >= first; number-- {
		line := ansi.Truncate(strings.TrimRight(ansi.Strip(buffer.Line(number)), " "), columns, "…")
		if end-number > lines || len(last)+len(line) > bytes {
			return "[earlier output left out]\n" + last
		}
		if line != "" || last != "" {
			last = line + "\n" + last
		}
	}
	return last
}
