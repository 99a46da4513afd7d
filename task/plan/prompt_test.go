package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNameFromPrompt(t *testing.T) {
	for prompt, name := range map[string]string{
		"":                             "",
		"\n  Fix the\tlogin \r\nmore":  "Fix the login",
		"call it with TOKEN=abc today": "call it with TOKEN=*** today",
		strings.Repeat("words, ", 20):  strings.Repeat("words, ", 7) + "words…",
		strings.Repeat("語", 100):       strings.Repeat("語", 59) + "…",
	} {
		require.Equal(t, name, NameFromPrompt(prompt))
	}
}

func TestWhichArgumentsAreProse(t *testing.T) {
	require.True(t, isProse([]string{"fix the login"}))
	for _, args := range [][]string{
		nil, {""}, {"word "}, {"a b", "c d"}, {" --model big"}, {"use\nPASSWORD=x here"}, {"see https://a:b@c/ now"},
	} {
		require.False(t, isProse(args), "%q", args)
	}
}
