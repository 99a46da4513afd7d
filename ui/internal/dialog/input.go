// Package dialog has the boxes that lie over the screen: messages, questions, forms and the menu.
package dialog

import (
	"strings"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textarea"
	"github.com/charmbracelet/bubbles/textinput"
	"github.com/charmbracelet/lipgloss"

	"devtask/ui/internal/look"
	"devtask/ui/internal/screen"
)

// widest is the width of a dialog on a wide screen.
const widest = 84

// NewInput returns a field of one line that has the keys.
func NewInput(value string) textinput.Model {
	input := textinput.New()
	input.Prompt = ""
	input.KeyMap.Paste.SetEnabled(false) // it would run a clipboard tool
	input.PlaceholderStyle = look.Style().Faint(true)
	input.Cursor.Style = look.Style()
	input.Cursor.SetMode(cursor.CursorStatic) // a blink would repaint
	input.SetValue(value)
	input.Focus()
	return input
}

// InputView draws a field within a width, with its cursor in sight.
func InputView(input *textinput.Model, width int) string {
	width = max(2, width-1)
	if input.Width != width {
		input.Width = width
		at := input.Position()
		input.CursorEnd()
		input.SetCursor(at)
	}
	return input.View()
}

func newArea() textarea.Model {
	area := textarea.New()
	plain := textarea.Style{Placeholder: look.Style().Faint(true), Prompt: look.Style().Faint(true)}
	area.FocusedStyle, area.BlurredStyle = plain, plain
	area.Prompt = lipgloss.NormalBorder().Left + " "
	area.ShowLineNumbers, area.CharLimit, area.MaxHeight = false, 0, 0
	area.KeyMap.Paste.SetEnabled(false)
	area.KeyMap.InsertNewline.SetKeys("alt+enter", "ctrl+j")
	area.Cursor.Style = look.Style()
	area.Cursor.SetMode(cursor.CursorStatic)
	area.Blur()
	return area
}

// widthIn leaves a margin, so that the borders behind a dialog stay whole.
func widthIn(room look.Rect) int {
	if room.Width < 40 {
		return room.Width
	}
	return min(widest, room.Width-6)
}

// centred draws a box of lines in the middle of a room.
func centred(c screen.Canvas, box screen.Box, lines []string, room look.Rect) (string, look.Rect) {
	area := placeOf(len(lines), room)
	box.Focused, box.Title = true, c.Bold(box.Title)
	return c.Box(box, lines, area), area
}

func placeOf(lines int, room look.Rect) look.Rect {
	width, height := widthIn(room), min(room.Height, lines+2)
	return look.Rect{X: room.X + (room.Width-width)/2, Y: room.Y + (room.Height-height)/2, Width: width, Height: height}
}

// rowsIn is how many lines a dialog can have.
func rowsIn(room look.Rect) int {
	if room.Height < 12 {
		return room.Height - 2
	}
	return room.Height - 4
}

func padded(lines []string, width int) []string {
	var all []string
	for _, line := range lines {
		for part := range strings.SplitSeq(line, "\n") {
			all = append(all, " "+part)
		}
	}
	return look.Wrap(all, width-3)
}
