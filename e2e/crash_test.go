package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// The second stage marks that the work exists, and leaves a child behind.
const crashConfig = `
grace: 1s
tasks:
	t:
		artifacts: [out.log]
		stages:
			- echo one > one.txt
			- echo two >> b.txt; echo a > out.log; sleep 999 >/dev/null 2>&1 & touch "$SANDBOX/wrote"
	orphan: echo one > one.txt; echo two >> b.txt; touch "$SANDBOX/wrote"; hold
	commits: |
		git commit -q --allow-empty -m left; git rev-parse HEAD > "$SANDBOX/ids"; git checkout -q HEAD~
		echo one > one.txt; git add one.txt; git commit -qm one; git tag -am one v1
		echo stashed >> a.txt; git stash -q; git rev-parse stash HEAD >> "$SANDBOX/ids"
		echo two >> b.txt; touch "$SANDBOX/wrote"
	litter: echo junk > a.txt; touch junk.log
	pristine: test -z "$(git status --porcelain --ignored)"`

// TestCrashMatrix kills devtask at the points of each scenario: before and after
// each process that it starts, and each rename and removal.
func TestCrashMatrix(t *testing.T) {
	t.Parallel()
	for name, scenario := range map[string]struct {
		prepare func(*world)
		args    []string
		// stride thins out a scenario that shares most of its points with the first.
		stride int
	}{
		"cold run, then caching": {func(*world) {}, []string{"t"}, 1},
		"adopting, to a patch": {func(w *world) {
			w.start("litter", "--no-auto-commit").exits(0)
			w.start("discard", string(w.start("show", "--json").exits(0).record().ID)).exits(0)
		}, []string{"t", "--from", "work"}, 3},
		"bringing a mirror up to date": {func(w *world) {
			w.start("litter", "--mirror").exits(0)
			w.start("discard", string(w.start("show", "--json").exits(0).record().ID)).exits(0)
			w.sh("echo newer > ignored.log; mkdir node_modules; echo dep > node_modules/dep")
		}, []string{"t", "--mirror"}, 3},
		"a mirror with a watcher": {func(w *world) {
			w.countAsLarge()
			w.sh("mkdir -p node_modules/lib; echo dep > node_modules/lib/dep")
			w.mirrored("true")
			w.sh("echo newer > ignored.log; echo dep > node_modules/dep")
		}, []string{"t", "--mirror"}, 3},
		"a task that uses its git": {func(*world) {}, []string{"commits"}, 2},
		"a detached owner":         {func(*world) {}, []string{"t", "--detach"}, 4},
		"sweep":                    {func(w *world) { w.orphan("orphan") }, []string{"sweep"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			crashAt := func(t *testing.T, point int) (points []string) {
				t.Helper()
				w := makeWorld(t, crashConfig, "")
				scenario.prepare(w)
				c := w.prepare(scenario.args...).crashingAt(point)
				code := c.start().end()
				if slices.Contains(scenario.args, "--detach") {
					code = w.ownersEnd(code, point)
				}
				points = w.crashPoints()
				// A run may have a point or two fewer than another, as with a lock that was free.
				require.True(t, code == -1 || code == 0 && (point == 0 || point > len(points)), c.output())
				w.start("sweep").exits(0)
				c.untouched()
				requireRecovered(w)
				if slices.Contains(scenario.args, "--mirror") {
					w.mirrored("grep -x newer ignored.log; test -e node_modules/dep; test ! -e one.txt")
				}
				return points
			}
			points := crashAt(t, 0)
			require.Greater(t, len(points), 30)
			t.Logf("%d crash points", len(points))
			for i, point := range points {
				if !isTried(i, scenario.stride) {
					continue
				}
				t.Run(fmt.Sprintf("%d %s", i+1, strings.Split(point, "-")[0]), func(t *testing.T) {
					t.Parallel()
					crashAt(t, i+1)
				})
			}
		})
	}
}

