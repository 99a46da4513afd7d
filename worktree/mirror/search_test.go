package mirror

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

func TestEveryPathToTheCheckoutIsFound(t *testing.T) {
	top := disk.Resolve(t.TempDir())
	require.NoError(t, os.MkdirAll(top+"/home/app/src", 0o777))
	require.NoError(t, os.MkdirAll(top+"/home/other", 0o777))
	for link, target := range map[string]string{"short": "home/app", "above": "home", "my src": "home/app/src"} {
		require.NoError(t, os.Symlink(target, filepath.Join(top, link)))
	}
	relocation := FromCheckout(top+"/home/app", "/tree")
	for text, want := range map[string]string{
		"-I$TOP/home/app/src":    "-I/tree/src",
		"'$TOP/short/a.c'":       "'/tree/a.c'",
		"a:$TOP/above/app:b":     "a:/tree:b",
		`"$TOP/my src/a.c"`:      `"/tree/src/a.c"`,
		"$TOP/above/other/a.c":   "$TOP/above/other/a.c",
		"$TOP/above/application": "$TOP/above/application",
	} {
		text, want = strings.ReplaceAll(text, "$TOP", top), strings.ReplaceAll(want, "$TOP", top)
		require.Equal(t, want, swapOf(relocation.replacementsIn([]byte(text), nil)...).String(text))
	}
}

func TestAPathIsFoundAcrossTwoChunks(t *testing.T) {
	file := filepath.Join(t.TempDir(), "large")
	require.NoError(t, os.WriteFile(file, []byte(strings.Repeat(" ", chunkSize-4)+"/the/tree/a"), 0o666))
	found, err := FromWorktree("/the/tree", "/app").replacementsInFile(t.Context(), file)
	require.NoError(t, err)
	require.Equal(t, []replacement{{"/the/tree", "/app"}}, found)
}
