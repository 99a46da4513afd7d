package git_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
)

func TestManyLooseRefsAreReadAsGitReadsThem(t *testing.T) {
	h := newHistory(t, "")
	h.Sh(h.repo.Root, `git branch moved; git branch packed; git pack-refs --all
		git commit -q --allow-empty -m next; git branch -f moved
		seq 700 | sed 's|.*|create refs/heads/a/b/& HEAD|' | git update-ref --stdin
		git symbolic-ref refs/heads/a/link refs/heads/moved`)
	listed, err := h.repo.Refs(t.Context())
	require.NoError(t, err)
	want := git.RefValues{}
	for _, ref := range listed {
		want[ref.Name] = string(ref.Commit)
	}
	want["refs/heads/a/link"] = "ref: refs/heads/moved"
	h.Sh(h.repo.Root, `git update-ref refs/devtask/own HEAD; cd .git/refs/heads
		cp moved moved.lock; mkfifo fifo; echo damaged > damaged; ln -s . loop`)
	require.Equal(t, want, git.ReadRefs(h.repo.Common))
}
