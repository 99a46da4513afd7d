package e2e

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/jail"
	"devtask/task/record"
)

func jailedWorld(t *testing.T, config string) *world {
	t.Helper()
	if err := jail.Available(); err != nil {
		t.Skip(err)
	}
	return newWorld(t, config)
}

func TestTheJailRefusesWritesOutside(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]string{
		"checkout": `echo x > "$DEVTASK_CHECKOUT/a.txt"`,
		"parent":   "touch ../x",
		"symlink":  `ln -s "$SANDBOX" out; touch out/x`,
		"child":    `setsid -w sh -c 'touch "$HOME/x"'`,
		"truncate": `truncate -s0 "$DEVTASK_CHECKOUT/a.txt"`,
		"delete":   `rm "$DEVTASK_CHECKOUT/a.txt"`,
		"link":     `ln "$DEVTASK_CHECKOUT/a.txt" mine`,
		"refs":     "git branch x",
		"stash":    "git stash clear",
		"config":   "git config a.b c",
		"hooks":    `mkdir "$(git rev-parse --git-common-dir)/hooks"`,
		"record":   `touch "$DEVTASK_ARTIFACTS/../run.json.x"`,
		"commit":   "git commit --allow-empty -m x",
	} {
		t.Run(name, func(t *testing.T) {
			w := jailedWorld(t, "")
			require.Contains(t, messages(w.script(1, write, "--jail")), "allow")
			w.start("exec", "bash", "-ec", write).exits(0) // the same write succeeds without it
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
		rm .git; git init -q; git config core.fsmonitor "$PWD/evil"; git config core.hooksPath .
		cp evil reference-transaction; cp evil git`, "--jail")
	w.setenv("PATH=" + w.Env.Get("PATH")[2:])
	w.devtask(0, "diff")
	for _, candidate := range []string{string(run.ID), run.Result.Branch} {
		require.True(t, w.run(0, "verify", candidate).Call.Jailed)
	}
	w.script(0, "test ! -e build")
	w.start("apply", string(run.ID), "--yes").exits(0)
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

var specHash = fmt.Sprintf("%x", sha256.Sum256([]byte("the spec\n")))

func specWorld(t *testing.T, inputs, command string) *world {
	t.Helper()
	w := newWorld(t, fmt.Sprintf("tasks: {agent: {repo: ../product, %s run: %q}}", inputs, command))
	w.write("specs/login.md", "the spec\n")
	w.Sh(w.Dir, "git clone -q remote.git product")
	return w
}

func pin(path, hash string) string { return fmt.Sprintf("{path: %q, sha256: %q}", path, hash) }

func TestATaskInAnotherRepository(t *testing.T) {
	w := specWorld(t, "inputs: ["+pin("specs/login.md", specHash)+"],",
		`test ! -L specs/login.md; cp specs/login.md built; test -e "$SANDBOX/go-on" || hold`)
	product := w.Fingerprint(w.Path("product"))
	w.orphan("agent")
	w.devtask(0, "sweep").says("saved 1 file")
	w.Write(w.Path("go-on"), "")
	run := w.run(0, "agent")
	require.Empty(t, w.branches())
	require.Equal(t, "built", w.Sh(w.Path("product"), "git diff --name-only HEAD "+run.Result.Branch))
	require.Equal(t, product, w.Fingerprint(w.Path("product")))
	w.devtask(0, "diff").says("+the spec")
	w.devtask(0, "apply", "--yes")
	require.FileExists(t, w.Path("product/built"))
}

func TestEachFaultOfAnInputHasItsCode(t *testing.T) {
	t.Parallel()
	good := pin("specs/login.md", specHash)
	for name, tc := range map[string]struct{ inputs, setup, code, says string }{
		"absent":     {inputs: pin("specs/none.md", specHash), code: "input-absent"},
		"unreadable": {inputs: good, setup: "chmod 000 specs/login.md", code: "input-unreadable"},
		"mismatch":   {inputs: pin("specs/login.md", "0"+specHash[:63]), code: "input-hash-mismatch", says: specHash},
		"dots":       {inputs: pin("specs/../../x", specHash), code: "input-path-escape"},
		"absolute":   {inputs: pin("/specs/login.md", specHash), code: "input-path-escape"},
		"symlink": {
			inputs: good,
			setup: `cd ../seed; ln -s "$SANDBOX/home" specs; git add .; git commit -qm x; ` +
				`git push -q ../remote.git main`,
			code: "input-path-escape",
		},
		"folder":     {inputs: pin("specs", specHash), code: "input-integrity"},
		"FIFO":       {inputs: pin("pipe", specHash), setup: "mkfifo pipe", code: "input-integrity"},
		"malformed":  {inputs: pin("specs/login.md", "abc"), code: "input-integrity", says: specHash},
		"no hash":    {inputs: "{path: specs/login.md}", code: "input-integrity", says: specHash},
		"twice":      {inputs: good + "," + pin("./specs//login.md", specHash), code: "input-integrity"},
		"undeclared": {code: "input-undeclared", says: "inputs: []"},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.inputs != "" {
				tc.inputs = "inputs: [" + tc.inputs + "],"
			}
			w := specWorld(t, tc.inputs, "true")
			w.Unprivileged()
			w.sh(tc.setup)
			run := w.devtask(3, "agent", "--json").says(tc.says).record()
			require.EqualValues(t, tc.code, run.Error.Code)
			require.Equal(t, "agent:skipped", statuses(run))
			require.NoFileExists(t, w.Path("home/login.md"))

			w.config("tasks: {agent: {repo: ../product, inputs: [], run: 'true'}}")
			w.devtask(0, "agent")
		})
	}
}

func TestATaskThatChangesAnInputHalts(t *testing.T) {
	t.Parallel()
	for _, change := range []string{"echo x >> specs/login.md", "rm -r specs"} {
		t.Run(change, func(t *testing.T) {
			w := specWorld(t, "inputs: ["+pin("specs/login.md", specHash)+"],", "touch made; "+change)
			run := w.run(4, "agent")
			require.Equal(t, record.CodeInputChanged, run.Error.Code)
			require.Equal(t, 1, run.Result.Files)
		})
	}
}
