package record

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
