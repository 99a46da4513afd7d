package scan

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACursorAnswersAsLstatDoes(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(root+"/a/b", 0o777))
	for _, rel := range []string{"a/b/f", "a/f", "f"} {
		require.NoError(t, os.WriteFile(root+"/"+rel, []byte(rel), 0o600))
	}
	require.NoError(t, os.Symlink("a", root+"/link"))
	files := Cursor{Root: root}
	defer files.Close()
	for _, rel := range []string{"a/b/f", "a/f", "a/gone", "f", "f/f", "gone/f", "link", "link/f", "f"} {
		require.Equal(t, Lstat(root+"/"+rel), files.Lstat(rel), rel)
	}
}
