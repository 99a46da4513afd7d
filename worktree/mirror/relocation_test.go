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

func TestSerializedStringsGetTheirNewLengths(t *testing.T) {
	swap := swapOf(replacement{"/app", "/work/tree"})
	for text, want := range map[string]string{
		`root=/app/src`:            `root=/work/tree/src`,
		`s:8:"/app/src";i:1;/app`:  `s:14:"/work/tree/src";i:1;/work/tree`,
		`s:11:"s:4:"/app";";`:      `s:18:"s:10:"/work/tree";";`,
		`s:99:"/app";`:             `s:99:"/work/tree";`,
		`s:12:"/application";/app`: `s:12:"/application";/work/tree`,
	} {
		require.Equal(t, want, swapInText(text, swap))
	}
}

func TestPickledStringsGetTheirNewLengths(t *testing.T) {
	swap := swapOf(replacement{"/app", "/work/tree"})
	const head, frame = "\x80\x04", "\x95\x10\x00\x00\x00\x00\x00\x00\x00"
	for name, c := range map[string]struct{ data, want string }{
		"a short string in a frame": {head + frame + "\x8c\x06/app/a\x94.",
			head + "X\x0c\x00\x00\x00/work/tree/a\x94."},
		"other values stay":     {head + "cos\nsep\nK\x2e\x8c\x01a\x87.", head + "cos\nsep\nK\x2e\x8c\x01a\x87."},
		"the path in bytes":     {data: head + "C\x04/app."},
		"an unknown opcode":     {data: head + "\xff."},
		"a string past the end": {data: head + "\x8c\x40/app."},
		"no end":                {data: head + "\x8c\x04/app"},
		"more after the end":    {data: head + "N./app"},
	} {
		got, isValid := swapInPickle([]byte(c.data), swap)
		if require.Equal(t, c.want != "", isValid, name); isValid {
			require.Equal(t, c.want, string(got), name)
		}
	}
}
