package history

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"devtask/task/record"
)

func TestOfTask(t *testing.T) {
	older := Summary{ID: "older", Task: "test", Project: "/p"}
	checked := record.Checked{Run: "agent"}
	for name, c := range map[string]struct {
		newest Summary
		want   record.ID
	}{
		"the same task":     {Summary{Task: "test", Project: "/p"}, "newest"},
		"one that failed":   {Summary{Task: "test", Project: "/p", Status: record.Fail}, "newest"},
		"a shared worktree": {Summary{Task: "build+test", Project: "/p"}, "newest"},
		"another task":      {Summary{Task: "test:unit", Project: "/p"}, "older"},
		"another directory": {Summary{Task: "test", Project: "/p/web"}, "older"},
		"a check":           {Summary{Task: "test", Project: "/p", Checked: checked}, "older"},
		"a live follow-up": {
			Summary{Task: "test", Project: "/p", Checked: checked, Status: record.Running}, "newest",
		},
		"a round of --watch": {Summary{Task: "test", Project: "/p", Kind: record.KindWatch}, "older"},
		"a commit of --each": {Summary{Task: "test", Project: "/p", Kind: record.KindEach}, "older"},
	} {
		c.newest.ID = "newest"
		got, _ := OfTask([]Summary{c.newest, older}, "test", "/p")
		assert.Equal(t, c.want, got.ID, name)
		_, found := OfTask([]Summary{c.newest}, "test", "/p")
		assert.Equal(t, name != "another task", found, "%s, alone", name)
	}
}
