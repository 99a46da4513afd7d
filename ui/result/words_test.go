package result

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChangedWords(t *testing.T) {
	bracketed := func(spans []span) (line string) {
		for _, s := range spans {
			if s.isChanged {
				s.text = "[" + s.text + "]"
			}
			line += s.text
		}
		return line
	}
	for _, c := range []struct{ before, after, want string }{
		{"return sum(a, b)", "return sum(a, größe)", "return sum(a, [b]) | return sum(a, [größe])"},
		{"x := 1", "x := 1 // one", "x := 1 | x := 1[ // one]"},
		{"nothing alike", "wholly other", "nothing alike | wholly other"},
		{"", "new", " | new"},
	} {
		old, now := changedWords(c.before, c.after)
		require.Equal(t, c.want, bracketed(old)+" | "+bracketed(now))
	}
}
