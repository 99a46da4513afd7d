package text

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQuote(t *testing.T) {
	for word, want := range map[string]string{
		"":        "''",
		"café":    "café",
		"--a=b,c": "--a=b,c",
		"done":    "done",
		"a b":     "'a b'",
		"$HOME":   "'$HOME'",
		"HEAD^":   "'HEAD^'",
		"a\nb":    "'a\nb'",
		"it's $1": `"it's \$1"`,
		"it's!":   `'it'\''s!'`,
	} {
		require.Equal(t, want, Quote(word))
	}
	require.Equal(t, `'it'\''s'`, SingleQuote("it's"))
}

func TestAShellReadsQuotedWordsBack(t *testing.T) {
	words := []string{"", "a b", "it's", "'$x` \\\"", "'!", "*", "~", "{a,b}", "\t'\n", "\xff", "#", "^"}
	out, err := exec.Command("sh", "-c", `printf '%s\0' `+Quote(words...)).Output()
	require.NoError(t, err)
	require.Equal(t, strings.Join(words, "\x00")+"\x00", string(out))
}

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		" ":                      nil,
		" a \t b\nc ":            {"a", "b", "c"},
		`'a b'"c d"e\ f '' ""`:   {"a bc de f", "", ""},
		`"\"\\\$\d" '\' \'`:      {`"\$\d`, `\`, `'`},
		"a\\\nb \"c\\\nd\"":      {"ab", "cd"},
		"$HOME ~ *.go {a,b} #1":  {"$HOME", "~", "*.go", "{a,b}", "#1"},
		"-run A|B; (x) >y & $((": {"-run", "A|B;", "(x)", ">y", "&", "$(("},
		"$(touch x) `id` $'a'":   {"$(touch", "x)", "`id`", "$a"},
	} {
		got, err := Split(line)
		require.NoError(t, err, line)
		require.Equal(t, want, got, line)
	}
	for _, line := range []string{`a 'b`, `"a`, `"a\"`} {
		_, err := Split(line)
		require.ErrorIs(t, err, ErrOpenQuote, line)
	}
}

func FuzzSplitUndoesQuote(f *testing.F) {
	f.Add("plain", "")
	f.Add("it's $x", "\\\n\xff'")
	f.Add(`a\ "b" 'c'`, "\r\n!")
	f.Fuzz(func(t *testing.T, first, second string) {
		got, err := Split(Quote(first, second))
		require.NoError(t, err)
		require.Equal(t, []string{first, second}, got)

		// Any line that can be split means the same once its words are quoted again.
		words, err := Split(first)
		if err != nil {
			return
		}
		again, err := Split(Quote(words...))
		require.NoError(t, err)
		require.Equal(t, words, again)
	})
}
