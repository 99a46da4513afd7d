package config

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// A glob that is accepted stays in the project, is in its final form, and matches the same files once it is
// rooted in a directory whose name looks like a glob.
func FuzzGlob(f *testing.F) {
	f.Add("src/**/**/*.go", "src/a/b.go")
	f.Add("./{a,b/[c-e]}/", "b/d/file")
	f.Add(`a\*`, "a*")
	f.Add("a/../..", "x")
	f.Add(".", "x")
	f.Fuzz(func(t *testing.T, written, file string) {
		glob, err := ParseGlob(written)
		if err != nil {
			return
		}
		require.True(t, filepath.IsLocal(glob), glob)
		again, err := ParseGlob(glob)
		require.NoError(t, err)
		require.Equal(t, glob, again)

		if !fs.ValidPath(file) || file == "." || !Matches([]string{glob}, file) {
			return
		}
		const folder = "we[b]*"
		rooted := Rooted(folder, []string{glob})
		require.True(t, Matches(rooted, folder+"/"+file))
		require.False(t, Matches(rooted, "web/"+file))
	})
}
