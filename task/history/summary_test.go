package history

import (
	"slices"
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

func TestTheCacheIsWrittenForManyRecordsOrALargeDirectory(t *testing.T) {
	for name, tc := range map[string]struct {
		missed []*Summary
		want   bool
	}{
		"none":    {nil, false},
		"a few":   {slices.Repeat([]*Summary{{HasResult: true}}, 6), false},
		"many":    {slices.Repeat([]*Summary{{}}, 7), true},
		"applied": {[]*Summary{{}, {IsApplied: true}}, true},
		"outputs": {[]*Summary{{HoldsOutputs: true}}, true},
	} {
		require.Equal(t, tc.want, isWorthCaching(tc.missed), name)
	}
}
