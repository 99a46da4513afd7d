package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestRunnerReturnsAResult(t *testing.T) {
	w := newRunnerWorld(t, `
tasks:
	t:
		artifacts: [report.log]
		outputs: [build]
		run: |
			test "$(pwd)" = "$DEVTASK_WORKTREE"; echo out; echo err >&2
			echo one > one.txt; git add one.txt; git commit -qm 'my own commit'
			printf '\0\377' > bytes; rm b.txt; ln -s a.txt link
			echo report > report.log; mkdir build; echo built > build/app`)
	c := w.call(0, "t").says("passed", "at runner far", "err")
	require.Equal(t, "out\n", c.stdout.String())
	run := w.run(0, "show")
	require.Equal(t, "far", run.Runner)
	require.Equal(t, "D b.txt, A bytes, A link, A one.txt", w.changes(run))
	require.Equal(t, "\x00\xff", w.saved(run, "bytes"))
	require.Equal(t, "Test my own commit", w.sh("git log -1 --format='%an %s' "+run.Result.Branch+"^"))
	require.Equal(t, "report\n", w.read(run.Dir+"/artifacts/report.log"))
	w.devtask(0, "logs").says("out\n", "err\n")
	w.devtask(0, "diff").says("+one")
	w.sh("git fsck --no-dangling; git checkout -q b.txt")
	w.editing("apply", "--outputs", "--yes")
	require.Equal(t, "one\nbuilt\n", w.read("one.txt")+w.read("build/app"))
}

func TestRunnerGivesTheTasksVerdict(t *testing.T) {
	w := newRunnerWorld(t, `
tasks:
	t:
		stages:
			- {name: first, run: echo one >> one.txt}
			- {name: second, kind: compile, run: echo two > two.txt; exit 7}
			- {name: third, run: 'true'}
	slow: {timeout: 1s, run: echo begun > notes.txt; sleep 999}`)
	run := w.run(1, "t")
	require.Equal(t, "first:pass second:fail third:skipped", statuses(run))
	require.True(t, strings.HasPrefix(run.Result.Branch, "wip/"))
	require.Equal(t, "A one.txt, A two.txt", w.changes(run))

	again := w.run(1, "resume")
	require.Equal(t, "far", again.Runner)
	require.Equal(t, run.ID, again.Stages[0].CarriedFrom)
	require.Equal(t, "one", w.saved(again, "one.txt"))

	slow := w.run(124, "slow")
	require.Equal(t, record.Timeout, slow.Status)
	require.Equal(t, "A notes.txt", w.changes(slow))
}

func TestRunnerGetsTheUsersWorkAndHistory(t *testing.T) {
	w := newRunnerWorld(t, "")
	w.sh("git tag -am one v1; git commit -q --allow-empty --only -m second")
	run := w.passes(`grep -x unstaged b.txt; test -e staged.txt; test -e untracked.txt; test ! -e ignored.log
		git describe > described`, "--from", "work")
	require.Equal(t, "A described", w.changes(run))
	require.Contains(t, w.saved(run, "described"), "v1-")

	w.declare("history: false", "")
	w.passes(`test "$(git log --oneline | wc -l)" = 1; test -z "$(git tag)"`, "--from", "HEAD")
	require.Equal(t, "A x", w.changes(w.passes("grep -x unstaged b.txt; echo > x", "--from", "work")))
}

func TestRunnerTakesAShallowClone(t *testing.T) {
	w := newRunnerWorld(t, "")
	w.upstream("echo 2 > two.txt")
	w.upstream("echo 3 > three.txt")
	w.Sh(w.Dir, `git clone -q --depth 1 "file://$PWD/remote.git" shallow; cp "my project/devtask.yaml" shallow`)
	w.in("shallow")
	require.Equal(t, "A x", w.changes(w.passes("test -e three.txt; git log; echo > x")))
	w.sh("git fetch -q --unshallow")
	w.passes(`test "$(git log --oneline | wc -l)" = 3`)
}

func TestRunnerGetsOnlyTheSecretsThatAreNamed(t *testing.T) {
	w := newRunnerWorld(t, `
dotenv: [.env]
workspace: {copy: [ignored.log]}
tasks:
	t:
		env: {NAMED: given}
		run: |
			test "$TOKEN $NAMED" = "dotted-$((6*7)) given"
			if env | grep UNNAMED; then exit 8; fi
			grep -x secret ignored.log
			if cat /proc/[0-9]*/cmdline 2>/dev/null | grep -qa 'dotted-4[2]'; then exit 9; fi`)
	w.write(".env", "TOKEN=dotted-42\n")
	w.setenv("UNNAMED=private")
	require.Nil(t, w.run(0, "t").Result)
	require.Empty(t, w.runnerFiles(`-name ignored.log`))
	require.Empty(t, w.runnerFiles(`-type f -size -1000k -exec grep -l dotted-42 {} + || true`))
}

func TestRunnerIsJudgedHere(t *testing.T) {
	w := newRunnerWorld(t, "tasks: {t: {scope: [a.txt], run: echo x > a.txt; echo y > b.txt}}")
	run := w.run(4, "t")
	require.Equal(t, record.Halted, run.Status)
	require.Equal(t, "M a.txt, M b.txt", w.changes(run))
}

func TestRunnerIsInterruptedAndSaves(t *testing.T) {
	w := newRunnerWorld(t, "tasks: {t: 'echo begun > notes.txt; "+holdFar+"'}")
	c := w.start("t").await("HOLDING")
	for _, diff := range []*call{w.start("diff"), w.start("diff")} {
		diff.exits(0).says("+begun")
	}
	c.signal(syscall.SIGINT).exits(130)
	w.requireNothingLeft()
	run := w.run(0, "show")
	require.Equal(t, record.Interrupted, run.Status)
	require.Equal(t, "begun", w.saved(run, "notes.txt"))
}

