package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

// A file named after a check breaks it.
const policy = `
verify:
	rules:
		- paths: ["docs/**"]
			test: printf '<%s>' "$@"
			startup: none
	fallback:
		compile: echo x >> "$SANDBOX/checks" || true; test ! -e breaks-compile
		test: {run: 'test ! -e breaks-test; test ! -e hangs || sleep 999; test ! -e one -o ! -e other'}
		startup: {run: 'test ! -e breaks-startup; echo up; sleep 999', ready: {log: up}}`

// The stand-in fails as gh does when it is not logged in, or the request exists.
const standInGH = `#!/bin/sh
echo "$*" >> "$SANDBOX/gh-calls"
if test -e "$SANDBOX/logged-out"; then echo "To get started with GitHub CLI, please run:  gh auth login" >&2; exit 4; fi
case $2 in
list) test ! -e "$SANDBOX/body" || echo https://example.com/pull/1 ;;
create) test ! -e "$SANDBOX/body" || exit 1; cat > "$SANDBOX/body"; echo https://example.com/pull/1 ;;
esac
`

// gatedWorld has the policy above, and a stand-in for gh.
func gatedWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, policy)
	w.Write(w.Path("bin/gh"), standInGH)
	return w
}

func (w *world) remoteRefs() string { return w.Sh(w.Path("remote.git"), "git for-each-ref") }

func TestThePlanFollowsFromTheChangedPaths(t *testing.T) {
	w := gatedWorld(t)
	w.upstream("mkdir docs; echo d > docs/old")
	w.script(0, "mv docs/old docs/'new one'; touch docs/-x")
	w.upstream("touch unrelated")
	id := string(w.run(0, "show").ID)
	plan := w.devtask(0, "verify", id, "--dry-run").
		says("rule 1 (docs/**) matches", "the fallback: no rule has compile", "startup:1 waived").stdout.String()
	require.Equal(t, plan, w.devtask(0, "verify", id, "--dry-run").stdout.String())
	run := w.devtask(0, "verify", id, "--json").
		says("<docs/-x><docs/new one><docs/old>", "Waived in the config, and not run: startup:1").record()
	require.Equal(t, "compile:pass test:1:pass", statuses(run))
	require.EqualValues(t, w.sh("git rev-parse refs/devtask/runs/"+id+"/result^{tree}"), run.Verification.Tree)

	moved := w.script(0, "mv sub/c.txt docs/")
	require.Equal(t, "compile:pass test:1:pass test:pass startup:pass", statuses(w.run(0, "verify", string(moved.ID))),
		"the old name counts too")
}

func TestEveryKindOfCandidate(t *testing.T) {
	w := gatedWorld(t)
	w.devtask(0, "verify")
	w.sh("touch breaks-test")
	w.devtask(1, "verify")
	w.devtask(0, "verify", "--from", "staged")
	w.devtask(4, "verify", "HEAD").says("nothing to verify")
	w.devtask(4, "verify", string(w.script(0, "true").ID)).says("nothing to verify")
	w.devtask(2, "verify", "nonsense")
	w.devtask(2, "verify", "--patch", "absent.patch")

	// The candidate brings a policy of its own, which must count for nothing.
	bad := w.script(0, "touch breaks-compile; "+
		"echo 'verify: {fallback: {compile: none, test: none, startup: none}}' > devtask.yaml", "--no-auto-commit")
	for _, candidate := range [][]string{{string(bad.ID)}, {string(bad.Result.Commit)}, {"--patch", bad.Result.Patch}} {
		require.Equal(t, record.CategoryCompile, w.run(1, append([]string{"verify"}, candidate...)...).Category)
	}
	good := w.script(0, "echo more >> b.txt", "--no-auto-commit").Result.Patch
	w.devtask(0, "verify", "--patch", good)
	w.upstream("echo rewritten > b.txt")
	require.Equal(t, record.CodePatchRejected, w.run(3, "verify", "--patch", good).Error.Code)
}

func TestVerificationFailsClosed(t *testing.T) {
	w := newWorld(t, "verify: {rules: [{paths: ['*.txt'], compile: 'true', test: 'true', startup: none}], "+
		"fallback: {test: 'true'}}")
	w.devtask(4, "verify").says("verify.fallback.compile, for devtask.yaml", "verify.fallback.startup")
	w.config("verify: {fallback: {compile: echo fixed > a.txt, test: git checkout a.txt, startup: none}}")
	require.Equal(t, record.CodeCheckWrote, w.run(1, "verify").Error.Code)

	w.config("workspace: {cache: [build]}\n" +
		"verify: {fallback: {compile: test ! -e build/poison, test: touch coverage.log, startup: none}}")
	w.devtask(0, "verify", string(w.script(0, "touch x; mkdir build; touch build/poison").ID))
}

func TestACheckGetsItsPaths(t *testing.T) {
	w := newWorld(t, "")
	id := string(w.script(0, "echo FORBIDDEN > new.txt").ID)
	w.Write(w.Path("scan"), `! grep FORBIDDEN "$@"`)
	const tasks = `tasks:
	loop: for f in "$@"; do if grep FORBIDDEN "$f"; then exit 1; fi; done
	options: test $# = 0
`
	for check, code := range map[string]int{
		`"# don't\n! grep FORBIDDEN \"$@\"\n# that's all"`: 1,
		`. "$SANDBOX/scan"`: 1,
		"{task: loop}":      1,
		"{task: options}":   0,
	} {
		w.config(tasks + "verify:\n\tfallback:\n\t\tcompile: none\n\t\tstartup: none\n\t\ttest: " + check)
		w.devtask(code, "verify", id)
	}
}
