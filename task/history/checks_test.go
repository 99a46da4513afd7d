package history

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
	"devtask/task/record"
)

func TestLatestChecks(t *testing.T) {
	check := func(id record.ID, tree git.Tree, args ...string) Summary {
		return Summary{ID: id, Name: string(id), Task: "test", Args: wordsOf(args), Checked: record.Checked{Tree: tree}}
	}
	for name, c := range map[string]struct {
		checks []Summary
		want   []record.CheckResult
	}{
		"the latest of the present files": {
			[]Summary{check("c", "old"), check("b", "now"), check("a", "now")},
			[]record.CheckResult{{Task: "test", Run: "b", Current: true}},
		},
		"else the latest": {
			[]Summary{check("b", "old"), check("a", "older")},
			[]record.CheckResult{{Task: "test", Run: "b"}},
		},
		"arguments make another task": {
			[]Summary{check("b", "now", "one"), check("a", "now")},
			[]record.CheckResult{{Task: "test one", Run: "b", Current: true}, {Task: "test", Run: "a", Current: true}},
		},
	} {
		require.Equal(t, c.want, LatestChecks(c.checks, "now"), name)
	}
}
