package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func TestASnapshotHasTheWorkAndNoLaterEdit(t *testing.T) {
	w := newWorld(t,
		"tasks: {t: {from: work, run: 'hold; cat b.txt staged.txt untracked.txt; ls; echo task >> a.txt'}}")
	w.sh("rm sub/c.txt")
	c := w.start("t", "--json").await("HOLDING")
	c.userDoes("echo later > b.txt; touch later.txt; git gc -q --prune=now")
	w.release()
	run := c.finishes(0).record()
	require.Equal(t, "HOLDING b unstaged staged untracked a.txt b.txt devtask.yaml staged.txt untracked.txt",
		strings.Join(strings.Fields(run.Stages[0].Stdout), " "))
	require.Empty(t, w.branches(), "unfinished work must go on no branch")
	require.Equal(t, "1\t0\ta.txt", w.sh("git apply --numstat '"+run.Result.Patch+"'"))
}

func TestASnapshotSeesWhatGitWouldPassOver(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ setup, check string }{
		"same second and size": {
			"echo 1 > r; git add r; touch -r r .git/index ../time; echo 2 > r; touch -r ../time r", "grep -q 2 r",
		},
		"skip-worktree": {"git update-index --skip-worktree a.txt; echo hidden > a.txt", "grep -q hidden a.txt"},
		"assume-unchanged": {
			"git update-index --assume-unchanged a.txt; echo hidden > a.txt", "grep -q hidden a.txt",
		},
		"assumed, and deleted": {"git update-index --assume-unchanged a.txt; rm a.txt", "test ! -e a.txt"},
		"outside sparse cone":  {"git sparse-checkout set nothing", "test -f sub/c.txt"},
		"force-added":          {"git add -f ignored.log; echo newer > ignored.log", "grep -q newer ignored.log"},
		"intent to add":        {"git add -N untracked.txt", "grep -q untracked untracked.txt"},
		"conflict": {
			"git commit -qam x; echo y > a.txt; git commit -qam y; git stash pop || true", "grep -q '<<<<' a.txt",
		},
		"folder became a link": {"rm -r sub; ln -s . sub", "test -L sub"},
		"FIFO":                 {"rm a.txt; mkfifo a.txt", "test ! -e a.txt"},
		"nested repository":    {"git init -q nested", "test -f untracked.txt"},
		"locked index":         {"touch .git/index.lock", "test -f untracked.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh(tc.setup)
			require.Nil(t, w.script(0, tc.check, "--from", "work").Result)
		})
	}
}

func TestACleanCheckoutIsItsOwnSnapshot(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git add -A; git commit -qm all; rm -r ../remote.git")
	w.setenv("DEVTASK_FROM=work")
	run := w.script(0, "touch x", "--sync", "strict")
	require.Equal(t, w.sh("git rev-parse HEAD"), w.sh("git rev-parse "+run.Result.Branch+"~"))
}

func TestAsAPreCommitHook(t *testing.T) {
	w := newWorld(t, `tasks: {test: 'if cat *.txt | grep broken; then exit 1; fi'}`)
	w.write(".git/hooks/pre-commit", "#!/bin/sh\nexec devtask --from staged test\n")
	commits := func(flags string) bool {
		defer w.requireTidy()
		return w.Command(w.checkout, "sh", "-c", "git commit -qm x "+flags).Run() == nil
	}
	w.sh("echo broken | tee b.txt > untracked.txt")
	require.False(t, commits("-a"), "-a stages the broken file")
	require.False(t, commits("b.txt"))
	require.True(t, commits(""), "the broken files are not staged")
	w.sh("git add b.txt; echo mended > b.txt")
	require.False(t, commits(""), "the mend is not staged")
	require.True(t, commits("-a"))
	require.Equal(t, &record.Excluded{Files: 2}, w.run(0, "show").Base.Excluded,
		"only the untracked files were left out")
	require.Equal(t, "mended", w.sh("git show HEAD:b.txt"))
}

func TestDiscoveredTasksRunWithTheirOwnTool(t *testing.T) {
	needs(t, "make", "just", "task", "npm")
	w := newWorld(t, "tasks: {lint: echo from config}")
	w.write("Makefile", "X := $(shell touch $$SANDBOX/evaluated)\n"+
		"test: ## Test with make\n\t@echo make $(V); cat untracked.txt\nlint:\n\t@echo make lint\n")
	w.write("justfile", "# Test with just\ntest *args:\n\t@echo just {{args}}\n")
	w.write("Taskfile.yml", "version: '3'\ntasks:\n  test: {desc: Test with task, cmds: ['echo task {{.CLI_ARGS}}']}\n")
	w.write("package.json", `{"scripts": {"test": "echo npm"}}`)
	w.devtask(0, "list").says("Test with make", "just:test", "Test with just",
		"task:test", "Test with task", "npm:test", "make:lint")
	require.NoFileExists(t, w.Path("evaluated"))
	for call, want := range map[string]string{
		"test -- V=1": "make 1\nuntracked\n", "make:test": "make\n",
		"just:test -- a": "just a\n", "task:test -- a": "task a\n",
		"npm:test -- --flag": "npm --flag\n", "lint": "from config\n",
	} {
		require.Contains(t, w.devtask(0, strings.Fields(call)...).stdout.String(), want)
	}
}