func TestRunnerIsLeftRejoinedAnsweredAndStopped(t *testing.T) {
	w := newRunnerWorld(t, agents+"\n\tstuck: echo begun > notes.txt; "+holdFar)
	id := w.detach("agent")
	w.terminal(80, 24, "attach", id).shows("Your name?", "waits for you").
		press("Ada" + enter).exits(0).says("thanks Ada")
	w.requireNothingLeft()
	require.Equal(t, "Ada", w.saved(w.run(0, "show", id), "name.txt"))

	id = w.detach("stuck")
	viewer := w.start("attach", id).await("HOLDING")
	require.Equal(t, "begun", w.saved(w.start("stop", id, "--json").exits(0).record(), "notes.txt"))
	viewer.end()
	w.requireNothingLeft()
}

func TestRunnerTakesKeysInPlainOutputAndFromAPipe(t *testing.T) {
	w := newRunnerWorld(t, agents+"\n\tcount: {interactive: true, run: wc -c}")
	w.terminal(80, 24, "agent", "--plain").shows("Your name?").press("Grace" + enter).exits(0).says("thanks Grace")
	c := w.prepare("count")
	c.cmd.Stdin = strings.NewReader(strings.Repeat("x", 3<<20))
	c.start().exits(0).says("3145728")
	w.requireNothingLeft()
}

func TestRunnerSpreadsCommitsOverItsJobs(t *testing.T) {
	w := newRunnerWorld(t, "tasks: {t: 'test ! -e 3.txt', stuck: '"+holdFar+"'}")
	w.sh(`for n in 1 2 3 4 5; do echo > $n.txt; git add $n.txt; git commit -qm $n $n.txt; done`)
	var verdicts []record.Status
	for _, run := range w.call(1, "t", "--each", "HEAD~5..HEAD", "--json").records() {
		verdicts = append(verdicts, run.Status)
	}
	require.ElementsMatch(t, []record.Status{record.Pass, record.Pass, record.Fail, record.Fail, record.Fail}, verdicts)

	c := w.start("stuck", "--each", "HEAD~5..HEAD").awaitCount("HOLDING", 4)
	c.signal(syscall.SIGINT).exits(130)
	require.Equal(t, 4, strings.Count(c.stdout.String(), "HOLDING"), "the fifth had no room")
	w.requireNothingLeft()
}

func TestRunnerVerifiesAndRemembers(t *testing.T) {
	w := newRunnerWorld(t, `
tasks: {check: {memo: true, run: test ! -e bad}, spoil: echo > bad}
verify: {fallback: {compile: none, test: test ! -e bad, startup: none}}`)
	first := w.run(0, "check")
	require.Equal(t, first.ID, w.run(0, "check").MemoOf)
	require.Empty(t, w.run(0, "check", "--on", "local").MemoOf, "a pass there says nothing of here")

	spoilt := w.run(0, "spoil")
	w.call(1, "verify", string(spoilt.ID)).says("at runner far")
}

func TestRunnerIsCheckedByTheDoctor(t *testing.T) {
	w := newRunnerWorld(t, "")
	w.call(0, "doctor", "--on", "far").says("✓ runner far: ", "linux/")
}

func TestRunnerOutlivesAKilledNearEnd(t *testing.T) {
	w := newRunnerWorld(t, "tasks: {t: 'echo begun > notes.txt; "+holdFar+"'}")
	w.start("t").await("HOLDING").signal(syscall.SIGKILL).exits(-1)
	w.call(0, "sweep")
	run := w.run(0, "show")
	require.Equal(t, record.Orphaned, run.Status)
	require.Equal(t, "begun", w.saved(run, "notes.txt"))
	require.Equal(t, []string{run.Result.Branch}, w.branches())
}

func TestASweepRecordsAGuardThatWasBrokenOnARunner(t *testing.T) {
	w := newRunnerWorld(t, "tasks: {t: {scope: [b.txt], run: 'echo begun > notes.txt; "+holdFar+"'}}")
	w.start("t").await("HOLDING").signal(syscall.SIGKILL).exits(-1)
	w.call(0, "sweep")
	require.True(t, w.run(0, "show").GuardBroken)
}

func TestRunnerWhoseDevtaskIsKilledDoesNotPass(t *testing.T) {
	w := newRunnerWorld(t, "tasks: {t: 'echo begun > notes.txt; kill -9 $PPID; sleep 999'}")
	lost := w.start("t", "--json").exits(3).record()
	require.Equal(t, record.CodeConnectionLost, lost.Error.Code)
	w.call(0, "sweep")
	run := w.run(0, "show")
	require.Equal(t, record.Error, run.Status)
	require.Contains(t, lost.Error.Message, "devtask sweep")
	require.Equal(t, "begun", w.saved(run, "notes.txt"))
}

func TestRunnerNamesAnImageThatWillNotDo(t *testing.T) {
	onlyOn(t, "docker", "kubernetes")
	w := newRunnerWorld(t, "")
	key := w.key
	use := func(image string) {
		w.key = strings.Replace(key, testImage, "localhost/"+image+":1", 1)
		w.declare("", "")
	}
	use("absent")
	w.call(3, "exec", "true").says("lacks its image localhost/absent:1")
	if *engine == "docker" {
		use("devtask-nogit")
		w.call(3, "exec", "true").says("has no git")
		use("devtask-bare")
		require.Equal(t, "A x", w.changes(w.run(0, "exec", "--", "sh", "-c", "echo > x")))
	}
}
