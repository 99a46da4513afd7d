package worktree

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/gittest"
	"devtask/internal/proc"
	"devtask/internal/scan"
)

// pool is a repository of two commits, with a cached tree of the first.
type pool struct {
	*gittest.Sandbox
	t    *testing.T
	spec Spec
	// cached is the directory of that tree.
	cached string
	second git.Commit
}

func newPool(t *testing.T) pool {
	t.Helper()
	t.Parallel()
	s := gittest.New(t)
	s.Sh(s.Dir, `git init -q repo; cd repo; mkdir deep; echo base | tee top moving deep/file
		git add .; git commit -qm first; echo next > moving; git commit -qam second`)
	repo, _, err := git.NewClient(proc.NewRunner(), s.Env).Open(t.Context(), s.Path("repo"))
	require.NoError(t, err)
	p := pool{Sandbox: s, t: t, second: git.Commit(s.Sh(repo.Root, "git rev-parse HEAD"))}
	p.spec = Spec{Repo: repo, PoolSize: 1, Base: git.Commit(s.Sh(repo.Root, "git rev-parse HEAD~"))}

	p.spec.Lease = p.lease("first")
	tree := p.create()
	require.NoError(t, tree.ReturnToPool(scan.Changes{}))
	p.cached = tree.CachedDir()
	p.spec.Lease = p.lease("second")
	return p
}

func (p pool) lease(run string) *Lease {
	home, err := disk.MakeArea(p.spec.Repo.Home())
	require.NoError(p.t, err)
	lease, err := Acquire(home, Lease{Run: run, Root: p.Path("slots")})
	require.NoError(p.t, err)
	p.t.Cleanup(func() { lease.Release() })
	return lease
}

func (p *pool) reserve() {
	p.spec.Reserved = Reserve(p.t.Context(), p.spec)
	p.spec.Reserved.Wait()
}

func (p pool) create() *Tree {
	tree, err := Create(p.t.Context(), p.spec)
	require.NoError(p.t, err)
	return tree
}

func TestACachedTreeIsScannedAgainAfterALongWaitForTheBase(t *testing.T) {
	p := newPool(t)
	p.reserve()
	p.Sh(p.cached, "echo foreign > deep/file")
	p.spec.Reserved.scannedAt = p.spec.Reserved.scannedAt.Add(-scanMaxAge)

	tree := p.create()
	require.True(t, tree.IsReused)
	require.Equal(t, "base", p.Sh(tree.Dir, "cat deep/file"))
}

func TestAChangeAfterTheScanNeverEntersTheManifest(t *testing.T) {
	for name, change := range map[string]string{
		"an edit":    "echo foreign > top",
		"a new file": "echo foreign > new",
		"a deletion": "rm top",
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t)
			p.reserve()
			p.Sh(p.cached, change)
			p.spec.Reserved.scannedAt = p.spec.Reserved.scannedAt.AddDate(1, 0, 0) // however slow this test is
			p.spec.Base = p.second

			require.Empty(t, p.Sh(p.create().Dir, "git status --porcelain"))
		})
	}
}

func TestASlotThatAnotherRunHasTakenIsLeftToIt(t *testing.T) {
	p := newPool(t)
	p.reserve()
	require.NoError(t, os.RemoveAll(p.Path("slots")))
	other := p
	other.spec.Reserved = nil
	other.spec.Lease = p.lease("other")
	theirs := other.create()

	require.NotEqual(t, theirs.Dir, p.create().Dir)
	require.Equal(t, "base", p.Sh(theirs.Dir, "cat top"))
}
