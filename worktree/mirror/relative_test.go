package mirror

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRelativePathsOutOfTheTreeKeepTheirTarget(t *testing.T) {
	const virtual = "./.yarn/__virtual__/a-virtual-1f/"
	for ours, theirs := range map[string]string{
		"./":                         "./",
		"./packages/a/":              "./packages/a/",
		"../shared/":                 "../shared/",
		"../../cache/a.zip/a/":       "../../../../cache/a.zip/a/",
		virtual + "1/packages/a/":    virtual + "1/packages/a/",
		virtual + "0/cache/a.zip/a/": virtual + "0/cache/a.zip/a/",
		virtual + "3/cache/a.zip/a/": virtual + "5/cache/a.zip/a/",
	} {
		home := t.TempDir()
		checkout, tree := home+"/app", home+"/trees/0/app"
		original, mirrored, applied := checkout+"/web/.pnp.cjs", tree+"/web/.pnp.cjs", home+"/applied"
		for _, file := range []string{original, mirrored} {
			require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		}
		entry := func(location string) string { return `"packageLocation": "` + location + `",` }
		require.NoError(t, os.WriteFile(original, []byte(entry(ours)), 0o600))

		require.NoError(t, FromCheckout(checkout, tree).CopyFile(original, mirrored, mirrored))
		require.NoError(t, FromWorktree(tree, checkout).CopyFile(mirrored, applied, original))
		for file, want := range map[string]string{mirrored: theirs, applied: ours} {
			got, err := os.ReadFile(file)
			require.NoError(t, err)
			require.Equal(t, entry(want), string(got))
		}
		require.True(t, FromWorktree(tree, checkout).Same(mirrored, original), ours)
	}
}
