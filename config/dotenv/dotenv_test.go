package dotenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config/configtest"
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
		return Read([]string{path, path + ".absent"}, []string{"OUTER=o"})
	}
	variants := configtest.AsSaved(clean)
	variants["clean"] = clean
	for name, saved := range variants {
		got, err := read(saved)
		require.NoError(t, err, name)
		require.Equal(t, []string{
			"PLAIN=café", "SPACED=two words", "HASH=a#b", "DOUBLE=x # \"y\"\ncafé", `SINGLE=$PLAIN\n`,
			"EMPTY=", "PASSWORD=pa$sword$", "DEFAULT=d:o", "LINES=one\ntwo",
		}, got, name)
	}
}

func TestDotenvDialects(t *testing.T) {
	for _, c := range [][2]string{
		{`A=${U:-${B}}`, "1"}, {`A=${U:-${V:-$B}}x`, "1x"}, {`A=${U:-$V}`, ""}, {`A=${B:-${U:?}}`, "1"},
		{`A=${U-x}${E-y}${E:-z}`, "xz"}, {`A=${U+x}${E+y}${E:+z}${B:+$B$B}`, "y11"}, {`A=${B:?no}${E?no}`, "1"},
		{`A=${U:-{"a":{"b":1}}}`, `{"a":{"b":1}}`}, {`A=${B:-{a}}`, "1"}, {`A=${U:-{a}`, "{a"},
		{`A="${U:-a\nb}"`, "a\nb"}, {`A=$E.`, "."}, {"OUTER=own\nA=$OUTER", "o"},
		{`A=$$B $$$B \$B $`, "$B $1 $B $"}, {`A=${B.c} ${B:=c} ${1} ${} ${B`, "${B.c} ${B:=c} ${1} ${} ${B"},
		{"A=`it's \"$B\"\n#` # note", "it's \"$B\"\n#"}, {"A=`date` $B", "`date` 1"},
		{`A='Let\'s'`, "Let's"}, {"A='C:\\dir\\'\nC='c'", `C:\dir\`}, {"A=\"C:\\dir\\\"\nC=\"c\"", `C:\dir\`},
		{`A="C:\bin\\app"`, `C:\bin\app`}, {`A=a\\n\n`, `a\\n\n`}, {`A="{"a": "b"}" # note`, `{"a": "b"}`},
		{"A: x=y", "x=y"}, {"A=x:y", "x:y"}, {"A=x\nA\nexport C # note\nD", "x"}, {"A= # note", ""},
		{"a.b-c[0]=1\n2FA=1\n\ufeffA=x", "x"},
	} {
		variables, err := parseDotenv("B=1\nE=\n" + c[0])
		require.NoError(t, err, c[0])
		got, set := variables.Lookup("A")
		require.True(t, set, c[0])
		require.Equal(t, c[1], got, c[0])
	}
}

func TestDotenvErrorsHoldNoValue(t *testing.T) {
	for content, want := range map[string]string{
		"a secret":            ":2:1: expected NAME=value",
		"\nA=\"secret":        ":3:1: the value of A opens a quote",
		"A='x'secret":         "after its closing quote",
		"A=secret\x00":        "NUL",
		"A=secret${U?}":       "the value of A needs U, which is not set; set it",
		"A=${U:?not $S ${S}}": "not set (not $S ${S})",
		"E=\nA=$S${E:?why}":   "needs E, which is empty (why)",
		"A=" + strings.Repeat("${U:-secret", 200) + strings.Repeat("}", 200): "100 deep",
	} {
		_, err := parseDotenv("S=secret\n" + content)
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
	f.Add("A: ${B-${C:+{$$}}}\nB\nC=`x`\nD=${E:?no}")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`)
	f.Fuzz(func(t *testing.T, source string) {
		variables, err := parseDotenv(source)
		if err != nil {
			configtest.RequirePosition(t, err, source)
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
