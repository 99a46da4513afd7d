package look

import (
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"
)

func TestAnOverlayLeavesWhatLiesBesideIt(t *testing.T) {
	for behind, want := range map[string]string{"│abcdef│": "│aXXXXf│", "│日本語│": "│ XXXX │"} {
		lines := []string{behind, behind}
		Overlay(lines, "XXXX", Rect{X: 2, Y: 1, Width: 4, Height: 1})
		require.Equal(t, []string{behind, want}, []string{lines[0], ansi.Strip(lines[1])})
	}
}
