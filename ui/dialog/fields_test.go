package dialog

import (
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/stretchr/testify/require"
)

func TestEarlierPromptsMayChangeWhileOneIsRecalled(t *testing.T) {
	earlier := []string{"newest", "older", "oldest"}
	field := Prompt(Label{}, "draft", func() []string { return earlier })
	field.setFocus(true)
	for range earlier {
		field.key(tea.KeyMsg{Type: tea.KeyUp})
	}
	require.Equal(t, "oldest", field.Value())

	earlier = earlier[:1]
	field.key(tea.KeyMsg{Type: tea.KeyDown})
	require.Equal(t, "newest", field.Value())
	field.key(tea.KeyMsg{Type: tea.KeyDown})
	require.Equal(t, "draft", field.Value())
}
