package tasks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config"
)

func TestTabComesBackToTheTasksOwnBase(t *testing.T) {
	for own, want := range map[config.From]string{"upstream": "work", "work": "upstream", "v1.2": "work upstream"} {
		var seen []string
		m := modes{}.nextBase(own)
		for ; len(m) > 0 && len(seen) < 5; m = m.nextBase(own) {
			seen = append(seen, m[flagFrom])
		}
		require.Equal(t, want, strings.Join(seen, " "))
	}
}

func TestAModeTakesAwayBothSpellingsOfInPlace(t *testing.T) {
	for _, flag := range []string{flagFrom, flagWatch, flagEach, flagMirror, flagAfter} {
		require.Subset(t, modes{}.with(flag, "x"), modes{"no-worktree-isolation": "", "in-place": ""}, flag)
	}
}

func TestTurningASwitchOffKeepsTheBase(t *testing.T) {
	for _, flag := range []string{flagWatch, flagMirror, flagInPlace} {
		require.Subset(t, modes{flagFrom: "work"}.toggled(flag, true), modes{flagFrom: "work", flag: "false"})
	}
}
