package pathswap

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func examples() map[string]string {
	return map[string]string{
		"/src/app":                   "/w",
		"/src/app/x:/src/app/y\n":    "/w/x:/w/y\n",
		"in /src/app. Then":          "in /w. Then",
		"sqlite:////src/app/db":      "sqlite:////w/db",
		"cc @/src/app/flags":         "cc @/w/flags",
		"-I/src/app/include":         "-I/w/include",
		"file:///src/app/x":          "file:///w/x",
		`"a\n/src/app"`:              `"a\n/w"`,
		"\x1b[1;31m/src/app/x":       "\x1b[1;31m/w/x",
		"\x1b[01m\x1b[K/src/app/x.c": "\x1b[01m\x1b[K/w/x.c",
		"/src/app2 /src/app.bak":     "/src/app2 /src/app.bak",
		"/src/app-old /src/ap":       "/src/app-old /src/ap",
		"/mnt/src/app ./src/app":     "/mnt/src/app ./src/app",
		`/my app/x /my\ app/y`:       `/w/x /w/y`,
	}
}

func TestOnlyWholePathsAreReplaced(t *testing.T) {
	swap := New("/src/app", "/w").And("/my app", "/w")
	for text, want := range examples() {
		require.Equal(t, want, swap.String(text))
	}
	require.Equal(t, "/src/app", Swap{}.String("/src/app"))
}

func FuzzAStreamIsReplacedAsAWhole(f *testing.F) {
	for text := range examples() {
		f.Add(text, uint8(0))
		f.Add(text, uint8(4))
	}
	swap := New("/src/app", "/w").And("/my app", "/w")
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var out strings.Builder
		w := swap.Writer(&out)
		for rest := text; rest != ""; {
			n := min(len(rest), int(size)+1)
			_, err := w.Write([]byte(rest[:n]))
			require.NoError(t, err)
			rest = rest[n:]
		}
		require.NoError(t, w.Flush())
		require.Equal(t, swap.String(text), out.String())
	})
}
