package rewrite

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

func TestAFileThatGrowsAfterItsStatIsReadWhole(t *testing.T) {
	sizes := []int{0, 1, smallFile - 1, smallFile, smallFile + 1}
	file := filepath.Join(t.TempDir(), "file")
	for i, size := range sizes {
		require.NoError(t, os.WriteFile(file, bytes.Repeat([]byte("x"), size), 0o600))
		info, err := os.Lstat(file)
		require.NoError(t, err)
		for _, grown := range sizes[i:] {
			require.NoError(t, os.Truncate(file, int64(grown)))
			want, err := disk.Digest(file)
			require.NoError(t, err)
			got, err := digest(file, info, nil)
			require.NoError(t, err)
			require.Equal(t, want, got, "from %d to %d bytes", size, grown)
		}
	}
}
