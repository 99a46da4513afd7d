package logview

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Wrap breaks a line after spaces, and inside a word only if that is wider than a row. The
// library's own also breaks at each hyphen, which cuts flags and branch names in two. Each
// row opens and closes its own style.
func Wrap(line string, width int) []string {
	if len(line) <= width {
		return []string{line}
	}
	w := wrapper{line: line, width: max(1, width)}
	for at := 0; at < len(line); {
		token, cells, length, _ := ansi.DecodeSequence(line[at:], ansi.NormalState, nil)
		w.add(token, cells, at)
		at += max(1, length)
	}
	w.endRow(position{at: len(line), style: w.style})
	return w.rows
}

// position is a place in a line, with the style that is in force there.
type position struct {
	at, column int
	style      string
}

type wrapper struct {
	line  string
	width int
	rows  []string
	// start is where the row begins, and word where its last word does.
	start, word position
	column      int
	style       string
	hasText     bool
}

func (w *wrapper) add(token string, cells, at int) {
	if cells == 0 {
		switch {
		case token == reset || token == "\x1b[0m":
			w.style = ""
		case strings.HasPrefix(token, "\x1b[0;"):
			w.style = token
		case strings.HasPrefix(token, "\x1b["):
			w.style += token
		}
		return
	}
	here := position{at: at, column: w.column, style: w.style}
	if w.column+cells-w.start.column > w.width && w.column > w.start.column {
		switch {
		case token == " " && w.hasText: // the break takes the place of this space
			w.endRow(here)
			w.column++
			w.start.at, w.start.column = at+1, w.column
			return
		case w.word.at > w.start.at && w.column+cells-w.word.column <= w.width:
			w.endRow(w.word)
		default:
			w.endRow(here)
		}
	}
	w.column += cells
	if token != " " {
		w.hasText = true
	} else if w.hasText {
		w.word = position{at: at + 1, column: w.column, style: w.style}
	}
}

func (w *wrapper) endRow(end position) {
	row := w.start.style + w.line[w.start.at:end.at]
	if end.style != "" {
		row += reset
	}
	if len(w.rows) == 0 || end.at > w.start.at {
		w.rows = append(w.rows, row)
	}
	w.start = end
}
