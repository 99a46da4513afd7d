package git_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMovedIndexIsLikeOneThatWasRead(t *testing.T) {
	for name, script := range map[string]string{
		"nothing":               "",
		"a file and a mode":     "edit 1 one; chmod +x d/g",
		"a file to a directory": "rm f; mkdir f; touch f/inner",
		"a directory to a link": "rm -r d; ln -s f d",
		"a deletion":            "rm -r d",
		"many files":            "mkdir many; seq 300 | split -l1 -a3 - many/",
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, "")
			from := h.commit("base", "mkdir d; touch d/g")
			to := h.commit(from, script)
			moved, read := h.repo.OnIndex(h.Path("moved")), h.repo.OnIndex(h.Path("read"))
			require.NoError(t, moved.ReadTree(t.Context(), from.Tree()))
			require.NoError(t, read.ReadTree(t.Context(), to.Tree()))

			_, err := moved.MoveIndex(t.Context(), from.Tree(), to.Tree())
			require.NoError(t, err)
			want, err := read.Entries(t.Context())
			require.NoError(t, err)
			got, err := moved.Entries(t.Context())
			require.NoError(t, err)
			require.Equal(t, want, got)
		})
	}
}