// ownersEnd waits for a detached owner, and stands in for its exit code. Both processes count
// their points from 1, so an early one kills the caller.
func (w *world) ownersEnd(code, point int) int {
	w.t.Helper()
	isOwner := func(pid int) bool {
		args, _ := exec.Command("ps", "-o", "args=", "-p", strconv.Itoa(pid)).Output()
		return strings.Contains(string(args), "--own-detached-call")
	}
	require.Eventually(w.t, func() bool { return !slices.ContainsFunc(w.processes(), isOwner) },
		patience, 10*time.Millisecond)
	if point == 0 {
		return code
	}
	require.Contains(w.t, []int{-1, 0, 3}, code)
	return -1
}

// TestCrashMatrixOfAViewer kills attach and stop at every point up to their first order, and
// attach in the middle of the output. The run must go on.
func TestCrashMatrixOfAViewer(t *testing.T) {
	w := newWorld(t, crashConfig)
	id := w.detach("orphan")
	for _, command := range []string{"attach", "stop"} {
		for point := 1; point <= 5; point++ {
			c := w.prepare(command, id).crashingAt(point)
			require.Equal(t, -1, c.start().end(), c.output())
		}
		w.start("attach", id).await("HOLDING").signal(syscall.SIGKILL).end()
	}
	w.release()
	w.start("attach", id).exits(0)
	w.awaitEnd()
	require.Equal(t, "M b.txt, A one.txt", w.changes(w.run(0, "show", id)))
}

// TestCrashMatrixOfApply kills an apply and an undo at every point. The next command
// must leave the old files or the new ones, and a record that says which.
func TestCrashMatrixOfApply(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"apply", "undo", "apply --commit", "undo --commit"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			name, flags := strings.Fields(scenario)[0], strings.Fields(scenario)[1:]
			undo, apply := name == "undo", append([]string{"apply", "--yes"}, flags...)
			// One world serves all points, since each must leave it whole.
			w := makeWorld(t, "", "")
			w.script(0, "echo task >> a.txt; rm -r sub; ln -s a.txt sub; mkdir new; touch new/file")
			state := func() map[string]string { return w.Fingerprint(w.checkout) }
			if len(flags) > 0 {
				w.setenv("GIT_AUTHOR_DATE=@1700000000 +0000", "GIT_COMMITTER_DATE=@1700000000 +0000")
				w.sh("sed -i.log 1s/1/staged/ a.txt; git add a.txt")
				state = w.stateWithoutIndexTimes
			}
			old := state()
			w.editing(apply...)
			states := map[bool]map[string]string{false: old, true: state()}
			commands := map[bool][]string{false: {"apply", "--undo"}, true: apply}
			applied, said := true, ""
			for point, code := 1, -1; code == -1; point++ {
				if !isTried(point, 1) {
					continue
				}
				if applied != undo {
					w.editing(commands[undo]...)
				}
				require.Equal(t, states[undo], state(), "before point %d", point)
				c := w.prepare(commands[!undo]...).crashingAt(point)
				code = c.start().end()
				require.Contains(t, []int{-1, 0}, code, c.output())
				// Git leaves a lock behind if a signal arrives while it creates the file.
				for _, lock := range slices.Concat(w.glob("*/.git/HEAD.lock"), w.glob("*/.git/refs/heads/*.lock")) {
					require.NoError(t, os.RemoveAll(lock))
				}
				next := w.start("show", "--json").exits(0)
				applied, said = next.record().Result.Applied, said+next.stderr.String()
				require.Equal(t, states[applied], state(), "point %d: %s", point, next.stderr)
				if applied == undo {
					require.NotContains(t, next.stderr.String(), "Finished")
				} else {
					require.NotContains(t, next.stderr.String(), "Rolled back")
				}
				require.Empty(t, w.glob("*/.git/devtask/runs/*/applying"), "point %d", point)
				require.Empty(t, w.glob("*/.git/index.*"), "point %d", point)
			}
			require.Contains(t, said, "Finished the interrupted "+name)
			require.Contains(t, said, "Rolled back the interrupted "+name)
		})
	}
}

