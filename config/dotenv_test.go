package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/proc"
)

func TestDotenv(t *testing.T) {
	const clean = `# a comment
export PLAIN=café # a note
  SPACED = two words
HASH=a#b
DOUBLE="x # \"y\"\n${PLAIN}"
SINGLE='$PLAIN\n'
EMPTY=
PASSWORD=pa$sword\$
DEFAULT=${ABSENT:-d}:$OUTER
LINES="one
two"
`
	read := func(content string) ([]string, error) {
		path := filepath.Join(t.TempDir(), ".env")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return ReadDotenv([]string{path, path + ".absent"}, []string{"OUTER=o"})
	}
	variants := asSaved(clean)
	variants["clean"] = clean
	for name, saved := range variants {
		got, err := read(saved)
		require.NoError(t, err, name)
		require.Equal(t, []string{
			"PLAIN=café", "SPACED=two words", "HASH=a#b", "DOUBLE=x # \"y\"\ncafé", `SINGLE=$PLAIN\n`,
			"EMPTY=", "PASSWORD=pa$sword$", "DEFAULT=d:o", "LINES=one\ntwo",
		}, got, name)
	}
	for content, want := range map[string]string{
		"A=1\nsecret":  ":2:1: expected NAME=value",
		"\nA=\"secret": ":2:1: the quote",
		"A='x'secret":  "after its closing quote",
	} {
		_, err := read(content)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}

func parseDotenv(source string) (proc.Env, error) {
	d := newDotenv(proc.Env{"OUTER=o"})
	err := d.parse(".env", source)
	return d.variables.With(), err
}

// What was read, written again between double quotes, reads the same.
func FuzzDotenv(f *testing.F) {
	f.Add("export A=b # note\nB=\"$A\\n${C:-d}\"\nC='$OUTER\n'")
	f.Add("A=pa$sword\\$\nA=$A$OUTER\n# end")
	f.Add("A=1\nB='open")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`)
	f.Fuzz(func(t *testing.T, source string) {
		variables, err := parseDotenv(source)
		if err != nil {
			requirePlaced(t, err, source)
			return
		}
		var written strings.Builder
		for _, pair := range variables {
			require.NotContains(t, pair, "\x00", "no process could be given this")
			name, value, _ := strings.Cut(pair, "=")
			written.WriteString(name + `="` + escape.Replace(value) + "\"\n")
		}
		if written.Len() > maxDotenv/2 {
			return
		}
		again, err := parseDotenv(written.String())
		require.NoError(t, err)
		require.Equal(t, variables, again)
	})
}
