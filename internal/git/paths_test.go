package git_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPatchedPathsNameARenamedFileOnce(t *testing.T) {
	h := newHistory(t, "")
	to := h.commit("base", `git mv f g; echo new > 'a"b'`)
	paths, err := h.repo.PatchedPaths(t.Context(), "base", to.Tree())
	require.NoError(t, err)
	require.Equal(t, []string{`a"b`, "g"}, paths)
}

func TestAnExportFollowsAttributesThatAreNotOnDisk(t *testing.T) {
	h := newHistory(t, "")
	from := h.commit("base", `mkdir -p ':[a]/b'; echo '*.x ident' > .gitattributes
		echo '*.x eol=crlf' > ':[a]/.gitattributes'`)
	to := h.commit(from, `echo '$Id$' > ':[a]/b/new.x'`)
	h.Sh(h.repo.Root, "git checkout -q base")
	changes, err := h.repo.Diff(t.Context(), from.Tree(), to.Tree())
	require.NoError(t, err)
	view, err := h.repo.ForExport(t.Context(), h.Path("index"), to.Tree(), changes)
	require.NoError(t, err)
	require.NoError(t, view.ExportPaths(t.Context(), h.Path("out"), []string{":[a]/b/new.x"}))
	require.Equal(t, "$Id: "+changes[0].Object+" $R", h.Sh(h.Dir, `tr '\r' R < 'out/:[a]/b/new.x'`))
	entries, err := view.Entries(t.Context())
	require.NoError(t, err)
	require.Len(t, entries, 3, "f is left out")
}
