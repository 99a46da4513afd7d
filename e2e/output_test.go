package e2e

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestCharactersStayWholeWhereverOutputIsCut(t *testing.T) {
	w := newWorld(t, `jobs: 2
tasks: {t: cat "$SANDBOX/euros", u: 'true'}`)
	euros := strings.Repeat("€", 100_000)
	w.Write(w.Path("euros"), euros)
	c := w.devtask(0, "t", "u", "--json")
	require.True(t, utf8.ValidString(c.stderr.String()), "prefixed lines")
	require.Equal(t, 100_000, strings.Count(c.stderr.String(), "€"))
	run := c.records()[0]
	require.NotEmpty(t, run.Stages[0].Stdout)
	require.Empty(t, strings.ReplaceAll(run.Stages[0].Stdout, "€", ""), "the record's tail")
	var logged strings.Builder
	for _, piece := range decodeLines[struct{ Text string }](w.devtask(0, "logs", string(run.ID), "--json")) {
		logged.WriteString(piece.Text)
	}
	require.Empty(t, strings.Replace(logged.String(), euros, "", 1))
	require.Len(t, logged.String(), len(euros))

	w.script(0, `printf 'a\342'`)
	require.Equal(t, "a\xe2", w.devtask(0, "logs").stdout.String(), "bytes that are no character are kept")
}

func TestAStageNamedLikeASetupCommandHasItsOwnLine(t *testing.T) {
	w := newWorld(t, "workspace: {setup: [{name: deps, run: 'true'}]}\n"+
		"tasks: {t: {stages: [{name: deps, run: 'true'}]}}")
	require.Equal(t, 2, strings.Count(w.devtask(0, "t").output(), "✓ deps"))
}

func TestGroupMarkersStayOutOfARedirectedStdout(t *testing.T) {
	w := newWorld(t, "jobs: 2\ntasks: {t: echo T, u: echo U}")
	w.setenv("GITHUB_ACTIONS=true")
	require.Equal(t, "T", w.sh("devtask t > ../out; cat ../out"))
	require.Equal(t, "[t:t] T\n[u:u] U", w.sh("devtask t u > ../out; sort ../out"))
	require.Contains(t, w.sh("devtask t 2>&1"), "::group::t:t\nT\n::endgroup::\n")
	linuxOnly(t)
	require.Equal(t, "[t:t] T\n[u:u] U", w.sh("devtask t u | sort"))
}

func TestSharedMemoryWorksInTheJail(t *testing.T) {
	needs(t, "python3")
	w := jailedWorld(t, "")
	w.devtask(0, "exec", "--jail", "--", "python3", "-c", "import multiprocessing as m; m.Lock(); m.Pool(1).close()")

	// A checkout that lies there must not become writable with it.
	dir, err := os.MkdirTemp("/dev/shm", "devtask-test-") //nolint:usetesting // it must be there
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	w.Sh(dir, `git clone -q "$SANDBOX/remote.git" .`)
	w.checkout, w.dir = dir, dir
	w.script(1, `touch "$DEVTASK_CHECKOUT/x"`, "--jail")
}
