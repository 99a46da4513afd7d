package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const codemod = `
tasks:
	mod:
		stages:
			- name: one
			  run: 'echo one >> b.txt; git commit -qam first-stage; echo x > kept.log; git add -f kept.log;
				touch "$DEVTASK_ARTIFACTS/early"'
			- {name: api, run: 'echo up; sleep 999', ready: {log: up}}
			- {name: two, run: 'echo two >> b.txt; test -e "$SANDBOX/go-on" || hold'}
			- {name: three, run: echo three >> b.txt}`

func TestResumeRepeatsNothingAndAppliesNothingTwice(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"interrupted": syscall.SIGINT, "orphaned": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, codemod)
			w.start("mod").await("HOLDING").signal(signal).end()
			w.upstream("touch ahead")
			w.sh("git gc -q --prune=now")
			w.start("resume").await("HOLDING").signal(syscall.SIGINT).finishes(130)
			w.Write(w.Path("go-on"), "")
			run := w.run(0, "resume")
			require.Equal(t, "b\none\ntwo\nthree", w.saved(run, "b.txt"))
			require.Equal(t, "M b.txt, A kept.log", w.changes(run))
			require.Equal(t, "feat: mod\nfirst-stage\nfirst", w.sh("git log --format=%s "+run.Result.Branch))
			require.NotEmpty(t, run.Stages[0].CarriedFrom)
			require.Empty(t, run.Stages[1].CarriedFrom, "the service must start again")
			require.Equal(t, []string{"early"}, run.Artifacts)
			w.devtask(4, "resume").says("nothing to resume")
		})
	}
}

func TestResumeRefusesAChangedStageThatHadPassed(t *testing.T) {
	w := newWorld(t, "tasks: {t: [{name: a, run: touch a}, {name: b, run: 'false'}]}")
	id := string(w.run(1, "t").ID)
	for _, changed := range []string{
		"{name: a, run: touch other}", "{name: a, run: touch a, env: {X: 1}}", "{name: renamed, run: touch a}",
	} {
		w.config("tasks: {t: [" + changed + ", {name: b, run: 'true'}]}")
		w.devtask(4, "resume", id).says(`"a" has changed`, "devtask retry")
	}
	w.config("tasks: {t: [{name: a, run: touch a}, {name: b, run: test -f a}]}")
	w.devtask(0, "resume", id)
}

func TestResumeGoesBackToBeforeIgnoredOutput(t *testing.T) {
	w := newWorld(t, `tasks: {t: [echo 1 >> n, mkdir build && touch build/app, echo 2 >> n, `+
		`'test -f build/app -a -f "$SANDBOX/go-on"']}`)
	w.run(1, "t")
	w.Write(w.Path("go-on"), "")
	run := w.run(0, "resume")
	require.Equal(t, "1\n2", w.saved(run, "n"))
	require.Equal(t, []bool{true, false}, []bool{run.Stages[0].CarriedFrom != "", run.Stages[1].CarriedFrom != ""})
}

func TestResumeNeverPassesOnStateThatWasLost(t *testing.T) {
	t.Parallel()
	for name, stages := range map[string]string{
		"the index":     `"echo 'x  ' > a.txt; git add a.txt", git diff --cached --check`,
		"a copied file": "echo bad > ignored.log, grep -q secret ignored.log",
		"a cache":       `'mkdir -p build; echo "${MODE:-bad}" > build/app', grep -q good build/app`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "workspace: {copy: [ignored.log], cache: [build]}\ntasks: {t: ["+stages+"]}")
			id := string(w.run(1, "t").ID)
			require.Equal(t, name != "a copied file", w.run(1, "resume", id).Stages[0].CarriedFrom != "")
			other := w.prepare("t")
			other.cmd.Env = w.Env.With("MODE=good")
			other.start().end()
			w.run(1, "resume", id)
		})
	}
}

func TestResumeRepeatsAStageWhoseOutputInACacheIsGone(t *testing.T) {
	t.Parallel()
	const stages = `[cp b.txt node_modules/client, '%s']`
	for name, tc := range map[string]struct{ workspace, second string }{
		"copied dependencies": {"{}", "false"},
		"a setup's cache": {
			"{setup: [{run: 'rm -rf node_modules; mkdir node_modules', cache: [node_modules]}]}", "false",
		},
		"a half-done stage": {
			"{cache: [node_modules], setup: [mkdir -p node_modules]}", "echo half >> node_modules/client; false",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fmt.Sprintf("from: work\nworkspace: %s\ntasks: {t: "+stages+"}", tc.workspace, tc.second))
			w.sh("echo {} > package.json; mkdir node_modules; touch node_modules/client")
			w.run(1, "t")
			require.Empty(t, w.run(1, "resume").Stages[0].CarriedFrom)
		})
	}
}

func TestAResumeNamesTheVariablesThatChanged(t *testing.T) {
	w := newWorld(t, "tasks: {t: [touch x, 'false']}")
	w.run(1, "t")
	w.setenv("TOKEN=1", "VSCODE_GIT_IPC_HANDLE=other")
	require.Contains(t, messages(w.run(1, "resume")), "the environment has changed (TOKEN)")
}

func TestResumingAMirrorBuildsTheEarlierCode(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "")
	w.write("Makefile", "test: out.log\n\tgrep -x good out.log\nout.log: in\n\tcp in out.log\n")
	w.sh("echo bad > in")
	w.devtask(1, "test")
	w.sh("echo good > in; make -s")
	w.devtask(1, "resume") // a pass would rest on what was built from later code
	w.devtask(0, "test")
}
