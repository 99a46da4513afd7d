package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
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

func gatedWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, policy)
	w.Write(w.Path("bin/gh"), standInGH)
	return w
}

func (w *world) remoteRefs() string { return w.Sh(w.Path("remote.git"), "git for-each-ref") }

// refusesPromotion requires exit 4 and an untouched remote.
func (w *world) refusesPromotion(run record.Run, flags ...string) *call {
	w.t.Helper()
	before := w.remoteRefs()
	c := w.devtask(4, append([]string{"promote", string(run.ID)}, flags...)...)
	require.Equal(w.t, before, w.remoteRefs())
	require.NoFileExists(w.t, w.Path("gh-calls"))
	return c
}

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
	w.config("verify: {fallback: {compile: echo mended > a.txt, test: git checkout a.txt, startup: none}}")
	require.Equal(t, record.CodeCheckWrote, w.run(1, "verify").Error.Code)

	w.config("workspace: {cache: [build]}\n" +
		"verify: {fallback: {compile: test ! -e build/poison, test: touch coverage.log, startup: none}}")
	w.devtask(0, "verify", string(w.script(0, "touch x; mkdir build; touch build/poison").ID))
}

func TestPromote(t *testing.T) {
	w := gatedWorld(t)
	run := w.script(0, "touch good")
	w.sh("git config push.followTags true; git tag -am private v0")
	w.devtask(0, "verify", string(run.ID))

	w.Write(w.Path("logged-out"), "")
	w.devtask(3, "promote").says("is pushed", "gh auth login", "devtask promote")
	pushed := w.remoteRefs()
	require.Contains(t, pushed, fmt.Sprintf("%s commit\trefs/heads/%s", run.Result.Commit, run.Result.Branch))
	require.Equal(t, 2, strings.Count(pushed, "refs/"))
	w.Sh(w.Dir, "rm logged-out")
	for range 2 {
		w.devtask(0, "promote", string(run.ID)).says("https://example.com/pull/1")
	}
	require.Equal(t, pushed, w.remoteRefs())
	require.Equal(t, "x\n", w.read(w.Path("checks")), "this tree had passed this plan")
	require.Regexp(t, "(?s)Checked tree: `"+string(run.Result.Tree)+".*`startup` . pass", w.read(w.Path("body")))

	w.config(strings.Replace(policy, "test ! -e breaks-compile", "false", 1))
	w.devtask(4, "promote", string(run.ID)).says("did not pass")

	needs(t, "gh")
	for line := range strings.Lines(w.read(w.Path("gh-calls"))) {
		help, err := exec.Command("gh", "pr", strings.Fields(line)[1], "--help").Output()
		require.NoError(t, err)
		for _, flag := range append(regexp.MustCompile(`--[a-z-]+`).FindAllString(line, -1), "--repo") {
			require.Contains(t, string(help), flag+" ", "the real gh does not know this flag")
		}
	}
}

func TestPromoteWithoutGH(t *testing.T) {
	w := newWorld(t, policy)
	run := w.script(0, "touch good", "--no-auto-commit")
	w.sh(`for tool in git bash sh sleep git-upload-pack git-receive-pack; do ln -s "$(command -v $tool)" ../bin/; done`)
	c := w.prepare("promote")
	c.cmd.Env = w.Env.With("PATH=" + w.Path("bin"))
	c.start().finishes(0).says("Pushed", "open a pull request from feat/exec-"+string(run.ID)+" into main")
}

func TestPromoteRefuses(t *testing.T) {
	t.Parallel()
	for _, category := range []record.Category{record.CategoryCompile, record.CategoryTest, record.CategoryStartup} {
		t.Run("a failure in "+string(category), func(t *testing.T) {
			w := gatedWorld(t)
			w.refusesPromotion(w.script(0, "touch breaks-"+string(category)))
			require.Equal(t, category, w.run(0, "show").Category)
		})
	}
	for name, refuse := range map[string]func(*world){
		"a timeout": func(w *world) {
			w.refusesPromotion(w.script(0, "touch hangs"), "--timeout", "1s").says("timed out")
		},
		"an error": func(w *world) {
			w.refusesPromotion(w.script(0, "touch x"), "--worktree-dir", w.Path("gate/x")).
				says("cannot make a worktree")
		},
		"a failed run": func(w *world) { w.refusesPromotion(w.script(1, "touch x; false")).says("did not pass") },
		"uncommitted work": func(w *world) {
			w.refusesPromotion(w.script(0, "touch x", "--from", "work")).says("uncommitted work")
		},
		"no change": func(w *world) { w.refusesPromotion(w.script(0, "true")).says("changed nothing") },
		"a moved branch": func(w *world) {
			run := w.script(0, "touch x")
			w.sh("git branch -f " + run.Result.Branch + " HEAD")
			w.refusesPromotion(run).says("has moved")
		},
		"somebody's branch of that name": func(w *world) {
			run := w.script(0, "touch x")
			w.sh("git push -q origin HEAD:refs/heads/" + run.Result.Branch)
			w.refusesPromotion(run).says("exists and is at")
		},
		"a conflict with the target": func(w *world) {
			run := w.script(0, "echo task > b.txt")
			w.upstream("echo theirs > b.txt")
			w.refusesPromotion(run).says("conflicts with it in: b.txt")
		},
		"what only fails merged": func(w *world) {
			run := w.script(0, "touch one")
			w.devtask(0, "verify", string(run.ID))
			w.upstream("touch other")
			w.refusesPromotion(run).says("merged with origin/main")
		},
	} {
		t.Run(name, func(t *testing.T) { refuse(gatedWorld(t)) })
	}
}

func TestPromoteOnAMovedTarget(t *testing.T) {
	w := gatedWorld(t)
	run := w.script(0, "touch one")
	target := w.upstream("touch harmless")
	w.Sh(w.Dir, "mv remote.git away")
	w.devtask(3, "promote").says("the fetch failed")
	w.Sh(w.Dir, "mv away remote.git")
	w.devtask(0, "promote")
	require.Contains(t, w.remoteRefs(), string(run.Result.Commit))
	tree := w.sh("git merge-tree --write-tree origin/main " + run.Result.Branch)
	require.Contains(t, w.read(w.Path("body")),
		fmt.Sprintf("at `%s`\n- Checked tree: `%s` (the commit merged", target, tree))
}

func TestInitsPolicyForGoTestsWhatAChangeReaches(t *testing.T) {
	w := newWorld(t, "")
	w.useGo()
	w.upstream(`printf 'module m\ngo 1.21\n' > go.mod; mkdir low high apart
		for p in low high apart; do printf 'package %s\n' $p > $p/$p.go; done; echo 'import _ "m/low"' >> high/high.go`)
	w.sh("git stash -qu; git pull -q")
	w.editing("init")
	w.sh("git add -A; git commit -qm config; git push -q; echo '// changed' >> low/low.go")
	tested := w.run(0, "verify").Stages[1].Stdout
	require.Equal(t, []string{"m/high", "m/low"}, regexp.MustCompile(`m/\w+`).FindAllString(tested, -1))
}

// useGo shares the machine's build cache, since an empty one is slow.
func (w *world) useGo() (cache string) {
	w.t.Helper()
	out, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(w.t, err)
	cache = strings.TrimSpace(string(out))
	w.setenv("GOCACHE="+cache, "GOTOOLCHAIN=local", "GOPROXY=off")
	w.Write(w.Path("home/.config/go/telemetry/mode"), "off") // or it leaves a child behind
	return cache
}
