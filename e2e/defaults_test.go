package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestNamedTasksRunInOrderAndStopAtAFailure(t *testing.T) {
	w := newWorld(t, `
jobs: 4
tasks:
	gen: echo made > made.txt
	use: cat made.txt
	bad: exit 7
	test: "true"
	deploy: echo deployed >> "$SANDBOX/ran"`)
	w.Write(w.Path("ran"), "")

	require.Equal(t, "gen+use", w.run(0, "gen", "use", "--from", "work").Task)
	w.devtask(1, "bad", "deploy", "--from", "work")
	runs := w.devtask(1, "gen", "use", "deploy", "--json").says("1 failed, 1 not started").records()
	require.Equal(t, []record.Status{record.Pass, record.Fail}, []record.Status{runs[0].Status, runs[1].Status},
		"on a commit each has a worktree of its own")
	w.devtask(2, "test", "deploy").says("run on work and on upstream", "devtask test && devtask deploy")
	w.start("-d", "bad", "deploy").exits(0)
	w.awaitEnd()
	require.Zero(t, w.timesRun())
	w.devtask(2, "gen", "--each", "HEAD", "--apply").says("does not go with --apply")

	w.devtask(1, "bad", "deploy", "--parallel")
	w.devtask(1, "bad", "deploy", "-j", "1")
	w.devtask(0, "test", "deploy", "-p")
	require.Equal(t, 3, w.timesRun())
}

func TestTheTasksOfAGlobRunSideBySideBeforeTheNextName(t *testing.T) {
	w := newWorld(t, `{jobs: 2, from: work, tasks: {deploy: 'echo deployed >> "$SANDBOX/ran"'}}`)
	w.Write(w.Path("ran"), "")
	w.write("apps/a/devtask.yaml", `tasks: {test: 'read -r _ < "$SANDBOX/gate"; test -z "$BAD"'}`)
	w.write("apps/b/devtask.yaml", `tasks: {test: 'echo > "$SANDBOX/gate"'}`)
	require.Len(t, w.devtask(0, "./apps/*:test", "deploy", "--json").records(), 3)
	w.setenv("BAD=1")
	w.devtask(1, "./apps/*:test", "deploy")
	require.Equal(t, 1, w.timesRun())
}

func TestPipedInputReachesAnyTaskThatRunsAlone(t *testing.T) {
	w := newWorld(t, `
jobs: 2
tasks:
	a: "true"
	b: "true"
	load: {deps: [a, b], run: 'echo "read [$(cat)]"'}
	line: read -r line; echo "$DEVTASK_TASK has $line"
	rest: echo "$DEVTASK_TASK has $(cat)"
	check: {memo: true, run: 'test "$(cat)" != broken'}
	keep: cat > "$SANDBOX/kept"`)
	piped := func(input string, args ...string) *call {
		c := w.prepare(args...)
		c.cmd.Stdin = strings.NewReader(input)
		return c.start()
	}
	piped("rows", "exec", "--", "cat").finishes(0).says("rows")
	piped("rows", "load").finishes(0).says("read [rows]")
	piped("one\ntwo", "line", "rest").finishes(0).says("line has one", "rest has two")
	piped("rows", "-p", "rest", "a").finishes(0).says("rest has \n")

	w.devtask(0, "check")
	piped("broken", "check").finishes(1)
	require.NotEmpty(t, w.sh(": > ../empty; devtask check --json < ../empty | grep memoOf"), "no input")

	w.sh("echo rows > ../dump; devtask -d keep < ../dump")
	w.awaitEnd()
	require.Equal(t, "rows\n", w.read(w.Path("kept")))
}

func TestAStageThatTheUserAttendsHasNoTimeLimit(t *testing.T) {
	w := newWorld(t, `
tasks:
	build: "true"
	agent: {deps: [build], interactive: true, run: "true"}
	limited: {interactive: true, timeout: 5, run: "true"}`)
	limits := func(args ...string) (all []record.Millis) {
		for _, s := range w.run(0, append(args, "--dry-run")...).Stages {
			all = append(all, s.Timeout)
		}
		return all
	}
	const hour = 3_600_000
	require.Equal(t, []record.Millis{hour, 0}, limits("agent"))
	require.Equal(t, []record.Millis{0}, limits("build", "--interactive"))
	require.Equal(t, []record.Millis{0}, limits("build", "-i"))
	require.Equal(t, []record.Millis{5000}, limits("limited"))
	require.Equal(t, []record.Millis{hour}, limits("build", "-i", "--timeout", "1h"))
}

func TestAnEmptyRunIsRefused(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "touch new")
	for _, command := range strings.Fields("apply show logs diff retry resume inspect promote discard attach stop") {
		w.devtask(2, command, "").says("empty string")
	}
}

