package sweep

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/history"
	"devtask/task/record"
)

func TestWhichRunsAreBeyondTheLimits(t *testing.T) {
	const third = history.MaxBytes / 3
	weigh := func(runs []history.Summary) (total int64) {
		for _, run := range runs {
			total += run.Bytes
		}
		return total
	}
	for name, tc := range map[string]struct {
		// sizes are those of the runs a, b, c and so on, newest first.
		sizes []int64
		ours  record.ID
		keep  int
		want  string
	}{
		"none":                          {keep: 2},
		"within both":                   {sizes: []int64{1, 1}, keep: 2},
		"too many":                      {sizes: []int64{1, 1, 1, 1}, keep: 2, want: "cd"},
		"too large":                     {sizes: []int64{third, third, third, third}, keep: 9, want: "d"},
		"the newest stays":              {sizes: []int64{4 * third, 1}, keep: 9, want: "b"},
		"ours takes the room":           {sizes: []int64{third, 1, 3 * third}, ours: "c", keep: 9, want: "ab"},
		"ours does not count":           {sizes: []int64{1, 1, 1}, ours: "c", keep: 1, want: "b"},
		"the call alone passes the sum": {sizes: []int64{1, 1}, ours: "a", keep: -3, want: "b"},
	} {
		var all []history.Summary
		for i, size := range tc.sizes {
			all = append(all, history.Summary{ID: record.ID(rune('a' + i)), Bytes: size})
		}
		ours := map[record.ID]bool{}
		if tc.ours != "" {
			ours[tc.ours] = true
		}
		got := ""
		for _, run := range beyondLimits(all, ours, tc.keep, weigh) {
			got += string(run.ID)
		}
		require.Equal(t, tc.want, got, name)
	}
}
