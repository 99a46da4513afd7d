package history

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/scan"
	"devtask/task/record"
)

func TestASummaryHasItsRunsTitle(t *testing.T) {
	for want, run := range map[string]record.Run{
		"t":              {Task: "t"},
		"named":          {Task: "t", Name: "named", Call: record.Call{Args: []string{"x"}}},
		"t 'a b' ''":     {Task: "t", Call: record.Call{Args: []string{"a b", ""}}},
		"exec go vet ./": {Task: "exec", Call: record.Call{Argv: []string{"go", "vet", "./"}}},
	} {
		require.Equal(t, want, summarize(run, scan.Stat{}).Title())
	}
	long := summarize(record.Run{Call: record.Call{Args: []string{strings.Repeat("é", 1<<20)}}}, scan.Stat{})
	require.Less(t, len(long.Args), 2*longestWords)
	require.Len(t, []rune(long.Title()), 120)
}
