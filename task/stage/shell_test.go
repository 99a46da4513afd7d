package stage

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// likeOldBash stops as bash 3.2 does under -e: not at a failed [[ ]] or (( )).
const likeOldBash = `BASH_VERSION=3.2.57; set -E; ` +
	`trap 's=$?; case $BASH_COMMAND in "[["*|"(("*) ;; *) exit $s;; esac' ERR; `

func bash(t *testing.T, args ...string) (output string, code int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", args...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestAnOldBashStopsWhereANewOneDoes(t *testing.T) {
	for _, tc := range []struct {
		script, output string
		code           int
	}{
		{"[[ a == b ]]; echo on", "", 1},
		{"(( 1 > 2 ))\necho on", "", 1},
		{"(exit 3); echo on", "", 3},
		{"true && [[ -z é ]] # why\necho on", "", 1},
		{"f() { [[ -z x ]]; echo on; }; f", "", 1},
		{"f() (exit 4); f; echo on", "", 4},
		{"for x in 1; do ((0)); echo on; done", "", 1},
		{"if [[ a == b ]]; then echo yes; elif((1)); then echo no; fi", "no\n", 0},
		{"[[ a == b ]] || echo or; ! [[ a == a ]]; [[ a == b ]] && echo and; echo on", "or\non\n", 0},
		{`[[ ab =~ a(.) ]]; echo "${BASH_REMATCH[1]}" '[[ x ]]' $((1+1)) "$( (echo in) )"`, "b [[ x ]] 2 in\n", 0},
		{"(cat) <<E\n[[ x ]]\nE\n( (echo $LINENO) )", "", 0},
		{"case x in (x) [[ x ]];; esac; i=0; while ((i < 2)); do ((++i)); done; echo `(echo $i)`", "2\n", 0},
	} {
		if tc.output == "" && tc.code == 0 {
			tc.output, _ = bash(t, "-ec", tc.script)
		}
		for _, args := range [][]string{{"-c", likeOldBash + forOldBash(tc.script)}, {"-ec", forOldBash(tc.script)}} {
			output, code := bash(t, args...)
			require.Equal(t, tc.output, output, args[1])
			require.Equal(t, tc.code, code, args[1])
		}
	}
	output, _ := bash(t, "-c", likeOldBash+"[[ a == b ]]; ((0)); echo on")
	require.Equal(t, "on\n", output, "the stand-in must have the fault")
}

func TestOnlyAnOldBashRefusesAScriptThatCannotBeRead(t *testing.T) {
	script := forOldBash("echo ran; exit\n[[ (")
	output, code := bash(t, "-c", likeOldBash+script)
	require.Equal(t, 2, code)
	require.Contains(t, output, "bash 4.1 or newer")
	require.NotContains(t, output, "ran\n")
	output, _ = bash(t, "-c", "BASH_VERSION=5.2.0; "+script)
	require.Equal(t, "ran\n", output)
}
