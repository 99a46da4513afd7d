package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMaskSecrets(t *testing.T) {
	// A bar separates the words.
	for words, want := range map[string]string{
		"TOKEN=a b|env=qa":                           "TOKEN=***|env=qa",
		"AWS_SECRET_ACCESS_KEY=x|apiKey=x|DB_PASS=x": "AWS_SECRET_ACCESS_KEY=***|apiKey=***|DB_PASS=***",
		"--password|x|--api-key=x|-Dsonar.token=x":   "--password|***|--api-key=***|-Dsonar.token=***",
		"-c|cd x; GH_TOKEN='a b' gen --secret x y":   "-c|cd x; GH_TOKEN=*** gen --secret *** y",
		"-H|Authorization: Bearer x":                 "-H|Authorization: ***",
		"postgres://me:x@db/app?password=x&a=b":      "postgres://me:***@db/app?password=***&a=b",
		`{"user":"me","password": "x"}`:              `{"user":"me","password": ***}`,
		"fix the token parser|monkey=1|--passes|2":   "fix the token parser|monkey=1|--passes|2",
	} {
		require.Equal(t, want, strings.Join(MaskSecrets(strings.Split(words, "|")), "|"))
	}
}
