package text

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDecode(t *testing.T) {
	for saved, want := range map[string]string{
		"":                              "",
		"\ufeff\ufeffé\r\n":             "é\n",
		"a\rb\r\r\nc":                   "a\nb\nc",
		"\xe9 \x80":                     "é €",
		"\xff\xfea\x00\x3d\xd8\x00\xde": "a😀",
		"\xfe\xff\x00a\x00\r":           "a\n",
		"a\x00\xe9\x00":                 "aé",
		"\x00a\x00\xe9":                 "aé",
		"\xff\xfea\x00\n":               "a",
		"\xff\xfe\x3d\xd8a\x00":         "\ufffda",
	} {
		require.Equal(t, want, Decode([]byte(saved)), "%q", saved)
	}
}
