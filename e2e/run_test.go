package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestAPassIsSavedOnTopOfTheRemote(t *testing.T) {
	w := newWorld(t, `
tasks:
	gen:
		desc: Generate things
		stages:
			- {name: edit, run: echo new >> a.txt && rm sub/c.txt}
			- {name: binary, run: printf '\000\377' > blob.bin}`)
	ahead := w.upstream("echo ahead > ahead.txt")
	w.sh("git commit -qm local")

	c := w.devtask(0, "gen", "--json").says("on origin/main ("+ahead[:7]+")",
		"Not included: 1 local commit, 3 changed files. To run on them: --from work")
	run := c.record()
	require.Equal(t, "feat/gen-"+string(run.ID), run.Result.Branch)
	require.Equal(t, "M a.txt, A blob.bin, D sub/c.txt", w.changes(run))
	require.Equal(t, ahead+"\nfeat: Generate things\n\nDevtask-Run: "+string(run.ID),
		w.sh("git log -1 --format=%P%n%B "+run.Result.Branch))
	require.Equal(t, &record.Excluded{Commits: 1, Files: 3}, run.Base.Excluded)
	require.Equal(t, run, w.run(0, "show", string(run.ID[:4])))
}

func TestNoChangeMakesNoBranchAndNoPatch(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(0, "touch a.txt; cp b.txt x; mv x b.txt")
	require.Nil(t, run.Result)
	require.Empty(t, w.branches())
	require.NoFileExists(t, filepath.Join(run.Dir, "worktree-changes.patch"))
}

func TestEveryWayOutSaves(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		tail     string
		flags    []string
		signal   syscall.Signal
		exit     int
		status   record.Status
		category record.Category
	}{
		"failure": {tail: "exit 7", exit: 1, status: record.Fail, category: record.CategoryTest},
		"own exit code": {
			tail: "exit 7", flags: []string{"--exit-code"},
			exit: 7, status: record.Fail, category: record.CategoryTest,
		},
		"failure in pipe": {tail: "false | cat", exit: 1, status: record.Fail, category: record.CategoryTest},
		"timeout": {
			tail: "sleep 999", flags: []string{"--timeout", "1s"},
			exit: 124, status: record.Timeout, category: record.CategoryTimeout,
		},
		"SIGINT":  {tail: "hold", signal: syscall.SIGINT, exit: 130, status: record.Interrupted},
		"SIGTERM": {tail: "hold", signal: syscall.SIGTERM, exit: 143, status: record.Interrupted},
		"SIGHUP":  {tail: "hold", signal: syscall.SIGHUP, exit: 129, status: record.Interrupted},
		"exit 0 on SIGINT": {
			tail: "trap 'exit 0' INT; hold", signal: syscall.SIGINT, exit: 130, status: record.Interrupted,
		},
		"signals ignored": {
			tail: "trap '' INT TERM; hold", flags: []string{"--grace", "50ms"}, signal: syscall.SIGTERM,
			exit: 143, status: record.Interrupted,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fmt.Sprintf("tasks: {t: {stages: [{name: write, run: echo x > new.txt}, "+
				"{name: end, kind: test, run: %q}, {name: never, run: touch never}]}}", tc.tail))
			c := w.start(append([]string{"t", "--json"}, tc.flags...)...)
			if tc.signal != 0 {
				c.await("HOLDING").signal(tc.signal)
			}
			run := c.finishes(tc.exit).record()
			require.Equal(t, tc.status, run.Status)
			require.Equal(t, tc.category, run.Category)
			require.Equal(t, "write:pass end:"+string(tc.status)+" never:skipped", statuses(run))
			require.Equal(t, []string{"wip/t-" + string(run.ID)}, w.branches())
			require.Equal(t, "A new.txt", w.changes(run))
			require.Contains(t, w.sh("git log -1 --format=%s "+run.Result.Branch), "wip(devtask): t ")
		})
	}
}

