package mirror

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALinkInThePlaceOfABuildDirectoryIsCopiedThrough(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(root+"/Cargo.toml", nil, 0o600))
	require.NoError(t, os.WriteFile(outside+"/CACHEDIR.TAG", nil, 0o600))
	for name, want := range map[string]bool{"target": true, "models": false} {
		require.NoError(t, os.Symlink(outside, root+"/"+name))
		require.Equal(t, want, IsCopiedThrough(root, name), name)
	}
}

func TestALinkBelowTheTopIsSearchedLessFar(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.MkdirAll(outside+"/a/b/c/d", 0o777))
	require.NoError(t, os.WriteFile(outside+"/a/b/c/d/Makefile", []byte("VPATH = "+root+"\n"), 0o600))
	require.True(t, linksToBuild("out", outside, root))
	require.True(t, linksToBuild("lib/out", outside+"/a/b", root))
	require.False(t, linksToBuild("data/1", outside, root))
}
