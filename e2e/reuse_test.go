package e2e

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever is reused must depend on all that made it.

// circumstances change what a stage that runs `tool` would do, and not the code.
func circumstances() map[string]func(*world) {
	return map[string]func(*world){
		"a variable":           func(w *world) { w.setenv("SSH_HOST=prod") },
		"a variable like ours": func(w *world) { w.setenv("DEVTASK_MODE=strict") },
		"a dotenv file":        func(w *world) { w.write(".env", "A=1") },
		"a copied file":        func(w *world) { w.write("ignored.log", "other") },
		"a filter":             func(w *world) { w.sh("git config filter.x.smudge cat") },
		"the program":          func(w *world) { w.Write(w.Path("bin/tool"), "#!/bin/sh\ntrue upgraded\n") },
	}
}

func TestNothingIsReusedUnderOtherCircumstances(t *testing.T) {
	t.Parallel()
	const config = `
dotenv: [.env]
workspace:
	copy: [ignored.log]
	setup: [{name: install, run: 'tool; mkdir -p build; touch build/dep', key: [a.txt], cache: [build]}]
tasks:
	remembered: {memo: true, run: tool}
	steps: [{name: tool, run: tool; touch one}, 'false']`
	for name, change := range circumstances() {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, config)
			w.Write(w.Path("bin/tool"), "#!/bin/sh\n")
			w.run(0, "remembered")
			id := string(w.run(1, "steps").ID)
			w.setenv("TMUX_PANE=%9")
			require.NotEmpty(t, w.run(0, "remembered").MemoOf)
			require.Equal(t, "install:skipped tool:pass false:fail", statuses(w.run(1, "resume", id)))
			require.NotEmpty(t, w.run(0, "show").Stages[0].CarriedFrom)

			change(w)
			resumed := w.run(1, "resume", id)
			require.Equal(t, "install:pass tool:pass false:fail", statuses(resumed))
			require.Empty(t, resumed.Stages[0].CarriedFrom)
			require.Contains(t, messages(resumed), "every stage runs again")
			require.Empty(t, w.run(0, "remembered").MemoOf)
		})
	}
}

func TestAPassThatReadItsInputIsNotRemembered(t *testing.T) {
	w := newWorld(t, "tasks: {t: {memo: true, interactive: true, run: grep good}}")
	for i, input := range []string{"good", "bad"} {
		c := w.prepare("t")
		c.cmd.Stdin = strings.NewReader(input)
		c.start().finishes(i)
	}
}

func TestFreshRepeatsOnlyAPassThatWasFresh(t *testing.T) {
	w := newWorld(t, `{workspace: {cache: [build]}, `+
		`tasks: {t: {memo: true, run: test -e build/stale}, u: {memo: true, run: 'true'}}}`)
	w.script(0, "mkdir build; touch build/stale")
	w.run(0, "t")
	w.run(1, "t", "--fresh")
	w.run(0, "u", "--fresh")
	require.NotEmpty(t, w.run(0, "u", "--fresh").MemoOf)
}

func TestAPassWithoutItsSubmoduleIsNotRemembered(t *testing.T) {
	w := withSubmodule(t)
	w.config("tasks: {t: {memo: true, run: test ! -e lib/lib.txt}}")
	w.Sh(w.Dir, "mv lib away")
	w.run(0, "t")
	w.Sh(w.Dir, "mv away lib")
	w.run(1, "t")

	w.config("tasks: {t: {memo: true, run: test -e lib/lib.txt}}")
	w.run(0, "t")
	w.Sh(w.Dir, "mv lib away")
	w.run(1, "t", "--no-cache")
	w.run(1, "t") // the failure overrules the pass
}

func TestASetupRunsAgainWhenItsCacheWasRewritten(t *testing.T) {
	const install = `{name: %s, run: 'mkdir -p build; %s', key: [a.txt], cache: [build]}`
	config := func(name, command string) string {
		return fmt.Sprintf("from: work\nworkspace: {setup: ["+install+"]}", name, command)
	}
	w := newWorld(t, config("one", "sh install.sh"))
	w.write("install.sh", "echo old > build/v")
	expect := func(setup, script string) {
		t.Helper()
		require.Equal(t, "one:"+setup+" exec:pass", statuses(w.script(0, script)))
	}
	expect("pass", "grep old build/v; touch build/scratch")
	expect("skipped", "echo task > build/v")
	expect("pass", "grep old build/v")

	w.config(config("other", "echo new > build/v"))
	w.script(0, "grep new build/v")
	w.config(config("one", "sh install.sh"))
	expect("pass", "grep old build/v")

	w.write("install.sh", "echo edited > build/v")
	expect("pass", "grep edited build/v")
}