func TestThePatchGivesTheSameTreeAsTheBranch(t *testing.T) {
	w := newWorld(t, "")
	const script = `head -c 3000 /bin/sh > blob; chmod +x b.txt; ln -s a.txt link; rm -r sub; ` +
		`printf 'no newline' > a.txt`
	branch, patch := w.script(0, script), w.script(0, script, "--no-auto-commit")
	require.Len(t, w.branches(), 1)
	require.Equal(t, filepath.Join(patch.Dir, "worktree-changes.patch"), patch.Result.Patch)
	require.Equal(t, w.sh("git rev-parse "+branch.Result.Branch+"^{tree}"),
		w.Sh(w.Path("seed"), fmt.Sprintf("git apply --index %q && git write-tree", patch.Result.Patch)))
}

func TestTasksRunSideBySideOnOneFetch(t *testing.T) {
	w := newWorld(t, `
jobs: 2
tasks:
	one: echo "$PWD" > one.txt; read -r _ < "$SANDBOX/gate"; echo from one
	two: echo "$PWD" > two.txt; echo > "$SANDBOX/gate"; printf 'from two' >&2; exit 3`)
	w.setenv("GIT_TRACE=" + w.Path("trace"))
	c := w.devtask(1, "one", "two", "--json").
		says("[one:one] from one\n", "[two:two] from two\n", "2 runs: 1 passed, 1 failed")
	runs := c.records()
	require.Equal(t, []string{"one", "two"}, []string{runs[0].Task, runs[1].Task})
	require.Equal(t, "A one.txt", w.changes(runs[0]))
	require.NotEqual(t, w.saved(runs[0], "one.txt"), w.saved(runs[1], "two.txt"))
	require.Equal(t, 1, strings.Count(w.read(w.Path("trace")), "git fetch "))
}

