package remote

import (
	"archive/tar"
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnArchiveWritesOnlyWhatIsAllowedInItsDirectory(t *testing.T) {
	outer := t.TempDir()
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, header := range []tar.Header{
		{Name: "artifacts/good"},
		{Name: "artifacts/../run.json"},
		{Name: "../artifacts/up"},
		{Name: outer + "/absolute"},
		{Name: "artifacts/link", Typeflag: tar.TypeSymlink, Linkname: ".."},
		{Name: "artifacts/link/run.json"},
		{Name: "artifacts/hard", Typeflag: tar.TypeLink, Linkname: "run.json"},
		{Name: "artifacts/fifo", Typeflag: tar.TypeFifo},
	} {
		require.NoError(t, archive.WriteHeader(&header))
	}
	require.NoError(t, archive.Close())

	dir := t.TempDir()
	intake := Extractor{Allow: func(name string, _ bool) bool { return strings.HasPrefix(name, "artifacts/") }}
	written, refused, err := intake.Extract(&data, dir)
	require.NoError(t, err)
	require.Equal(t, []string{"artifacts/good", "artifacts/link"}, written)
	require.Len(t, refused, 6)
	require.NoFileExists(t, filepath.Join(dir, "run.json"))
	require.NoFileExists(t, filepath.Join(outer, "absolute"))
}