func TestSetupsThatShareACacheAreSkippedTogether(t *testing.T) {
	w := newWorld(t, `
from: work
workspace:
	setup:
		- {name: install, run: 'mkdir -p build; cat b.txt > build/v', key: [b.txt], cache: [build]}
		- {name: patch, run: 'echo patched >> build/v', key: [a.txt], cache: [build]}`)
	require.Equal(t, "install:pass patch:pass exec:pass", statuses(w.script(0, "grep patched build/v")))
	require.Equal(t, "install:skipped patch:skipped exec:pass", statuses(w.script(0, "grep patched build/v")))
	w.write("b.txt", "next")
	require.Equal(t, "install:pass patch:pass exec:pass", statuses(w.script(0, "grep patched build/v")))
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

func TestACopiedFileIsReachableFromNoRef(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{
		"staged":    "git add -Af",
		"committed": "git add -Af; git commit -qm all",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "workspace: {copy: [ignored.log]}\ntasks: {t: ['touch x; "+first+"', 'true']}")
			run := w.run(0, "t")
			require.Equal(t, "A x", w.changes(run))
			require.NotContains(t, w.sh("git rev-list --all --objects"), "ignored.log")
			if name == "committed" {
				_, command, _ := strings.Cut(messages(run), "They are kept: ")
				require.Contains(t, w.sh("git gc -q --prune=now; "+strings.Split(command, "\n")[0]), "all")
			}
		})
	}
}

func TestACopiedFileThatChangedIsNewerThanTheBuild(t *testing.T) {
	needs(t, "make")
	w := newWorld(t, "{from: work, workspace: {copy: [ignored.log], cache: [build]}}")
	w.write("Makefile", "build/app: ignored.log\n\tmkdir -p build; cp ignored.log $@\n")
	w.script(0, "make; grep secret build/app")
	w.script(0, "make -q")
	w.sh("echo restored > ignored.log; touch -t 200001010000 ignored.log")
	w.script(0, "make; grep restored build/app")
}

func TestAFiltersOutputIsNotReused(t *testing.T) {
	w := newWorld(t, "")
	w.upstream("echo 'b.txt filter=key' > .gitattributes")
	w.sh(`git config filter.key.smudge 'cat "$SANDBOX/key"'`)
	for _, key := range []string{"locked", "unlocked"} {
		w.Write(w.Path("key"), key)
		w.script(0, "grep -x "+key+" b.txt")
	}
}

func TestATreeThatADaemonStillHasIsPassedOver(t *testing.T) {
	linuxOnly(t)
	w := newWorld(t, "")
	c := w.start("exec", "sh", "-c", "pwd; hold").await("HOLDING")
	first, _, _ := strings.Cut(c.stdout.String(), "\n")
	daemon := exec.Command("sh", "-c", "echo up; read -r _")
	daemon.Dir = first
	input, _ := daemon.StdinPipe()
	output, _ := daemon.StdoutPipe()
	require.NoError(t, daemon.Start())
	_, _ = bufio.NewReader(output).ReadString('\n')
	w.release()
	c.exits(0)

	next := w.start("exec", "--json", "pwd").exits(0).record()
	require.NotEqual(t, first+"\n", next.Stages[0].Stdout)
	require.Contains(t, messages(next), "still in use by sh")
	_ = input.Close()
	_ = daemon.Wait()
	require.Equal(t, first+"\n", w.script(0, "pwd").Stages[0].Stdout)
}

func TestAWarmTreeOfAPartialCloneConnectsOnce(t *testing.T) {
	w := newWorld(t, "sync: none")
	w.Sh(w.Path("remote.git"), "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true")
	w.Write(w.Path("bin/counted"), "#!/bin/sh\necho >> \"$SANDBOX/connections\"\nexec git upload-pack \"$@\"\n")
	w.sh("git config remote.origin.promisor true; git config remote.origin.partialclonefilter blob:none")
	w.script(0, "true")
	w.upstream("for i in 1 2 3 4 5 6; do echo $i > f$i; done")
	w.sh("git fetch -q; git config remote.origin.uploadpack counted")
	require.Equal(t, "warm", warmth(w.script(0, "grep 6 f6")))
	require.Equal(t, "\n", w.read(w.Path("connections")))
}

func TestAProgramIsFoundAsTheStageWouldFindIt(t *testing.T) {
	w := newWorld(t, "")
	w.config(fmt.Sprintf(
		"tasks: {a: {memo: true, env: {PATH: '%s:%s'}, run: check}, b: {memo: true, run: sh %[1]s/script}}",
		w.Path("tools"), w.Env.Get("PATH")))
	for code, body := range []string{"true", "exit 1"} {
		w.Write(w.Path("tools/check"), "#!/bin/sh\n"+body)
		w.Write(w.Path("tools/script"), body)
		w.run(code, "a")
		w.run(code, "b")
	}
}

func TestACacheThatATaskAlteredIsMadeAnew(t *testing.T) {
	w := newWorld(t, `workspace: {setup: [{run: 'test -d build || { mkdir build; echo old > build/v; }', `+
		`key: [a.txt], cache: [build]}]}`)
	w.script(0, "echo altered > build/v")
	w.script(0, "grep old build/v")
}

func TestAResumeNamesTheVariablesThatChanged(t *testing.T) {
	w := newWorld(t, "tasks: {t: [touch x, 'false']}")
	w.run(1, "t")
	w.setenv("TOKEN=1", "VSCODE_GIT_IPC_HANDLE=other")
	require.Contains(t, messages(w.run(1, "resume")), "the environment has changed (TOKEN)")
}