func requireRecovered(w *world) {
	w.t.Helper()
	w.requireTidy()
	var results []record.Run
	for _, run := range w.start("runs", "--json").exits(0).records() {
		if run.Task == "litter" {
			continue
		}
		// A pass is only on record if the kill came after the save had been checked.
		require.Contains(w.t, []record.Status{record.Orphaned, record.Pass}, run.Status)
		require.NotContains(w.t, w.read(run.Dir+"/run.json"), `"running"`)
		if run.Result != nil {
			results = append(results, run)
		}
	}
	require.LessOrEqual(w.t, len(w.branches()), len(results), "a result was saved twice")
	if _, err := os.Stat(w.Path("wrote")); err == nil {
		require.Len(w.t, results, 1)
		require.Equal(w.t, "M b.txt, A one.txt", w.changes(results[0]))
		require.NotEmpty(w.t, results[0].Result.Branch+results[0].Result.Patch)
		require.Equal(w.t, results[0].Task == "t", len(results[0].Artifacts) == 1)
		if results[0].Task == "commits" {
			require.Len(w.t, results[0].Result.Refs, 1)
			w.sh("git gc -q --prune=now; git rev-list --objects --quiet $(cat ../ids)")
		}
	}
	w.start("pristine", "--sync", "strict").exits(0)
}

func TestTheShippedBinaryHasNoCrashSwitches(t *testing.T) {
	t.Parallel()
	for program, has := range map[string]bool{binary: false, crashable: true} {
		content, err := os.ReadFile(program)
		require.NoError(t, err)
		for _, name := range []string{"CRASH_AT", "CRASH_PANIC", "CRASH_ALL_LARGE"} {
			require.Equal(t, has, strings.Contains(string(content), name), name)
		}
	}
}

// TestCrashMatrixAcrossSSH kills each end at its points. After a sweep the work is here once.
func TestCrashMatrixAcrossSSH(t *testing.T) {
	t.Parallel()
	const task = `tasks: {t: 'echo one > one.txt; touch "$SANDBOX/wrote"'}`
	for _, end := range []string{"near", "far"} {
		crashAt := func(t *testing.T, point int) (points []string) {
			t.Helper()
			w := makeRunnerWorld(t, "ssh", task)
			c := w.prepare("t")
			w.sh("rm ../far/bin/devtask")
			installFar := func(variables ...string) {
				w.Write(w.Path("far/bin/devtask"),
					fmt.Sprintf("#!/bin/sh\nexec env %s %s \"$@\"\n", strings.Join(variables, " "), crashable))
			}
			if end == "near" {
				c.crashingAt(point)
				installFar()
			} else {
				installFar(w.crashVariables(point)...)
			}
			require.Contains(t, []int{-1, 0, 3}, c.start().end(), c.output())
			installFar()
			w.start("sweep").exits(0)
			w.start("exec", "true").exits(0)
			w.requireNothingLeft()
			if _, err := os.Stat(w.Path("wrote")); err == nil {
				require.Len(t, w.branches(), 1, c.output())
				require.Equal(t, "one", w.sh("git show "+w.branches()[0]+":one.txt"))
			}
			return w.crashPoints()
		}
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			points := crashAt(t, 0)
			require.Greater(t, len(points), 30)
			for i, point := range points {
				isHandOver := strings.Contains(point, "receipt") || strings.Contains(point, "delivery")
				if isHandOver || isTried(i+8, 16) {
					t.Run(fmt.Sprintf("%d %s", i+1, strings.Split(point, "-")[0]), func(t *testing.T) {
						t.Parallel()
						crashAt(t, i+1)
					})
				}
			}
		})
	}
}
