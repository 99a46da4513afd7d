package upkeep

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
	"devtask/internal/proc"
	"devtask/task/history"
	site "devtask/task/project"
	"devtask/task/record"
)

func TestAnInterruptedDropLeavesNoRefWithoutItsRecord(t *testing.T) {
	box := gittest.New(t)
	box.Sh(box.Dir, `for name in here other; do git init -q $name; git -C $name commit -q --allow-empty -m first; done
		git -C other update-ref refs/devtask/runs/gggggg/result HEAD`)
	s, err := site.Open(t.Context(), site.Options{Dir: box.Path("here"), Env: box.Env, Procs: proc.NewRunner()})
	require.NoError(t, err)
	const id record.ID = "gggggg"
	require.NoError(t, s.Store.Create(record.Run{ID: id, Dir: s.Store.Folder(id, "")}))
	require.NoError(t, s.Home.Mark())
	runs := []history.Summary{{ID: id, Repo: box.Path("other"), Pins: true}}
	pins := func() string { return box.Sh(box.Path("other"), "git for-each-ref refs/devtask") }

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, Drop(interrupted, s, runs), context.Canceled)
	require.Equal(t, []record.ID{id}, s.Store.IDs())
	require.NotEmpty(t, pins())

	require.NoError(t, Drop(t.Context(), s, runs))
	require.Empty(t, s.Store.IDs())
	require.Empty(t, pins())
}