func TestTheExitCodeOfSeveralTasks(t *testing.T) {
	w := newWorld(t, "jobs: 3\ntasks: {ok: 'true', bad: 'false', "+
		"slow: {timeout: 0.1, run: sleep 999}, long: sleep 999}")
	w.devtask(124, "ok", "slow", "bad")
	w.devtask(1, "bad", "slow")
	runs := w.devtask(1, "long", "bad", "--fail-fast", "--json").records()
	require.Equal(t, record.Interrupted, runs[0].Status)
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

func TestWhatAStageIsGiven(t *testing.T) {
	w := newWorld(t, `
env: {A: top, B: top, C: top, MixedCase: 1.10}
tasks:
	show:
		env: {B: task, C: task}
		scope: [sub, "*.txt"]
		stages:
			- name: it
				dir: sub
				env: {C: true}
				run: |
					echo "$A $B $C $MixedCase $DEVTASK_TASK $DEVTASK_STAGE" \
						"${PWD#"$DEVTASK_WORKTREE"} $(wc -c | tr -d ' ')"
					printf '%s\n' "$DEVTASK_RUN_ID" "$DEVTASK_BASE" "$DEVTASK_CHECKOUT" \
						"$DEVTASK_ARTIFACTS" "$DEVTASK_SCOPE" "$@"
					test "$DEVTASK_PORT_3" -gt "$DEVTASK_PORT_2" -a "$DEVTASK_PORT_2" -gt "$DEVTASK_PORT"`)
	c := w.prepare("run", "show", "--json", "--", "two words", "$(touch pwned); x")
	c.cmd.Stdin = strings.NewReader("not for the stage")
	run := c.start().finishes(0).record()
	require.Equal(t, []string{
		"top task true 1.10 show it /sub 0", string(run.ID), string(run.Base.Commit), w.checkout,
		run.Dir + "/artifacts", "sub", "*.txt",
		"two words", "$(touch pwned); x", "",
	}, strings.Split(run.Stages[0].Stdout, "\n"))
	require.Nil(t, run.Result)
	w.devtask(0, "show").says(`"show" is a command, so it wins`, "devtask run show")
}

func TestStagesRunInTheCounterpartOfTheConfigsFolder(t *testing.T) {
	w := newWorld(t, "")
	w.write("sub/devtask.yml", "tasks: {t: touch here}")
	w.sh("mkdir sub/deep")
	w.dir = w.Dir
	require.Equal(t, "A sub/here", w.changes(w.run(0, "-C", "my project/sub/deep", "t")))
	require.Equal(t, "A sub/here", w.changes(w.run(0, "-C", "my project", "--config", "sub/devtask.yml", "t")))
	w.setenv("DEVTASK_DIRECTORY=my project", "DEVTASK_CONFIG=sub/devtask.yml")
	require.Equal(t, "A sub/here", w.changes(w.run(0, "t")))
	w.setenv("DEVTASK_DIRECTORY=", "DEVTASK_CONFIG=")
	w.dir = filepath.Join(w.checkout, "sub")
	w.sh("rm sub/devtask.yml")
	w.config("tasks: {t: touch top}")
	require.Equal(t, "A top", w.changes(w.run(0, "t")))
	require.Equal(t, "A sub/cwd", w.changes(w.run(0, "exec", "touch", "cwd")))
}

func TestDevtaskInsideAStageRunsInThatWorktree(t *testing.T) {
	w := newWorld(t, "tasks: {outer: cd sub && devtask inner, inner: echo x > inner.txt, loop: devtask loop}")
	outer := w.run(0, "outer")
	require.Equal(t, "A inner.txt", w.changes(outer))
	runs := w.devtask(0, "runs", "--json").records()
	require.Len(t, runs, 2)
	require.False(t, runs[0].Isolated)
	w.devtask(1, "loop").says("called itself")
}

func TestInPlace(t *testing.T) {
	w := newWorld(t, "tasks: {one: echo 1 >> order, two: echo 2 >> order}")
	w.upstream("touch ahead")
	before := w.sh("git rev-parse origin/main")
	w.editing("one", "two", "--no-worktree-isolation").says("IN PLACE")
	require.Equal(t, "1\n2\n", w.read("order"))
	require.Equal(t, before, w.sh("git rev-parse origin/main"))
	require.Empty(t, w.branches())

	w.devtask(2, "one", "--sync", "pull").says("needs --no-worktree-isolation")
	w.devtask(2, "one", "--no-worktree-isolation", "--from", "HEAD").says("needs a worktree")
	w.editing("one", "--no-worktree-isolation", "--sync", "pull")
	require.FileExists(t, filepath.Join(w.checkout, "ahead"))
}

func TestWithoutACommitTasksRunInPlace(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.config("tasks: {t: echo x >> made}")
	w.editing("t").says("not a git repository", "IN PLACE")
	require.Equal(t, record.Pass, w.run(0, "show").Status)
	w.devtask(3, "t", "--jail").says("needs a worktree")
	w.sh("git init -q")
	w.editing("t").says("no commit yet")
	require.Equal(t, "x\nx\n", w.read("made"))
}

func TestAWorktreeThatCannotBeMadeIsNeverReplacedByTheCheckout(t *testing.T) {
	w := newWorld(t, "tasks: {t: touch ran}")
	w.Write(w.Path("file"), "")
	require.Equal(t, record.CodeWorktreeFailed, w.run(3, "t", "--worktree-dir", w.Path("file/below")).Error.Code)
	w.devtask(2, "t", "--worktree-dir", "inside").says("inside the repository")
	w.sh("echo '[broken' >> .git/config")
	w.devtask(3, "t").says("cannot read the repository")
}

func TestSettingsAreLayered(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'true'}")
	timeout := func(flags ...string) record.Millis { return w.run(0, append(flags, "t")...).Stages[0].Timeout }
	require.EqualValues(t, 3600000, timeout())
	w.Write(w.Path("home/.config/devtask/config.yaml"), "timeout: 51")
	require.EqualValues(t, 51000, timeout())
	w.config("timeout: 52\ntasks: {t: 'true'}")
	require.EqualValues(t, 52000, timeout())
	w.config("timeout: 52\ntasks: {t: {timeout: 53, run: 'true'}}")
	w.setenv("DEVTASK_TIMEOUT=")
	require.EqualValues(t, 53000, timeout())
	w.setenv("DEVTASK_TIMEOUT=54")
	require.EqualValues(t, 54000, timeout())
	require.EqualValues(t, 55000, timeout("--timeout", "55"))
	require.Zero(t, timeout("--timeout", "none"))

	w.setenv("DEVTASK_NO_AUTO_COMMIT=Yes", "DEVTASK_OUTPUT_DIR="+w.Path("out"))
	run := w.script(0, "touch x")
	require.Equal(t, w.Path("out/"+string(run.ID)+"/worktree-changes.patch"), run.Result.Patch)
	require.Equal(t, run, w.run(0, "show"))
	require.NotEmpty(t, w.script(0, "touch x", "--no-auto-commit=off").Result.Branch)
	w.editing("exec", "--output-dir", "out", "--from", "work", "--", "test", "!", "-e", "out")
}

