package run

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
	"devtask/task/record"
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
		require.Equal(t, c.want, memoKey{digest: "key"}.filing(outcome{status: c.status}, tree).memoKey, c)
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
