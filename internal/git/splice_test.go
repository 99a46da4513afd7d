package git_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
)

func TestASplicedTreeIsTheOneThatAnIndexGives(t *testing.T) {
	names := []string{"a", "a.b", "a0", "a-", "f", "*", ":(top)", "é\n"}
	modes := []git.Mode{git.ModeAbsent, git.ModeAbsent, "100644", "100755", git.ModeSymlink, git.ModeGitlink}
	for seed, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			h := newHistory(t, "--object-format="+format)
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			blobs := strings.Fields(h.Sh(h.repo.Root, "for i in 1 2; do echo $i | git hash-object -w --stdin; done"))
			index, tree := h.repo.OnIndex(h.Path("index")), git.Tree("base")
			for round := range 60 {
				entries := make([]git.IndexEntry, 1+random.IntN(8))
				for i := range entries {
					parts := make([]string, 1+random.IntN(3))
					for j := range parts {
						parts[j] = names[random.IntN(len(names))]
					}
					entries[i] = git.IndexEntry{
						Path: strings.Join(parts, "/"), Mode: modes[random.IntN(len(modes))],
						Object: blobs[random.IntN(2)],
					}
				}
				had, err := h.repo.ListTree(t.Context(), tree)
				require.NoError(t, err)
				for _, entry := range had {
					if random.IntN(5) == 0 {
						entries = append(entries, git.Removal(entry.Path, git.Commit(blobs[0])))
					}
				}
				for i := 0; round == 50 && i < 300; i++ {
					path := fmt.Sprint("a/", i, "/f")
					entries = append(entries, git.IndexEntry{Path: path, Mode: "100644", Object: blobs[0]})
				}
				s, err := h.repo.Splice(t.Context(), tree, git.EntryPaths(entries))
				require.NoError(t, err)
				first := s.Entries(git.EntryPaths(entries))
				require.NoError(t, s.Set(entries))
				got, err := s.Store(t.Context())
				require.NoError(t, err)
				want, err := h.repo.Diff(t.Context(), tree, got)
				require.NoError(t, err, "every directory is stored")
				changes, err := s.Diff(t.Context(), first)
				require.NoError(t, err)
				require.Equal(t, want, changes)

				require.NoError(t, index.ReadTree(t.Context(), tree))
				require.NoError(t, index.SetEntries(t.Context(), entries))
				tree, err = index.WriteTree(t.Context())
				require.NoError(t, err)
				require.Equal(t, tree, got, "round %d: %v", round, entries)
			}
		})
	}
}

func TestASpliceRefusesWhatGitForbids(t *testing.T) {
	h := newHistory(t, "")
	blob := h.Sh(h.repo.Root, "git rev-parse base:f")
	for _, path := range []string{".git", "a/.GIT/x", "../x", "a/./b", "a//b", "/a", "a/", "", ".gitmodules"} {
		link := git.IndexEntry{Path: path, Mode: git.ModeSymlink, Object: blob}
		_, err := h.repo.TreeWith(t.Context(), "base", []git.IndexEntry{link})
		require.ErrorContains(t, err, "git does not allow", path)
	}
}

func TestASpliceAddsFilesAsGitDoes(t *testing.T) {
	for _, count := range []string{"1", "60"} {
		t.Run(count, func(t *testing.T) {
			h := newHistory(t, "")
			base := h.commit("base", `mkdir d; printf 'a\r\n' > d/crlf; touch d/run d/gone; chmod +x d/run
				seq `+count+` | split -l1 - d/x`)
			paths := strings.Fields(h.Sh(h.repo.Root, `git config core.fileMode false; git config core.autocrlf true
				printf 'b\r\n' | tee d/crlf d/new d/x* > /dev/null; chmod -x d/run; rm d/gone
				ls -d d/*; echo d/gone`))
			s, err := h.repo.Splice(t.Context(), base.Tree(), paths)
			require.NoError(t, err)
			require.NoError(t, s.Add(t.Context(), h.repo.OnIndex(h.Path("index")), paths))
			tree, err := s.Store(t.Context())
			require.NoError(t, err)
			require.Equal(t, h.Sh(h.repo.Root, "git add -A; git write-tree"), string(tree))
		})
	}
}
