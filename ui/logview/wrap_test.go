package logview

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWrap(t *testing.T) {
	for line, want := range map[string]string{
		"short":                      "short",
		"use --from work or wip/a-b": "use --from|work or |wip/a-b",
		"0123456789012 x":            "0123456789|012 x",
		"   indentedlongword":        "   indente|dlongword",
		"ten chars! ":                "ten chars!",
		"x日本語日本語":                    "x日本語日|本語",
		"\x1b[31mred red red\x1b[m":  "\x1b[31mred red \x1b[m|\x1b[31mred\x1b[m",
	} {
		require.Equal(t, want, strings.Join(Wrap(line, 10), "|"), line)
	}
}
