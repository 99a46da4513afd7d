package git_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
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

func TestTheCacheOfRefsFollowsEveryChange(t *testing.T) {
	h := newHistory(t, "")
	if h.repo.UsesReftable() {
		t.Skip("only loose refs are cached")
	}
	home, err := disk.MakeArea(filepath.Join(h.repo.Common, "devtask"))
	require.NoError(t, err)
	h.Sh(h.repo.Root, `seq -f 'create refs/heads/feat/edit-g%05g HEAD' 200 | git update-ref --stdin
		git branch feat/own; git branch feat/below/own; git commit -q --allow-empty -m next`)
	read := func() git.RefValues {
		_, err := scan.Now(string(home))
		require.NoError(t, err)
		refs, err := h.repo.RefValues(t.Context())
		require.NoError(t, err)
		return refs
	}
	before := read()
	// This shows that the cache is in use, since no git writes a ref in place.
	file := filepath.Join(h.repo.Common, "refs/heads/feat/edit-g00001")
	require.NoError(t, os.Truncate(file, 0))
	require.Equal(t, before, read())
	require.NoError(t, os.WriteFile(file, []byte(before["refs/heads/feat/edit-g00001"]+"\n"), 0o600))

	for _, change := range []string{
		"git rev-parse HEAD > .git/refs/heads/feat/own",
		"git branch -f feat/below/own",
		"git branch -f feat/edit-g00002",
		"git branch -qD feat/edit-g00003",
		"git branch feat/new/one",
		"echo damaged > .git/devtask/refs-1.cache",
		"git pack-refs --all; git branch -f feat/edit-g00004",
	} {
		h.Sh(h.repo.Root, change)
		require.Equal(t, git.ReadRefs(h.repo.Common), read(), change)
		require.Equal(t, git.ReadRefs(h.repo.Common), read(), "again after "+change)
	}
}
