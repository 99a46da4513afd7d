package apply

import (
	"encoding/gob"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
	"devtask/task/project"
	"devtask/task/record"
)

// projectWithJournals has the runs gggggg and hhhhhh, with journals under the given names.
func projectWithJournals(t *testing.T, journals map[string]Note) *project.Project {
	t.Helper()
	box := gittest.New(t)
	box.Sh(box.Dir, "git init -q app")
	proj, err := project.Open(t.Context(), project.Options{Dir: box.Path("app"), Env: box.Env})
	require.NoError(t, err)
	for _, id := range []record.ID{"gggggg", "hhhhhh"} {
		run := record.Run{Version: record.Version, ID: id, Status: record.Pass, Dir: proj.Store.RunDir(id, "")}
		require.NoError(t, proj.Store.Create(run))
	}
	for name, note := range journals {
		dir := proj.Home.Path("runs", note.Run, name)
		require.NoError(t, os.Mkdir(dir, 0o700))
		file, err := os.Create(filepath.Join(dir, "note"))
		require.NoError(t, err)
		require.NoError(t, gob.NewEncoder(file).Encode(note))
		require.NoError(t, file.Close())
	}
	return proj
}

func TestWhichApplyIsUndone(t *testing.T) {
	g, h := Note{Run: "gggggg", Worktree: "."}, Note{Run: "hhhhhh", Worktree: "."}
	elsewhere := Note{Run: "hhhhhh", Worktree: "worktrees/other", Root: "/other"}
	type journals = map[string]Note
	for name, c := range map[string]struct {
		journals      journals
		run           record.ID
		want, wantErr string
	}{
		"the latest of any run":     {journals: journals{"apply-1": h, "apply-2": g}, want: "2"},
		"the latest of a named run": {journals: journals{"apply-1": h, "apply-2": g}, run: "hhhhhh", want: "1"},
		"not one that was undone":   {journals: journals{"apply-1": g, "undone-apply-2": g}, want: "1"},
		"not another checkout's":    {journals: journals{"apply-1": g, "apply-2": elsewhere}, want: "1"},
		"only another checkout's":   {journals: journals{"apply-1": elsewhere}, wantErr: "devtask -C /other apply"},
		"none":                      {wantErr: "no run in the history is applied"},
	} {
		past, _, _, err := lastApply(t.Context(), projectWithJournals(t, c.journals), c.run)
		if c.wantErr != "" {
			require.ErrorContains(t, err, c.wantErr, name)
			continue
		}
		require.NoError(t, err, name)
		require.Equal(t, c.want, past.Stamp, name)
	}
}

func TestEarlierPartialAppliesAreListedLatestFirst(t *testing.T) {
	whole := Note{Run: "gggggg", Worktree: "."}
	part := Note{Run: "gggggg", Worktree: ".", Taken: Part{"a": nil}}
	elsewhere := Note{Run: "gggggg", Worktree: "worktrees/other", Taken: part.Taken}
	proj := projectWithJournals(t, map[string]Note{
		"apply-1": part, "apply-2": whole, "apply-3": elsewhere, "apply-4": part, "apply-5": part,
	})
	var stamps []string
	for _, past := range partsBefore(proj, appliedJournal{Note: part, Stamp: "5"}) {
		stamps = append(stamps, past.Stamp)
	}
	require.Equal(t, []string{"4", "1"}, stamps)
}
