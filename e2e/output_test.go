package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestCharactersStayWholeWhereverOutputIsCut(t *testing.T) {
	w := newWorld(t, `jobs: 2
tasks: {t: cat "$SANDBOX/euros", u: 'true'}`)
	euros := strings.Repeat("€", 100_000)
	w.Write(w.Path("euros"), euros)
	c := w.devtask(0, "t", "u", "-p", "--json")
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
	require.Equal(t, "[t:t] T\n[u:u] U", w.sh("devtask -p t u > ../out; sort ../out"))
	require.Contains(t, w.sh("devtask t 2>&1"), "::group::t:t\nT\n::endgroup::\n")
	linuxOnly(t)
	require.Equal(t, "[t:t] T\n[u:u] U", w.sh("devtask -p t u | sort"))
}

func TestOutputPassesThroughByteForByte(t *testing.T) {
	w := newWorld(t, `tasks: {dump: 'cat "$SANDBOX/data"; printf err >&2'}`)
	w.Sh(w.Dir, "head -c 3000000 /dev/urandom > data")
	c := w.devtask(0, "dump").says("err\n✓ dump passed")
	require.Equal(t, sha256.Sum256([]byte(w.read(w.Path("data")))), sha256.Sum256([]byte(c.stdout.String())))
	run := w.run(0, "show")
	require.True(t, run.Stages[0].Truncated)
	require.Equal(t, "err", run.Stages[0].Stderr)
}

func TestALogKeepsItsHeadAndItsTail(t *testing.T) {
	w := newWorld(t, "tasks: {flood: 'echo FIRST; head -c 40000000 /dev/zero; echo LAST'}")
	c := w.prepare("flood")
	c.cmd.Stdout = nil
	c.start().finishes(0)
	stage := w.run(0, "show").Stages[0]
	log, gap := w.read(stage.Log), fmt.Sprintf("(%d bytes) of output left out", 40000011-33<<20)
	require.True(t, strings.HasPrefix(log, "FIRST\n") && strings.HasSuffix(log, "LAST\n") && strings.Contains(log, gap))
	require.InDelta(t, 33<<20, len(log), 100)
	require.Len(t, stage.Stdout, 16<<10)
}

func TestAReaderThatGoesAwayEndsTheRunWithASave(t *testing.T) {
	w := newWorld(t, "tasks: {t: echo x > new.txt; yes}")
	c := w.prepare()
	c.cmd = w.Command(w.dir, "bash", "-o", "pipefail", "-c", "devtask t 2>&1 | head -1")
	c.start().finishes(141)
	require.Equal(t, "A new.txt", w.changes(w.run(0, "show")))
}

func TestAReaderThatStallsCannotHoldUpTheSave(t *testing.T) {
	w := newWorld(t, "tasks: {t: echo x > new.txt; yes}")
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	c := w.prepare("t")
	c.cmd.Stdout, c.cmd.Stderr = writer, writer
	c.start()
	require.NoError(t, writer.Close())
	_, err = io.ReadFull(reader, make([]byte, 4096))
	require.NoError(t, err)
	c.signal(syscall.SIGTERM).finishes(143)
	require.Len(t, w.branches(), 1)
}

func TestOutputThatCannotBeWrittenIsNoPass(t *testing.T) {
	w := newWorld(t, "tasks: {dump: echo data}")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("there is no /dev/full")
	}
	defer full.Close()
	c := w.prepare("dump")
	c.cmd.Stdout = full
	c.start().finishes(3).says("could not be written")
}

func TestEventsFoldIntoTheRecord(t *testing.T) {
	w := newWorld(t, "tasks: {t: [echo a > a.txt, echo out]}")
	c := w.devtask(0, "t", "--events")
	var folded record.Run
	events := decodeLines[record.Event](c)
	for i, e := range events {
		require.Equal(t, [2]int{1, i + 1}, [2]int{e.Version, e.Seq})
		require.NotEqual(t, record.Pass, folded.Status, "the run showed as passed before its end")
		folded = folded.After(e)
	}
	require.Equal(t, w.run(0, "show"), folded)
	require.Equal(t, c.stdout.String(), w.read(filepath.Join(folded.Dir, "events.jsonl")))
}

func TestTheStoredEventsIncludeEachApply(t *testing.T) {
	w := newWorld(t, "tasks: {t: echo a > made.txt}")
	c := w.prepare("t", "--events", "--apply").mayEdit().start().exits(0)
	printed := decodeLines[record.Event](c)
	run := printed[len(printed)-1].Record
	require.True(t, run.Result.Applied)
	require.Equal(t, c.stdout.String(), w.read(filepath.Join(run.Dir, "events.jsonl")))

	w.sh("rm made.txt")
	later := w.run(0, "t")
	for _, command := range [][]string{{"apply", "--yes"}, {"discard"}} {
		w.prepare(append(command, string(later.ID))...).mayEdit().start().exits(0)
		var last record.Event
		for line := range strings.Lines(w.read(filepath.Join(later.Dir, "events.jsonl"))) {
			seq := last.Seq
			last = record.Event{}
			require.NoError(t, json.Unmarshal([]byte(line), &last))
			require.Equal(t, seq+1, last.Seq)
		}
		require.Equal(t, record.Amended, last.Type)
		require.True(t, last.Record.Result.Applied)
		require.Equal(t, w.run(0, "show"), *last.Record)
	}
}

func TestGitHubActionsGetsAGroupForEachStage(t *testing.T) {
	w := newWorld(t, "jobs: 2\n"+
		"tasks: {t: {stages: [{name: a, run: echo A >&2}, {name: b, run: echo B >&2}]}, u: echo U}")
	w.setenv("GITHUB_ACTIONS=true")
	w.devtask(0, "t").says("::group::t:a\nA\n::endgroup::\n", "::group::t:b\nB\n::endgroup::\n")
	w.devtask(0, "t", "u", "-p").says("::group::t:a\nA\n\n::endgroup::\n", "::group::u:u\nU\n\n::endgroup::\n")
}

func TestAScreenShowsTheCheckoutsPath(t *testing.T) {
	w := newWorld(t, `
from: work
tasks: {t: 'printf "%s/a.txt:1\nlast %s" "$PWD" "$PWD"; test -z "$HOLD" || hold'}`)
	shown := w.checkout + "/a.txt:1"
	w.terminal(200, 30, "t", "--plain").finishes(0).shows(shown, "last "+w.checkout)
	w.terminal(200, 30, "t").finishes(0).shows(shown, "last "+w.checkout, "passed")
	w.terminal(200, 30, "logs").finishes(0).shows(shown, "last "+w.checkout)
	w.devtask(0, "logs").says("/0/my-project/a.txt:1")
	w.devtask(0, "t").says("/0/my-project/a.txt:1")
	w.terminal(200, 30, "t", "--plain", "--from", "HEAD").finishes(0).shows("/1/my-project/a.txt:1")

	w.setenv("HOLD=1")
	pane := w.terminal(250, 30, "t").shows(shown, "HOLDING")
	w.release()
	pane.finishes(0)
}

func TestThePrefixOfAnotherFoldersTaskNamesItOnce(t *testing.T) {
	w := newWorld(t, "")
	w.sh("mkdir -p apps/api apps/web")
	w.write("apps/api/Makefile", "test:\n\t@echo from api\n")
	w.write("apps/web/devtask.yaml", "tasks: {test: {from: work, run: echo from web}}")
	w.devtask(0, "./apps/*:test").says("[./apps/api:test] from api\n", "[./apps/web:test] from web\n")
}
