package sweep

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
	"devtask/internal/proc"
	"devtask/task/history"
	"devtask/task/project"
	"devtask/task/record"
)

func TestAnInterruptedDropLeavesNoRefWithoutItsRecord(t *testing.T) {
	box := gittest.New(t)
	box.Sh(box.Dir, `for name in here other; do git init -q $name; git -C $name commit -q --allow-empty -m first; done
		git -C other update-ref refs/devtask/runs/gggggg/result HEAD`)
	proj, err := project.Open(t.Context(),
		project.Options{Dir: box.Path("here"), Env: box.Env, Procs: proc.NewRunner()})
	require.NoError(t, err)
	const id record.ID = "gggggg"
	require.NoError(t, proj.Store.Create(record.Run{ID: id, Dir: proj.Store.RunDir(id, "")}))
	require.NoError(t, proj.Home.Mark())
	runs := []history.Summary{{ID: id, Repo: box.Path("other"), Pins: true}}
	pins := func() string { return box.Sh(box.Path("other"), "git for-each-ref refs/devtask") }

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, Drop(interrupted, proj, runs), context.Canceled)
	require.Equal(t, []record.ID{id}, proj.Store.IDs())
	require.NotEmpty(t, pins())

	require.NoError(t, Drop(t.Context(), proj, runs))
	require.Empty(t, proj.Store.IDs())
	require.Empty(t, pins())
}
