// Package theme holds devtask's colours and symbols. The colours are the
// terminal's own sixteen, which suit any background, and no status rests on
// colour alone.
package theme

import (
	"io"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"devtask/task/record"
)

// Style styles one line.
type Style func(...string) string

// Theme is a set of styles.
type Theme struct {
	Good, Bad, Warn, Accent Style
	Dim, Bold, Selected     Style
	// Colour is false under NO_COLOR, and without a terminal.
	Colour bool
}

// New returns the theme for a terminal, or for a pipe. Without colour a terminal
// still gets bold and reverse.
func New(terminal, colour bool) Theme {
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.Ascii)
	if terminal {
		renderer.SetColorProfile(termenv.ANSI)
	}
	base := renderer.NewStyle().TabWidth(lipgloss.NoTabConversion)
	tinted := func(number lipgloss.Color) Style {
		if !colour {
			return base.Render
		}
		return base.Foreground(number).Render
	}
	return Theme{
		Bad:      tinted("1"),
		Good:     tinted("2"),
		Warn:     tinted("3"),
		Accent:   tinted("6"),
		Dim:      base.Faint(true).Render,
		Bold:     base.Bold(true).Render,
		Selected: base.Reverse(true).Render,
		Colour:   terminal && colour,
	}
}

// symbol is the sign of a status.
func symbol(status record.Status) string {
	switch status {
	case record.Pass:
		return "✓"
	case record.Fail, record.Timeout, record.Error:
		return "✗"
	case record.Running:
		return "▸"
	case record.Pending:
		return "·"
	case record.Skipped:
		return "-"
	case record.Interrupted:
		return "■"
	default:
		return "!"
	}
}

// For is the style of a status.
func (t Theme) For(status record.Status) Style {
	switch status {
	case record.Pass:
		return t.Good
	case record.Fail, record.Timeout, record.Error:
		return t.Bad
	case record.Running:
		return t.Accent
	case record.Pending, record.Skipped:
		return t.Dim
	default:
		return t.Warn
	}
}

// Mark is the sign of a status, in its style.
func (t Theme) Mark(status record.Status) string { return t.For(status)(symbol(status)) }

// EditMark takes the place of Mark for a saved edit, which has neither passed nor failed.
func (t Theme) EditMark() string { return t.Warn("✎") }
