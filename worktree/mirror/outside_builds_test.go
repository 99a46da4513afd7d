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
