package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestCopiedFilesNeverEnterAResult(t *testing.T) {
	w := newWorld(t, `{dotenv: [.env, .absent], workspace: {copy: [.env, "build/certs/**", b.txt]}}`)
	w.sh(`mkdir -p build/certs; echo key > build/certs/k.pem; ln -s "$PWD/ignored.log" build/certs/link; ` +
		`printf 'export TOKEN="s3 cret" # note\n' > .env`)
	const check = `test "$TOKEN" = "s3 cret"; grep -q key build/certs/k.pem; test "$(cat b.txt)" = b; ` +
		`echo x | tee -a .env build/certs/link; rm ignored.log; : > .gitignore; `
	for _, script := range []string{
		check,
		check + "git add -A",
		check + "git add -A; git commit -qm all; git rm -q --cached .env; git commit -qm hide",
	} {
		run := w.script(0, script)
		require.Equal(t, "M .gitignore", w.changes(run))
		require.NotContains(t, w.sh("git log --format= --name-only "+run.Result.Branch), ".env")
		require.Empty(t, w.Sh(w.Dir, "grep -rl -e s3.cret -e '^key' home/.local || true"), "a secret was cached")
	}
}

func TestNewFilesBesideCopiesAndDependenciesAreSaved(t *testing.T) {
	w := newWorld(t, `workspace: {copy: ["certs/**"]}`)
	w.upstream("echo '{}' > package.json; printf '/node_modules\\n*.log\\n' > .gitignore")
	w.sh("git pull -q; mkdir certs; touch certs/key.log")
	run := w.script(0, "mkdir -p node_modules sub/node_modules; "+
		"touch node_modules/dep sub/node_modules/fixture certs/README certs/new.log")
	require.Equal(t, "A certs/README, A sub/node_modules/fixture", w.changes(run))
	require.Equal(t, []string{"certs/new.log"}, run.Outputs.Made)
}

func TestWorktreeIncludeCountsAsCopy(t *testing.T) {
	w := newWorld(t, "")
	w.write(".worktreeinclude", "# secrets\n*.log\n!sub/no.log\n/build/certs/\nb.txt\n")
	w.sh(`mkdir -p build/certs build/other
		touch build/certs/key build/other/x 'build/other/[a].log' sub/no.log sub/yes.log`)
	run := w.script(0, `test -f ignored.log -a -f sub/yes.log -a -f build/certs/key -a -f 'build/other/[a].log'
		test ! -e sub/no.log -a ! -e build/other/x; test "$(cat b.txt)" = b; : > .gitignore`)
	require.Equal(t, "M .gitignore", w.changes(run))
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

func TestACleanSnapshotKeepsTheOrderOfTimes(t *testing.T) {
	w := newWorld(t, "workspace: {copy: [.env], cache: [build]}")
	w.sh("touch -t 202001010000 .env; touch -t 202101010000 b.txt; touch -t 202201010000 a.txt")
	const order = "ls -tr .env a.txt b.txt build/out 2>/dev/null | xargs; mkdir -p build; touch build/out"
	inOrder := func() string {
		return strings.TrimSpace(w.devtask(0, "exec", "--from", "work", "--", "sh", "-c", order).stdout.String())
	}
	require.Equal(t, ".env b.txt a.txt", inOrder())
	require.Equal(t, ".env b.txt a.txt build/out", inOrder())
	w.sh("echo new > .env; touch -t 202106010000 .env")
	require.Equal(t, "b.txt build/out .env a.txt", inOrder())
}

func TestSetupRunsWhenItsKeyChanges(t *testing.T) {
	w := newWorld(t, `
from: work
workspace:
	setup: [{run: 'echo ran >> "$SANDBOX/setups"; ! grep -q fail a.txt || exit 9;
		mkdir -p node_modules; cp a.txt node_modules/',
		key: [a.txt], cache: [node_modules]}]
tasks: {t: cmp a.txt node_modules/a.txt, wipe: rm -r node_modules, upgrade: echo v2 | tee a.txt node_modules/a.txt}`)
	expect := func(setups int, args ...string) {
		t.Helper()
		require.Nil(t, w.run(0, args...).Result)
		require.Equal(t, setups, strings.Count(w.read(w.Path("setups")), "ran"))
	}
	expect(1, "t")
	w.sh("touch a.txt; echo other > b.txt")
	expect(1, "t")
	w.sh("echo changed > a.txt")
	expect(2, "t")
	expect(3, "t", "--fresh")
	expect(3, "wipe")
	expect(4, "t")
	w.sh("echo fail > a.txt")
	run := w.run(3, "t")
	require.Equal(t, record.CategorySetup, run.Category)
	require.Equal(t, record.Skipped, run.Stages[0].Status)
	w.sh("echo changed > a.txt")
	expect(6, "t")
	w.run(0, "upgrade")
	expect(7, "t")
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

func TestACacheThatATaskAlteredIsMadeAnew(t *testing.T) {
	w := newWorld(t, `workspace: {setup: [{run: 'test -d build || { mkdir build; echo old > build/v; }', `+
		`key: [a.txt], cache: [build]}]}`)
	w.script(0, "echo altered > build/v")
	w.script(0, "grep old build/v")
}
