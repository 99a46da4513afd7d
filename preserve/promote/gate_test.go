package promote

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/project"
	"devtask/task/record"
)

func TestWhichResultsAreRefused(t *testing.T) {
	for want, change := range map[string]func(*record.Run){
		"":                           func(*record.Run) {},
		"did not pass as a task":     func(r *record.Run) { r.Status = record.Fail },
		"a result that did not pass": func(r *record.Run) { r.Origin = &record.Origin{} },
		"was discarded":              func(r *record.Run) { r.Result.Discarded = true },
		"sits on uncommitted work":   func(r *record.Run) { r.Base.Snapshot = true },
		"submodule commits":          func(r *record.Run) { r.Result.Extras = []string{"lib.bundle"} },
	} {
		run := record.Run{Status: record.Pass, Base: &record.Base{}, Result: &record.Result{}}
		change(&run)
		if err := Check(t.Context(), project.Result{Run: run}); want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}
