package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// sourcesWorld has a task docs that makes site/page of the files in sub.
func sourcesWorld(t *testing.T, top string) *world {
	t.Helper()
	w := newWorld(t, top+`
tasks:
	docs:
		memo: {sources: ["sub/**"]}
		outputs: [site]
		run: 'echo >> "$SANDBOX/ran"; mkdir -p site; cat sub/* > new; cmp -s new site/page || cp new site/page; rm new'
	read: cat site/page`)
	w.sh("echo site >> .gitignore")
	return w
}

// hits requires that docs passes without running.
func (w *world) hits(flags ...string) record.Run {
	w.t.Helper()
	before := w.timesRun()
	run := w.editing(append([]string{"docs", "--json"}, flags...)...).record()
	require.Equal(w.t, before, w.timesRun(), "it ran: %s", messages(run))
	require.NotEmpty(w.t, run.MemoSources)
	return run
}

func (w *world) misses(flags ...string) record.Run {
	w.t.Helper()
	run := w.editing(append([]string{"docs", "--json"}, flags...)...).record()
	require.Empty(w.t, run.MemoOf)
	return run
}

func TestOnlySourcesAreInTheKey(t *testing.T) {
	w := sourcesWorld(t, "from: work\nworkspace: {setup: [{run: 'sh prepare', key: [pins]}]}")
	w.sh("touch prepare pins; ln -s ../b.txt sub/link; echo {} > package.json")
	first := w.misses()
	w.sh("echo other >> a.txt; git commit -qm other a.txt")
	w.devtask(0, "docs").says("remembered from run "+string(first.ID),
		"Only these files were compared: sub/**, b.txt, package.json, pins, prepare.")
	for _, change := range []string{
		"chmod +x sub/c.txt", "mv sub/c.txt sub/d.txt", "echo linked >> b.txt", "echo 2 > pins", "echo : > prepare",
		"echo {} > pnpm-lock.yaml",
	} {
		w.sh(change)
		first = w.misses()
	}
	hit := w.hits()
	require.NoError(t, os.RemoveAll(first.Dir))
	w.editing("apply", "--yes", "--outputs")
	require.Equal(t, w.sh("cat sub/*"), w.sh("cat site/page"))

	w.Sh(hit.Dir, "rm outputs/site/page")
	w.misses()
}

func TestSourcesThatMatchNothingAreNotRemembered(t *testing.T) {
	w := newWorld(t, `tasks: {t: {from: work, memo: {sources: [a.txt, "usb/**"]}, run: 'true'}}`)
	for _, flag := range []string{"--no-mirror", "--mirror"} {
		w.devtask(0, "t", flag).says("no file of its worktree matches usb/**")
		require.Empty(t, w.run(0, "t", flag).MemoOf)
	}
}

func TestSourcesOnAMirror(t *testing.T) {
	w := sourcesWorld(t, "mirror: true")
	w.sh("mkdir site; cp sub/c.txt site/page")
	w.misses() // it finds its output up to date
	w.sh("rm -r site; echo other > ignored.log; echo other >> a.txt; git commit -qm other a.txt; git add b.txt")
	w.hits("--apply")
	require.Equal(t, "c\n", w.read("site/page"))
	w.hits("--apply")

	w.sh("echo ignored > sub/x.log")
	w.misses("--apply")
	w.sh("rm sub/x.log")
	w.hits()
	require.Equal(t, "c\n", w.devtask(0, "read").stdout.String())
	w.hits("--apply")
	require.Equal(t, "c\n", w.read("site/page"))
}

func TestAHitLeavesNoOutputThatTheTaskWouldRemove(t *testing.T) {
	w := newWorld(t, `
from: work
tasks:
	docs: {memo: {sources: ["sub/**"]}, outputs: [build], run: 'rm -rf build; cp -R sub build'}`)
	w.misses()
	w.sh("touch sub/more")
	w.misses()
	w.sh("rm sub/more")
	w.run(0, "docs")
	require.Equal(t, "c.txt", w.mirrored("ls build"))
}

func TestAHitMakesAResultOfOutputsThatAreNotIgnored(t *testing.T) {
	w := sourcesWorld(t, "from: HEAD\nverify: {fallback: {compile: none, test: {task: docs}, startup: none}}")
	w.sh("git checkout -q .gitignore; mkdir site; echo old > site/page; git add site; git commit -qm site site")
	w.misses()
	w.sh("git commit -qm other b.txt")
	hit := w.hits()
	require.Equal(t, "M site/page", w.changes(hit))
	require.Equal(t, "c", w.saved(hit, "site/page"))
	require.Equal(t, w.sh("git rev-parse HEAD"), w.sh("git rev-parse "+hit.Result.Branch+"^"))

	w.hits("--apply")
	w.sh("git commit -qm made site")
	require.Nil(t, w.hits().Result)
	ran := w.timesRun()
	w.run(0, "verify", string(hit.ID))
	require.Greater(t, w.timesRun(), ran, "verify must never use the memo")

	w.sh("echo by hand > site/page; git commit -qm edited site")
	w.misses()
	w.sh("git rm -qr site; git commit -qm gone site")
	w.misses("--from", "work")
	w.sh("echo site >> .gitignore")
	require.NotNil(t, w.misses("--from", "work").Outputs)
}

func TestSourcesInASubmodule(t *testing.T) {
	w := withSubmodule(t)
	w.sh("git submodule -q update --init --recursive")
	w.config(`tasks: {docs: {from: work, memo: {sources: ["**/*.txt"]}, run: 'echo >> "$SANDBOX/ran"'}}`)
	w.misses()
	w.sh("touch other")
	w.hits()
	w.sh("echo 2 > lib/lib.txt")
	w.misses()
}
