package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

var buildingRelease sync.Mutex

// buildRelease returns devtask as it was at a released commit. That never changes, so it is built once and kept
// beside the tools of .ci/run.
func buildRelease(t *testing.T, commit string) string {
	t.Helper()
	slow(t)
	if exec.Command("git", "cat-file", "-e", commit+"^{commit}").Run() != nil {
		t.Skipf("this is no git clone that has the released commit %s, so that cannot be built", commit)
	}
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	program := filepath.Join(cache, "devtask-ci", "releases", commit, "devtask")
	buildingRelease.Lock()
	defer buildingRelease.Unlock()
	const script = `test -x "$3" && exit; git -C .. archive "$1" | tar -x -C "$2" && cd "$2" &&
		go build -buildvcs=false -gcflags='devtask/...=-N -l' -ldflags=-w -o "$3.$$" . && mv "$3.$$" "$3"`
	out, err := exec.Command("sh", "-c", script, "sh", commit, t.TempDir(), program).CombinedOutput()
	require.NoError(t, err, string(out))
	return program
}

// The released commits.
const (
	firstRelease  = "897b02a64e47e9f364dea8f6b69e048a1e243450"
	secondRelease = "089c5b7c7f9eddd12f2ab6d5370065070757a0ee"
)

const releaseConfig = `
grace: 1s
workspace: {cache: [build]}
tasks:
	branch: echo branch > on-branch; echo printed
	patch: {from: work, run: echo patch > in-patch}
	steps:
		- {name: one, run: echo one >> steps; echo ran >> "$SANDBOX/one-ran"}
		- {name: two, run: test -e "$SANDBOX/go-on"; echo two >> steps}
	orphan: echo left > left-behind; hold
	build: mkdir -p build; touch build/kept`

func TestWhatTheReleaseStoredStillWorks(t *testing.T) {
	t.Parallel()
	for _, commit := range []string{firstRelease, secondRelease} {
		t.Run(commit[:7], func(t *testing.T) { openWhatAReleaseStored(t, commit) })
	}
}

func openWhatAReleaseStored(t *testing.T, commit string) {
	w := newWorld(t, releaseConfig)
	// With a state folder that has no dot in its path, the worktrees stay where they are.
	staysInPlace, state := commit == "897b02a", "home/.local/state"
	if staysInPlace {
		state = "state"
		w.setenv("XDG_STATE_HOME=" + w.Path(state))
	}
	w.program = buildRelease(t, commit)
	branch, patch, halfway := w.run(0, "branch"), w.run(0, "patch"), w.run(1, "steps")
	require.NotNil(t, halfway.Checkpoint)
	w.run(0, "build")
	shown := w.devtask(0, "runs", "--json").stdout.String()
	// With a root of its own, the orphan leaves the cached worktree where it is.
	w.start("orphan", "--worktree-dir", w.Path("elsewhere")).await("HOLDING").signal(syscall.SIGKILL).end()
	formerTrees := state + "/devtask/*/*/.parked"
	require.Len(t, w.glob(formerTrees), 1)

	w.program = binary
	w.devtask(0, "sweep").says("Recovered run", "saved 1 file")
	require.Equal(t, staysInPlace, len(w.glob(formerTrees)) > 0)
	orphan := w.run(0, "show")
	require.Equal(t, record.Orphaned, orphan.Status)
	require.Equal(t, "left", w.saved(orphan, "left-behind"))

	listed := strings.Split(w.devtask(0, "runs", "--json").stdout.String(), "\n")[1:]
	for i, stored := range strings.Split(strings.TrimSpace(shown), "\n") {
		require.JSONEq(t, stored, listed[i], "a field was lost or changed")
	}
	w.devtask(0, "logs", string(branch.ID)).says("printed")
	w.devtask(0, "diff", string(patch.ID)).says("+patch")

	reused := w.script(0, `test -z "$(git status --porcelain)"; ls build || true`)
	require.Equal(t, staysInPlace, warmth(reused) == "warm" && reused.Stages[0].Stdout == "kept\n")

	w.Write(w.Path("go-on"), "")
	resumed := w.run(0, "resume", string(halfway.ID))
	require.Equal(t, "one\ntwo", w.saved(resumed, "steps"))
	require.Equal(t, "ran\n", w.read(w.Path("one-ran")), "the stage that had passed ran again")

	w.editing("apply", "--yes", string(branch.ID))
	w.editing("apply", "--yes", string(patch.ID))
	require.Equal(t, "branch\npatch\n", w.read("on-branch")+w.read("in-patch"))

	w.devtask(0, "sweep", "--pool").says("Removed 1 cached worktree")
}

func TestOutputsInAMirrorOfTheSecondReleaseAreKept(t *testing.T) {
	w := newWorld(t, "mirror: true\ntasks: {build: 'pwd > app.log', serve: 'echo typed > data.log; false'}")
	w.program = buildRelease(t, secondRelease)
	build, serve := w.run(0, "build"), w.run(1, "serve")

	w.program = binary
	w.devtask(0, "exec", "true").says("A mirror of an older devtask was reset")
	w.devtask(0, "sweep", "--pool")
	w.editing("apply", string(build.ID), "--outputs", "--yes")
	w.editing("apply", string(serve.ID), "--outputs", "--yes", "--break-glass", "my data")
	require.Equal(t, w.checkout+"\ntyped", w.sh("cat app.log data.log"))
}

// The samples were written by the first version that stored runs. They are never
// updated: whatever users have stored must stay readable.
func TestStoredRunsOfVersion1StillOpen(t *testing.T) {
	w := newWorld(t, "")
	samples, err := filepath.Abs("testdata/version-1")
	require.NoError(t, err)
	w.sh(fmt.Sprintf("mkdir -p .git/devtask/runs; touch .git/devtask/.devtask; cp -R %q/* .git/devtask/runs/", samples))
	listed := w.devtask(0, "runs", "--json")
	require.Empty(t, listed.stderr.String())
	require.Len(t, listed.records(), 4)
	for _, run := range listed.records() {
		stored := w.read(filepath.Join(samples, string(run.ID), "run.json"))
		shown := strings.ReplaceAll(w.devtask(0, "show", string(run.ID), "--json").stdout.String(),
			w.checkout, "/project")
		require.JSONEq(t, stored, shown, "a field was lost or changed")
		var folded record.Run
		for line := range strings.Lines(w.read(filepath.Join(run.Dir, "events.jsonl"))) {
			var e record.Event
			require.NoError(t, json.Unmarshal([]byte(line), &e))
			folded = folded.After(e)
		}
		require.Equal(t, statuses(run), statuses(folded))
		w.devtask(0, "logs", string(run.ID)).says("sample")
	}
}