func TestMistakesAreExplainedBeforeAnythingIsDone(t *testing.T) {
	w := newWorld(t, "tasks: {build: 'true', awk: \"awk '{print $1}'\"}")
	for call, want := range map[string]string{
		"biuld":                               `Did you mean "build"?`,
		"build -- x":                          "takes no arguments",
		"awk -- x":                            "takes no arguments",
		"build --timout 1":                    `Did you mean "--timeout"?`,
		"build --timeout soon":                "not a duration",
		"build --jobs 0":                      "at least 1",
		"build --sync strcit":                 `Did you mean "strict"?`,
		"build --from=--all":                  "does not start with a dash",
		"build --artifact ../x":               "reaches outside",
		"build --json --events":               "choose one",
		"build --config none.yml":             "no such file",
		"-C nowhere build":                    "is not a folder",
		"exec":                                "expected: devtask exec",
		"show":                                "no runs yet",
		"help aply":                           `Did you mean "apply"?`,
		"build --watch --from HEAD --dry-run": "does not go with",
		"show zzz":                            `no run "zzz"`,
	} {
		w.devtask(2, strings.Fields(call)...).says(want)
	}
	w.config("tasks:\n\ttest:\n\t\ttimout: 5m\n\t\trun: 'true'")
	require.Equal(t, "devtask.yaml:3:5: unknown key \"timout\" in task \"test\". Did you mean \"timeout\"?\n"+
		"   3 |     timout: 5m\n           ^\n",
		w.devtask(2, "test").stderr.String())
	require.Equal(t, record.CodeConfig, w.run(2, "test").Error.Code)
	w.setenv("DEVTASK_PLAIN=maybe")
	w.devtask(2, "list").says("DEVTASK_PLAIN", "not a boolean")
	require.NoDirExists(t, filepath.Join(w.checkout, ".git/devtask"))
}

func TestANewcomerIsToldHowToStart(t *testing.T) {
	w := newWorld(t, "")
	w.devtask(0).says("devtask init", "devtask exec")
	w.devtask(2, "test").says("devtask init")
	w.devtask(0, "--help").says("Examples:", "--from BASE")
	w.devtask(0, "version").says("devtask ")
	w.editing("init")
	w.devtask(0).says("hello")
	w.devtask(0, "hello").says("your checkout is " + w.checkout)
	w.devtask(2, "init").says("already exists")
}

func TestUsersTextStaysText(t *testing.T) {
	name := "a/../$(touch x); é.lock " + strings.Repeat("n", 300)
	w := newWorld(t, fmt.Sprintf(
		`tasks: {%q: {desc: "\e]0;title\a", run: "touch $'evil\\e[2J'", scope: [none]}}`, name))
	c := w.devtask(4, name, "--json")
	require.Regexp(t, `^wip/a-touch-x-é-lock-n+-\w{6}$`, c.record().Result.Branch)
	require.NotContains(t, c.stderr.String()+w.devtask(0, "list").output()+w.devtask(0, "show").output(), "\x1b")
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

func TestGitHubActionsGetsAGroupForEachStage(t *testing.T) {
	w := newWorld(t, "jobs: 2\n"+
		"tasks: {t: {stages: [{name: a, run: echo A >&2}, {name: b, run: echo B >&2}]}, u: echo U}")
	w.setenv("GITHUB_ACTIONS=true")
	w.devtask(0, "t").says("::group::t:a\nA\n::endgroup::\n", "::group::t:b\nB\n::endgroup::\n")
	w.devtask(0, "t", "u").says("::group::t:a\nA\n\n::endgroup::\n", "::group::u:u\nU\n\n::endgroup::\n")
}
