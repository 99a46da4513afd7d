package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// ran is a pass that took from one second to another.
func ran(id record.ID, task string, from, to int64, edits ...func(*Summary)) Summary {
	s := Summary{
		ID: id, Task: task, Status: record.Pass, Isolated: true,
		StartedAt: time.Unix(from, 0), Duration: record.Millis(1000 * (to - from)),
	}
	for _, edit := range edits {
		edit(&s)
	}
	return s
}

func TestWhichRunApplyTakes(t *testing.T) {
	changed := func(s *Summary) { s.HasResult = true }
	applied := func(s *Summary) { s.IsApplied = true }
	discarded := func(s *Summary) { s.IsDiscarded = true }
	detached := func(s *Summary) { s.Detached = true }
	failed := func(s *Summary) { s.Status = record.Fail }
	live := func(s *Summary) { s.Status = record.Running }
	verifiesA := func(s *Summary) { s.Verifies = "a" }
	a := ran("a", "fmt", 2, 3, changed)
	for name, tc := range map[string]struct {
		runs []Summary
		want []record.ID
	}{
		"a later check":       {[]Summary{ran("b", "test", 4, 5), a}, []record.ID{"a"}},
		"the same call again": {[]Summary{ran("b", "fmt", 4, 5), a}, nil},
		"a later failure":     {[]Summary{ran("b", "gen", 4, 5, changed, failed), a}, []record.ID{"b"}},
		"a later apply":       {[]Summary{ran("b", "gen", 4, 5, changed, applied), a}, []record.ID{"b"}},
		"a later discard":     {[]Summary{ran("b", "fmt", 4, 5, changed, discarded), a}, []record.ID{"a"}},
		"a verification": {[]Summary{ran("v", "", 6, 7, verifiesA), ran("b", "gen", 4, 5, changed), a},
			[]record.ID{"a"}},
		"an overlap":           {[]Summary{a, ran("b", "gen", 1, 9, changed)}, []record.ID{"a", "b"}},
		"an overlap, applied":  {[]Summary{a, ran("b", "gen", 1, 9, changed, applied)}, []record.ID{"a"}},
		"a later detached run": {[]Summary{ran("b", "gen", 4, 5, changed, detached), a}, []record.ID{"b", "a"}},
		"an earlier one":       {[]Summary{a, ran("b", "gen", 0, 1, changed, detached)}, []record.ID{"a"}},
		"a later live run":     {[]Summary{ran("b", "gen", 4, 4, live), a}, []record.ID{"a", "b"}},
		"an earlier live run":  {[]Summary{a, ran("b", "gen", 1, 1, live)}, []record.ID{"a"}},
	} {
		var got []record.ID
		if latest, found := Latest(tc.runs, tc.runs, HasResult); found {
			for _, run := range append([]Summary{latest}, Alternatives(latest, tc.runs, HasResult)...) {
				got = append(got, run.ID)
			}
		}
		require.Equal(t, tc.want, got, name)
	}
}