func TestWithNoRunACommandTakesTheLatestThatFitsFromThisCheckout(t *testing.T) {
	w := newWorld(t, "tasks: {test: 'true', gen: touch watched}")
	mine := w.script(0, "touch mine")
	failed := w.script(1, "false")
	w.run(0, "test")
	w.start("gen", "--watch").await("Watching").signal(syscall.SIGINT).finishes(130)
	require.Equal(t, "test", w.run(0, "show").Task)
	require.Equal(t, failed.ID, w.run(1, "resume").ResumeOf)

	w.sh("git worktree add -q --detach ../other; cd ../other; devtask exec touch theirs")
	w.start("diff", "--stat").exits(0).says("mine")
	w.prepare("apply", "--yes").mayEdit().start().exits(0).says("The latest run to apply is " + string(mine.ID))
	require.FileExists(t, w.checkout+"/mine")
	require.Equal(t, "theirs", w.Sh(w.Path("other"), "devtask apply --yes > /dev/null; git ls-files -o"))
}

func TestApplyDoesNotGuessAfterADetachedRun(t *testing.T) {
	w := newWorld(t, "")
	first := w.script(0, "touch first")
	second := w.detach("exec", "touch", "second")
	w.awaitEnd()
	w.devtask(2, "apply", "--yes").says(string(first.ID), second)

	s := w.prepare("apply", "--yes").mayEdit().onTerminal(100, 24).shows(second, "Which run?")
	s.press(string(first.ID) + enter).exits(0)
	require.FileExists(t, w.checkout+"/first")
	w.editing("apply", "--yes")
	require.FileExists(t, w.checkout+"/second")

	w.config("tasks: {one: touch one, two: touch two}")
	w.devtask(0, "one", "two")
	w.devtask(2, "apply", "--yes").says("feat/one", "feat/two")
}

func TestPromotePublishesTheUsersCommitsOnlyOnRequest(t *testing.T) {
	w := gatedWorld(t)
	w.sh("git commit -q --allow-empty -m 'not ready to share'")
	run := w.script(0, "touch new", "--from", "HEAD")
	followUp := w.script(0, "touch more", "--after", string(run.ID))
	merged := w.script(0, "git merge -q "+w.sh("git rev-parse HEAD")+"; touch merged")
	w.sh(`git push -q origin HEAD:topic; git -C "$(git remote get-url origin)" branch -q -D topic`)
	for _, id := range []record.ID{run.ID, followUp.ID, merged.ID} {
		w.devtask(4, "promote", string(id)).says("not ready to share", "--include-unpushed")
	}
	require.NotContains(t, w.remoteRefs(), "feat/")
	w.devtask(0, "promote", string(run.ID), "--include-unpushed").says("Pushed")
	w.devtask(0, "promote", string(followUp.ID)).says("Pushed")
}

func TestAScopeThatCannotBeKeptRefuses(t *testing.T) {
	w := newWorld(t, "")
	w.Write(w.Path("plain/devtask.yaml"), "tasks: {t: {scope: [a], run: touch b}}")
	w.devtask(2, "-C", w.Path("plain"), "t").says("not a git repository", "--in-place")
	require.NoFileExists(t, w.Path("plain/b"))
}

func TestARunThatHadInputIsNotRepeatedWithout(t *testing.T) {
	w := newWorld(t, `tasks: {load: 'test "$(cat)" != broken'}`)
	w.sh("! echo broken | devtask load")
	w.devtask(4, "retry").says("had input on stdin")
	w.devtask(4, "resume").says("had input on stdin")
	w.sh("echo sound | devtask retry")
}

func TestOnlyARealTargetOfMakeOutranksAGuess(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.Write(w.Path("bin/go"), "#!/bin/sh\necho go ran\n")
	w.write("go.mod", "module m\n")
	const computed = "$(shell echo test):"
	for _, tc := range [][2]string{
		{"go ran", "%: FORCE\n\t@:\nFORCE: ;\n"},
		{"go ran", "%:\n\t@# swallow\n"},
		{"make ran", computed + " $(subst -,=,a-b)\n$(subst -,=,a-b):\n\t@echo make ran\n"},
		{"make ran", ".RECIPEPREFIX = >\n" + computed + "\n>@echo make ran\n"},
		{"make ran", computed + " pre\npre: SHELL := /bin/sh\npre:\n\t@echo make ran >> log; cat log; : $(MAKE)\n"},
	} {
		w.write("Makefile", tc[1])
		require.Equal(t, tc[0], w.devtask(0, "test").printed(), tc[1])
	}
	w.write("apps/x/Makefile", "check:\n\t@true\n")
	w.write("apps/y/Makefile", "$(shell echo check):\n\t@false\n")
	w.devtask(1, "./apps/*:check")
}