func TestAMissingToolIsASetupError(t *testing.T) {
	w := newWorld(t, "")
	w.write("Cargo.toml", "")
	w.sh(`for tool in git bash; do ln -s "$(command -v $tool)" ../bin/; done; ln -s /bin/sh ../bin/`)
	c := w.prepare("test", "--json")
	c.cmd.Env = w.Env.With("PATH=" + w.Path("bin"))
	run := c.start().finishes(3).says("cargo was not found").record()
	require.Equal(t, record.CodeToolMissing, run.Error.Code)
	require.Equal(t, record.CategorySetup, run.Category)
	w.devtask(3, "exec", "no-such-program").says("no-such-program was not found")
}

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
		require.Empty(t, w.Sh(w.Dir, "grep -rl -e s3.cret -e '^key' home/.local || true"), "a secret was parked")
	}
}

func TestNewFilesBesideCopiesAndDependenciesAreSaved(t *testing.T) {
	w := newWorld(t, `workspace: {copy: ["certs/**"]}`)
	w.upstream("echo '{}' > package.json; printf '/node_modules\\n*.log\\n' > .gitignore")
	w.sh("git pull -q; mkdir certs; touch certs/key.log")
	run := w.script(0, "mkdir -p node_modules sub/node_modules; "+
		"touch node_modules/dep sub/node_modules/fixture certs/README certs/new.log")
	require.Equal(t, "A certs/README, A sub/node_modules/fixture", w.changes(run))
	require.Equal(t, []string{"certs/new.log"}, run.Ignored)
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

func TestNodeModules(t *testing.T) {
	w := newWorld(t, "")
	w.Write(w.Path("bin/pnpm"), "#!/bin/sh\necho \"pnpm $*\" >> \"$SANDBOX/calls\"; "+
		"mkdir -p node_modules; echo installed > node_modules/dep\n")
	w.upstream(`echo '{"dependencies": {"dep": "1"}}' | tee package.json > sub/package.json; echo old > pnpm-lock.yaml`)
	w.sh(`git pull -q; mkdir node_modules sub/node_modules; echo mine | tee node_modules/dep > sub/node_modules/dep
		mkdir node_modules/.pnpm; cp pnpm-lock.yaml node_modules/.pnpm/lock.yaml
		ln -s ../sub node_modules/relative; ln -s "$PWD/sub" node_modules/absolute`)
	run := w.script(0, `grep -q mine node_modules/dep; grep -q mine sub/node_modules/dep; test -L node_modules/relative
		echo ruined > node_modules/dep; touch node_modules/relative/r node_modules/absolute/a; rm -r sub/node_modules`)
	require.Equal(t, "A sub/a, A sub/r", w.changes(run))
	require.NoFileExists(t, w.Path("calls"))

	w.upstream("echo new > pnpm-lock.yaml")
	for range 2 {
		w.script(0, "grep -q installed node_modules/dep; test ! -e sub/node_modules")
	}
	require.Equal(t, "pnpm install --frozen-lockfile --prefer-offline\n", w.read(w.Path("calls")))
	w.script(0, "grep -q mine node_modules/dep", "--from", "work")
	w.script(0, "grep -q installed node_modules/dep")
}

func TestArtifacts(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(1, `mkdir -p build/deep; echo 1 > build/deep/report; echo 2 > "$DEVTASK_ARTIFACTS/direct"
		mkfifo build/pipe
		ln -s "$DEVTASK_CHECKOUT/ignored.log" build/out; ln -s "$DEVTASK_CHECKOUT" up.log; ln -s deep/report build/in
		ln -s "$DEVTASK_CHECKOUT" "$DEVTASK_ARTIFACTS/build"; touch x; false`,
		"--artifact", "build", "--artifact", "up.log/*", "--artifact", "absent")
	require.Equal(t, []string{"build/deep/report", "build/in", "direct"}, run.Artifacts)
	require.Equal(t, "1\n", w.read(filepath.Join(run.Dir, "artifacts/build/in")))
	require.Contains(t, messages(run), "The artifact build/out was left out")
	require.NotContains(t, messages(run), "absent", "a run that failed owes no artifact")
	require.Equal(t, "A x", w.changes(run))

	require.Contains(t, messages(w.script(0, "true", "--artifact", "absent")), "no artifact that matches absent")
	run = w.script(0, `touch x out.log; rmdir "$DEVTASK_ARTIFACTS"; touch "$DEVTASK_ARTIFACTS"`,
		"--artifact", "out.log")
	require.Contains(t, messages(run), "could not be kept")
	require.Equal(t, "A x", w.changes(run))
	w.devtask(0, "exec", "sh", "-c", "mkdir build; touch build/app").
		says("Dropped ignored output: build/. To keep it: --artifact build")
}

func TestInitFitsTheProject(t *testing.T) {
	w := newWorld(t, "")
	w.write("package.json", `{"scripts": {"test": "echo: \"x\"", "build": "tsc"}}`)
	w.write("packages/ui/package.json", `{"scripts": {"test": "jest"}}`)
	w.editing("init")
	require.Contains(t, w.read("devtask.yaml"), "from: work")
	w.sh("git add -A; git commit -qm node; git push -q; touch packages/ui/x")
	w.devtask(0, "verify", "--dry-run").
		says("test:1 (in packages/ui): npm run test", "compile: npm run build", "startup waived")

	w.sh("rm devtask.yaml; printf 'build:\\ntest:\\n' > Makefile")
	w.editing("init")
	w.devtask(0, "verify", "--dry-run").says("compile: make build", "test: make test")

	require.NoError(t, os.Rename(filepath.Join(w.checkout, "devtask.yaml"), filepath.Join(w.checkout, "devtask.yml")))
	w.devtask(2, "init").says("already exists")
}
