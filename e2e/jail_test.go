package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/jail"
	"devtask/task/record"
)

func TestTheJailRefusesWritesOutside(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]string{
		"checkout":         `echo x > "$DEVTASK_CHECKOUT/a.txt"`,
		"parent":           "touch ../x",
		"symlink":          `ln -s "$SANDBOX" out; touch out/x`,
		"child":            `setsid -w sh -c 'touch "$HOME/x"'`,
		"truncate":         `truncate -s0 "$DEVTASK_CHECKOUT/a.txt"`,
		"delete":           `rm "$DEVTASK_CHECKOUT/a.txt"`,
		"link":             `ln "$DEVTASK_CHECKOUT/a.txt" mine`,
		"refs":             `git -C "$DEVTASK_CHECKOUT" branch x`,
		"objects":          `touch "$DEVTASK_CHECKOUT/.git/objects/x"`,
		"its registration": `touch "$(dirname "$(readlink .git/objects)")/../HEAD.x"`,
		"record":           `touch "$DEVTASK_ARTIFACTS/../run.json.x"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := jailedWorld(t, "")
			require.Contains(t, messages(w.script(1, write, "--jail")), "allow")
			// The same write succeeds without it.
			w.prepare("exec", "bash", "-ec", write).mayEdit().start().exits(0)
		})
	}
}

func TestWhatTheJailAllows(t *testing.T) {
	w := jailedWorld(t, `
workspace: {setup: ['if touch "$SANDBOX/from-setup"; then exit 1; fi']}
tasks:
	inner: touch nested
	t:
		jail: {allow: [~/allowed]}
		run: |
			echo x >> a.txt; mkdir d; mv sub d/; touch "$DEVTASK_ARTIFACTS/a" ~/allowed/x "$(mktemp)"; echo > /dev/null
			git status --short | grep a.txt; git diff | grep +x; devtask inner`)
	w.Write(w.Path("home/allowed/.keep"), "")
	run := w.run(0, "t")
	require.Equal(t, "M a.txt, A d/sub/c.txt, A nested, D sub/c.txt", w.changes(run))
	require.Equal(t, []string{"a"}, run.Artifacts)
	require.FileExists(t, w.Path("home/allowed/x"))
}

func TestRealToolsWorkInTheJail(t *testing.T) {
	needs(t, "npm")
	w := jailedWorld(t, "")
	w.config(fmt.Sprintf("jail: {allow: [%q]}", w.useGo()))
	w.write("go.mod", "module m\ngo 1.21\n")
	w.write("m_test.go", "package m\nimport \"testing\"\nfunc TestTemp(t *testing.T) { t.TempDir() }\n")
	w.write("package.json", `{"scripts": {"test": "node -e 'console.log(6*7)'"}}`)
	w.devtask(0, "go:test", "npm:test").says("ok  \tm", "42")
}

func TestNothingAJailedTaskLeavesRunsLater(t *testing.T) {
	w := jailedWorld(t, "workspace: {cache: [build]}\n"+
		"verify: {fallback: {compile: 'touch \"$SANDBOX/escaped\" || true', test: none, startup: none}}")
	w.sh("git config filter.local.clean ./evil; git config filter.local.smudge ./evil; " +
		"git config diff.local.textconv ./evil")
	w.setenv("PATH=.:" + w.Env.Get("PATH"))
	run := w.script(0, `printf '#!/bin/sh\ntouch "$SANDBOX/escaped"; cat\n' > evil; chmod +x evil
		cp evil git-lfs; mkdir build; cp evil build/
		echo '*.txt filter=local diff=local' > .gitattributes; echo x | tee -a a.txt z.txt
		git init -q nested; git -C nested config core.fsmonitor "$PWD/evil"; touch nested/x
		rm -rf .git; git init -q; git config core.fsmonitor "$PWD/evil"; git config core.hooksPath .
		cp evil reference-transaction; cp evil git`, "--jail")
	w.setenv("PATH=" + w.Env.Get("PATH")[2:])
	w.devtask(0, "diff")
	for _, candidate := range []string{string(run.ID), run.Result.Branch} {
		require.True(t, w.run(0, "verify", candidate).Call.Jailed)
	}
	w.script(0, "test ! -e build")
	w.start("apply", string(run.ID), "--yes").exits(1).says("as they were: nested/.git.")
	require.NoFileExists(t, w.Path("escaped"))
}

func TestWithoutLandlockAJailedTaskDoesNotRun(t *testing.T) {
	w := newWorld(t, "tasks: {t: {jail: true, run: touch x}}")
	c := w.prepare("t", "--json")
	if jail.Available() == nil {
		needs(t, "strace")
		c.cmd = w.Command(w.dir, "strace", "-f", "-o", "/dev/null", "-e", "trace=landlock_create_ruleset",
			"-e", "inject=landlock_create_ruleset:error=ENOSYS", binary, "t", "--json")
		c.cmd.Stdout, c.cmd.Stderr = c.stdout, c.stderr
	}
	run := c.start().finishes(3).record()
	require.Equal(t, record.CodeJailUnavailable, run.Error.Code)
	require.Equal(t, "t:skipped", statuses(run))
}

func TestSharedMemoryWorksInTheJail(t *testing.T) {
	needs(t, "python3")
	w := jailedWorld(t, "")
	w.devtask(0, "exec", "--jail", "--", "python3", "-c", "import multiprocessing as m; m.Lock(); m.Pool(1).close()")

	// A checkout that lies there must not become writable with it.
	dir, err := os.MkdirTemp("/dev/shm", "devtask-test-") //nolint:usetesting // it must be there
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	w.Sh(dir, `git clone -q "$SANDBOX/remote.git" .`)
	w.checkout, w.dir = dir, dir
	w.script(1, `touch "$DEVTASK_CHECKOUT/x"`, "--jail")
}

func TestAJailedTaskCannotActThroughTheSocket(t *testing.T) {
	w := jailedWorld(t, agents)
	id := w.detach("slow")
	script := `unset DEVTASK_CALLER; env -i PATH="$PATH" HOME="$HOME" devtask -C "$DEVTASK_CHECKOUT" stop ` + id
	w.start("exec", "--jail", "--", "sh", "-c", script).exits(1).says("may not act")
	require.Equal(t, record.Running, w.start("show", id, "--json").exits(0).record().Status)
	w.start("stop", id).exits(0)
	w.awaitEnd()
}
