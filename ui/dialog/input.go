// Package dialog has the boxes that lie over the screen: messages, questions, forms and the menu.
package dialog

import (
	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textarea"
	"github.com/charmbracelet/bubbles/textinput"
	"github.com/charmbracelet/lipgloss"

	"devtask/ui/look"
)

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
