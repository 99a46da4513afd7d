package mirror

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/scan"
)

func TestEntries(t *testing.T) {
	root := t.TempDir()
	rulesIn := map[string]string{".venv": "# made\n*\n", "src": "*\n", "lib": "# not *\n.gitignore\n*.o\n"}
	for dir, rules := range rulesIn {
		require.NoError(t, os.Mkdir(filepath.Join(root, dir), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(root, dir, ".gitignore"), []byte(rules), 0o666))
	}
	ignored := []string{
		".venv/.gitignore", ".venv/lib", "src/.gitignore", "src/a.o", "out", "out/inner", "lib/.gitignore",
	}
	require.Equal(t, []string{".venv", "lib/.gitignore", "out", "src/.gitignore", "src/a.o"},
		Entries(root, ignored, scan.Set{"src": true}))
}
