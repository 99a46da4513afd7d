package board

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/live"
	"devtask/task/record"
	"devtask/ui/theme"
)

func TestOnlyACurrentCheckShowsItsVerdict(t *testing.T) {
	for _, c := range []struct {
		status  record.Status
		current bool
		want    string
	}{
		{record.Pass, true, "✓ test"}, {record.Fail, true, "✗ test"}, {record.Interrupted, true, "■ test"},
		{record.Pass, false, "○ test"}, {record.Fail, false, "○ test"}, {record.Running, false, "▸ test"},
	} {
		check := Check{record.CheckResult{Task: "test", Status: c.status, Current: c.current}}
		require.Equal(t, c.want, check.Show(theme.New(false, false)))
	}
}

func TestLabelsTellTheRunsOfOnePromptApart(t *testing.T) {
	for _, c := range []struct {
		task, name string
		call       record.Call
		want       string
	}{
		{"claude", "", record.Call{Args: []string{"fix\nit"}}, "claude fix it"},
		{"claude", "fix this", record.Call{Args: []string{"fix this\nand that"}}, "claude fix this"},
		{"claude", "parser", record.Call{Args: []string{"fix it"}, With: "abc123"}, "claude parser"},
		{"claude", "parser", record.Call{Args: []string{"fix it"}}, "parser"},
		{"exec", "", record.Call{Argv: []string{"/bin/zsh", "-c", "ls | wc"}}, "! ls | wc"},
		{"exec", "", record.Call{Argv: []string{"/bin/wc", "-c", "a"}}, "exec /bin/wc -c a"},
	} {
		require.Equal(t, c.want, labelOf(c.task, c.name, c.call))
	}
}

func TestAnInteractiveRunHasNoEstimate(t *testing.T) {
	s := &State{History: &History{LastPass: map[string]record.Millis{"agent": 1000}}}
	for _, isInteractive := range []bool{false, true} {
		run := record.Run{Task: "agent", Status: record.Running, StartedAt: time.Now()}
		run.Call.HasInteractiveStage = isInteractive
		_, isKnown := s.Share(&Run{State: live.State{Run: run}})
		require.Equal(t, !isInteractive, isKnown)
	}
}
