package hints

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"devtask/task/record"
)

func TestSuspects(t *testing.T) {
	build := record.Run{ID: "build", Outputs: &record.Outputs{Made: []string{"dist/", "a.o"}}}
	without, with := &record.Run{}, &record.Run{Earlier: []record.EarlierRun{{ID: "build"}}}
	edit := []string{"src/a.c"}
	for name, c := range map[string]struct {
		lastPass *record.Run
		changed  []string
		output   string
		want     bool
	}{
		"the same code passed without them":  {without, nil, "FAIL", true},
		"the same code passed with them":     {with, nil, "FAIL dist/x.js", false},
		"an edit":                            {without, edit, "FAIL", false},
		"an edit, and one of them is named":  {without, edit, "FAIL dist/x.js", true},
		"the edit is named too":              {without, edit, "a.c:3: error\nmake: *** [a.o] Error 1", false},
		"no pass":                            {nil, nil, "FAIL", false},
		"no pass, and one of them is named":  {nil, nil, "bad magic in a.o.", true},
		"no pass, and a longer name is used": {nil, nil, "FAIL data.o distance a.out", false},
	} {
		facts := Leftovers{
			Output: c.output, Runs: []record.Run{build}, LastPass: c.lastPass,
			ChangedSince: func(record.Run) ([]string, error) { return c.changed, nil },
		}
		assert.Equal(t, c.want, len(facts.Suspects()) > 0, name)
	}
}

func TestIsRefusedWrite(t *testing.T) {
	for output, want := range map[string]bool{
		"touch: cannot touch '/a': Permission denied": true,
		"Error: EACCES, mkdir '/a'":                   true,
		"git@host: Permission denied (publickey).":    false,
		"1 test failed":                               false,
	} {
		assert.Equal(t, want, IsRefusedWrite(output, new(1)), output)
	}
	assert.False(t, IsRefusedWrite("sh: ./script: Permission denied", new(126)))
}
