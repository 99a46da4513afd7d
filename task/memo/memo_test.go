package memo

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
	"devtask/task/record"
	"devtask/task/run/runstate"
	"devtask/worktree"
)

func TestAPassOnInputsOutsideTheKeyIsNotRemembered(t *testing.T) {
	for _, c := range []struct {
		status   record.Status
		unhashed bool
		want     string
	}{
		{record.Pass, false, "key"},
		{record.Pass, true, ""},
		{record.Fail, true, "key"},
	} {
		tree := &worktree.Tree{}
		tree.HasUnhashedInputs = c.unhashed
		m := Memo{key: memoKey{digest: "key"}}
		require.Equal(t, c.want, m.AddKey(runstate.Outcome{Status: c.status}, tree).MemoKey, c)
	}
}

func TestWhichEntriesOfATreeAreSources(t *testing.T) {
	entries := []git.IndexEntry{
		{Path: "README.md"},
		{Path: "src/a.go"},
		{Path: "src/link", Mode: git.ModeSymlink},
		{Path: "vendor/lib", Mode: git.ModeGitlink},
	}
	for glob, want := range map[string][]string{
		"README.md":          {"README.md"},
		"src":                {"src/a.go", "src/link"},
		"src/*.go":           {"src/a.go"},
		"src/**/*.go":        {"src/a.go", "src/link"},
		"vendor/lib/src/*.c": {"vendor/lib"},
		"docs/**":            nil,
	} {
		var got []string
		for _, entry := range reachedBy([]string{glob}, entries) {
			got = append(got, entry.Path)
		}
		require.Equal(t, want, got, glob)
	}
}
