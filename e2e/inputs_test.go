package e2e

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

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
