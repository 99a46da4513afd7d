package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestEveryOnlyCopyIsIrreplaceable(t *testing.T) {
	with := func(result record.Result) Summary { return Summary{HasResult: true, Result: result} }
	var (
		patch     = with(record.Result{Digest: "d"})
		different = with(record.Result{Digest: "e"})
		unknown   = with(record.Result{})
		applied   = with(record.Result{Digest: "d", Applied: true})
		discarded = with(record.Result{Digest: "d", Discarded: true, Extras: []string{"x"}})
		branch    = with(record.Result{Digest: "d", Branch: "wip"})
		extras    = with(record.Result{Digest: "d", Branch: "wip", Applied: true, Extras: []string{"x"}})
		elsewhere = Summary{HasResult: true, Result: patch.Result, Repo: "other"}
	)
	onBranch := func(run Summary) bool { return run.Result.Branch != "" }
	// The runs are called a, b and so on, from the newest.
	for name, c := range map[string]struct {
		runs []Summary
		want string
	}{
		"no result":                       {[]Summary{{}}, ""},
		"a kept worktree":                 {[]Summary{{Unsaved: true}}, "a"},
		"a file that an apply replaced":   {[]Summary{{OnlyCopy: true}}, "a"},
		"dealt with, or on a branch":      {[]Summary{applied, discarded, branch}, ""},
		"what the commit cannot hold":     {[]Summary{patch, extras}, "ab"},
		"the newest of equal results":     {[]Summary{patch, different, patch}, "ab"},
		"no digest is equal to another":   {[]Summary{unknown, unknown}, "ab"},
		"equal, in another repository":    {[]Summary{patch, elsewhere}, "ab"},
		"a twin that may go is no excuse": {[]Summary{applied, discarded, branch, patch}, "d"},
	} {
		for i := range c.runs {
			c.runs[i].ID = record.ID(rune('a' + i))
		}
		want := map[record.ID]bool{}
		for _, id := range c.want {
			want[record.ID(id)] = true
		}
		require.Equal(t, want, Irreplaceable(c.runs, onBranch), name)
	}
}

func TestRecentKeepsOnlyCopiesForTheirTime(t *testing.T) {
	now := time.Now()
	holding := func(key string, status record.Status, age time.Duration) Summary {
		return Summary{HoldsOutputs: true, TaskKey: key, Status: status, StartedAt: now.Add(-age)}
	}
	passed, failed := holding("build", record.Pass, 0), holding("build", record.Fail, 0)
	const late = KeepOnlyCopies + time.Hour
	for name, c := range map[string]struct {
		newer, older Summary
		isKept       bool
	}{
		"another task came after": {holding("test", record.Pass, 0), passed, true},
		"it is too old":           {Summary{}, holding("build", record.Pass, late), false},
		"it is superseded":        {passed, passed, false},
		"a failure came after":    {failed, passed, true},
		"two failures":            {failed, failed, false},
		"two commands":            {holding("", record.Pass, 0), holding("", record.Pass, 0), true},
		"it replaced a file":      {passed, Summary{TaskKey: "build", ReplacedAt: now}, true},
		"it did so long ago":      {passed, Summary{ReplacedAt: now.Add(-late)}, false},
	} {
		c.newer.ID, c.older.ID = "newer", "older"
		require.Equal(t, c.isKept, Recent([]Summary{c.newer, c.older}, now)["older"], name)
	}
}
