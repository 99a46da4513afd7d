package runs

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/history"
	"devtask/task/record"
	"devtask/ui/board"
)

func TestThoseThatNeedTheUserComeFirst(t *testing.T) {
	var entries []*board.Entry
	for _, s := range []history.Summary{
		{ID: "empty", Status: record.Pass},
		{ID: "live", Status: record.Running},
		{ID: "applied", Status: record.Pass, Result: record.Result{Commit: "c", Applied: true}},
		{ID: "resumed", Status: record.Fail, Result: record.Result{Commit: "c"}},
		{ID: "result", Status: record.Pass, Result: record.Result{Commit: "c"}},
		{ID: "older", Status: record.Pass, Result: record.Result{Patch: "p"}},
		{ID: "asks", Status: record.Running, Waiting: true},
	} {
		entries = append(entries, &board.Entry{Summary: s})
	}
	var got []string
	state := &board.State{History: &board.History{Continued: map[record.ID]bool{"resumed": true}}}
	for _, r := range grouped(entries, state, 1) {
		got = append(got, string(cmp.Or(r.Entry, &board.Entry{Summary: history.Summary{ID: "|"}}).ID))
	}
	require.Equal(t, "| asks result | live | empty applied resumed older", strings.Join(got, " "))
}
