package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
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

func TestApplyMergesBesideLaterEdits(t *testing.T) {
	w := newWorld(t, "")
	w.upstream("touch ahead")
	w.script(0, `sed -i.log 's/^1$/task/' a.txt; rm sub/c.txt; printf '\0' > new.bin; ln -s a.txt link`)
	w.sh(`sed -i.log 's/^3$/mine/' a.txt; chmod 600 a.txt`)
	w.devtask(4, "apply").says("This edits your checkout", "--yes")
	w.terminal(80, 24, "apply").shows("This edits your checkout", "[y/N]").press(enter).finishes(4)

	before := w.Fingerprint(w.checkout)
	c := w.editing("apply", "--yes").says("4 files")
	require.True(t, strings.HasPrefix(w.read("a.txt"), "task\n2\nmine\n"))
	require.NoFileExists(t, w.checkout+"/ahead", "only the task's own changes are applied")
	after := w.Fingerprint(w.checkout)
	require.Contains(t, after["/a.txt"], "-rw-------")
	for _, kept := range []string{"refs", w.checkout + "/.git/index", "/b.txt"} {
		require.Equal(t, before[kept], after[kept], kept)
	}
	w.devtask(0, "apply", "--yes").says("already has")

	lines := strings.Split(strings.TrimSpace(c.stdout.String()), "\n")
	w.Sh(w.Dir, lines[len(lines)-1]+"; chmod 600 'my project/a.txt'")
	require.Equal(t, before, w.Fingerprint(w.checkout), "the printed command must take it back")
	w.terminal(80, 24, "apply").shows("[y/N]").press("y" + enter).exits(0)
	require.FileExists(t, w.checkout+"/new.bin")
}

func TestApplyIsAllOrNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ task, user, path string }{
		"same line":           {"echo task > b.txt", "true", "b.txt"},
		"deleted by the user": {"echo task >> a.txt", "rm a.txt", "a.txt"},
		"untracked file":      {"echo task > untracked.txt", "true", "untracked.txt"},
		"ignored file":        {"echo task > ignored.log; git add -f ignored.log", "true", "ignored.log"},
		"ignored folder":      {"touch build", "mkdir build; touch build/mine", "build"},
		"ignored symlink":     {"mkdir x.log; touch x.log/f; git add -f x.log", "ln -s ../home x.log", "x.log/f"},
		"submodule by a file": {"rm -rf dep; touch dep", "true", "dep"},
		"submodule by files":  {"git rm -q --cached dep; touch dep/new; git add dep", "true", "dep/new"},
		"read-only folder":    {"touch sub/new", "chmod 555 sub", "sub/new"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.upstream("git clone -q ../remote.git dep")
			w.sh("git pull -q; git clone -q ../remote.git dep; git -C dep checkout -q HEAD~; touch dep/mine.log")
			w.Unprivileged()
			w.script(0, "touch 0-first z-last; "+tc.task)
			w.sh(tc.user)
			w.devtask(4, "apply", "--yes").says("nothing was applied", tc.path)
		})
	}
}

func TestAnApplyThatFailsHalfwayIsTakenBack(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "echo task >> a.txt; mkdir d; touch d/new; echo z > z.dat")
	w.write(".git/info/attributes", "*.dat filter=strict")
	w.sh("git config filter.strict.smudge false; git config filter.strict.clean cat; " +
		"git config filter.strict.required true")
	w.devtask(3, "apply", "--yes").says("nothing was applied")
}

func TestBreakingTheGlass(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(1, "touch x; false")
	w.devtask(4, "apply", "--yes").says("--break-glass")
	w.devtask(4, "apply", "--yes", "--break-glass", " ")
	w.devtask(4, "apply", "--break-glass", "no terminal to confirm on")
	audit := w.checkout + "/.git/devtask/audit.jsonl"
	require.NoError(t, os.Mkdir(audit, 0o755))
	w.devtask(3, "apply", "--yes", "--break-glass", "why").says("could not be logged")
	require.NoError(t, os.Remove(audit))
	w.editing("apply", "--yes", "--break-glass", "only a \"flake\"\nreally")
	require.FileExists(t, w.checkout+"/x")
	require.Regexp(t, `^\{"version":1,.*"run":"`+string(run.ID)+`".*"reason":"only a \\"flake\\"\\nreally"\}\n$`,
		w.read(audit))
}

func TestARunThatOverstepsHalts(t *testing.T) {
	w := newWorld(t, `
tasks:
	mod:
		scope: [sub, a.txt]
		stages: ['echo x | tee -a $(test "$DEVTASK_SCOPE" = sub/c.txt || echo a.txt b.txt) sub/c.txt',
			touch sub/later]`)
	c := w.devtask(4, "mod", "--json").says("outside its scope (sub, a.txt): b.txt",
		"--only GLOB", "devtask resume", "devtask inspect", "devtask discard")
	require.NotRegexp(t, "apply|isolation|in place", c.stderr.String())
	halted := c.record()
	require.Equal(t, record.Halted, halted.Status)
	require.Equal(t, record.Skipped, halted.Stages[1].Status)
	require.Equal(t, []string{"wip/mod-" + string(halted.ID)}, w.branches())

	w.setenv("DEVTASK_NO_WORKTREE_ISOLATION=1") // recovery must not heed it
	w.devtask(4, "retry", string(halted.ID), "--only", "b.txt", "--only", "a.txt", "--only", "sub").
		says("outside its scope (sub, a.txt)")
	w.devtask(4, "retry", string(halted.ID), "--only", "sub/c.txt").says("outside its scope (sub/c.txt): sub/later")
	w.config(`tasks: {mod: {scope: [sub], run: 'echo x >> "$DEVTASK_SCOPE"'}}`)
	require.Equal(t, "M sub/c.txt", w.changes(w.run(0, "retry")), "a retry keeps the narrowed scope")
}

func TestTheScopeCoversTheTasksOwnCommits(t *testing.T) {
	w := newWorld(t,
		"tasks: {t: {scope: [sub], run: touch x; git add x; git commit -qm in; git rm -q x; git commit -qm out}}")
	w.devtask(4, "t").says("outside its scope (sub): x")
}

func TestARunThatRewindsItsHistoryHalts(t *testing.T) {
	w := newWorld(t, "")
	first, second := w.sh("git rev-parse HEAD"), w.upstream("touch ahead")
	w.devtask(4, "exec", "git", "reset", "-q", "--hard", "HEAD~").says(first[:7], second[:7], "does not descend")
	run := w.script(4, "touch x; git add x; git commit -q --amend -m rewritten")
	require.Equal(t, record.CodeHistoryRewound, run.Error.Code)
	require.Equal(t, "A x", w.changes(run))
}

func TestInspect(t *testing.T) {
	w := newWorld(t, "")
	id := string(w.script(1, "echo result > x; false").ID)
	require.Equal(t, "result\n", w.devtask(0, "inspect", "--", "cat", "x").stdout.String())
	require.Len(t, w.branches(), 1)
	w.terminal(80, 24, "inspect", id).shows("Leave it with exit").press("cat x > y; exit" + enter).finishes(0)
	run := w.run(0, "show")
	require.Equal(t, "result", w.saved(run, "y"))
	w.devtask(0, "diff", "--stat").says("x |", "y |")
	w.devtask(4, "apply", "--yes").says("--break-glass")
	w.devtask(4, "promote").says("did not pass")
	w.editing("apply", "--yes", "--break-glass", "mended by hand").says("2 files: x, y")

	w.script(0, "touch p", "--from", "work")
	require.Empty(t, w.run(0, "inspect", "--", "touch", "q").Result.Branch, "unfinished work must go on no branch")
}

func TestDiffAndLogs(t *testing.T) {
	w := newWorld(t, `tasks: {t: [{name: a, run: 'echo first; printf "\033]0;title\a\n" | tee x'}, `+
		`{name: b, run: 'hold; echo last'}]}`)
	running := w.start("t").await("HOLDING")
	w.start("runs").exits(0).says("running")
	w.start("diff").exits(0).says("still going")
	follower := w.start("logs", "--follow").await("HOLDING")
	w.release()
	running.exits(0)
	require.Equal(t, "first\n\x1b]0;title\a\nHOLDING \nlast\n", follower.finishes(0).stdout.String())
	require.Equal(t, "HOLDING \nlast\n", w.devtask(0, "logs", "b").stdout.String())
	w.devtask(2, "logs", string(w.run(0, "show").ID), "c").says("no stage")
	w.devtask(0, "diff", "--stat").says("x | 1 +")
	w.devtask(0, "diff", "--json").says(`{"path":"x","change":"added"}`)
	w.Sh(w.Path("seed"), `devtask -C "../my project" diff | git apply; test -s x`)
	for command, text := range map[string]string{"diff": `+\x1b]0;title\a`, "logs": "last"} {
		require.NotContains(t, w.terminal(80, 24, command).shows(text).finishes(0).stdout.String(), "\x1b]")
	}
}

func TestDiscardSaysHowToGetItBack(t *testing.T) {
	w := newWorld(t, "")
	for _, flag := range []string{"--no-auto-commit=false", "--no-auto-commit"} {
		run := w.script(0, "echo precious > x", flag)
		lines := strings.Split(strings.TrimSpace(w.devtask(0, "discard", string(run.ID)).stdout.String()), "\n")
		require.NotContains(t, w.branches(), run.Result.Branch)
		require.NoFileExists(t, run.Result.Patch)
		w.sh("git gc -q --prune=now;" + lines[1])
		require.Contains(t, w.sh(fmt.Sprintf("cat %s.patch 2>/dev/null || git show %s", run.ID, run.Result.Branch)),
			"+precious")
	}
	run := w.script(0, "touch x")
	w.devtask(2, "discard", "")
	w.sh("git worktree add -q ../other " + run.Result.Branch)
	w.worktrees = 1
	w.devtask(4, "discard", string(run.ID)).says("checked out")
	w.sh("git -C ../other commit -q --allow-empty -m mine; git worktree remove ../other")
	w.devtask(4, "discard", string(run.ID)).says("someone has added")
}

func TestSweepMerged(t *testing.T) {
	w := newWorld(t, "")
	branch := func(file string) string { return w.script(0, "echo 1 > "+file).Result.Branch }
	merged, squashed, edited, unmerged := branch("m"), branch("s"), branch("e"), branch("u")
	added, inUse, forgotten := branch("a"), branch("i"), branch("f")
	w.sh(fmt.Sprintf(`git branch feat/mine-abcdef; rm -r .git/devtask/runs/%s
		git worktree add -q ../other %s; cd ../other; git commit -q --allow-empty -m more
		git checkout -q --detach origin/main; for b in %s %s %s %s; do git merge -q --no-edit $b; done
		for b in %s %s; do git merge -q --squash $b; git commit -qm squash; done; echo 2 > e; git commit -qam later
		git push -q origin HEAD:main; git checkout -q %s`,
		forgotten[len(forgotten)-6:], added, merged, added, inUse, forgotten, squashed, edited, inUse))
	w.worktrees = 1
	w.devtask(0, "sweep", "--merged").says("Deleted the merged branch "+squashed, "Kept "+added, "Kept "+inUse)
	require.ElementsMatch(t, []string{unmerged, added, inUse, "feat/mine-abcdef"}, w.branches())
}

func TestSweepMergedDoesNotTakeALookForAMerge(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git remote remove origin; git commit -qm staged")
	branch := w.script(0, "touch x").Result.Branch
	w.sh("git checkout -q --detach " + branch)
	w.devtask(2, "sweep", "--merged").says("--target")
	w.sh("git checkout -q main; git merge -q " + branch)
	w.devtask(0, "sweep", "--merged").says("Deleted")
}

func TestRetentionNeverDropsAnOnlyCopy(t *testing.T) {
	w := newWorld(t, "keep_runs: 2")
	stored := func() (ids []record.ID) {
		for _, run := range w.devtask(0, "runs", "--json").records() {
			ids = append(ids, run.ID)
		}
		return ids
	}
	patch := func(content string) record.ID { return w.script(0, "echo "+content+" > x", "--from", "work").ID }
	onBranch, deleted := w.script(0, "touch y"), w.script(0, "touch z")
	w.sh("git branch -qD " + deleted.Result.Branch)
	patch("same")
	equal, discarded := patch("same"), patch("other")
	w.devtask(0, "discard", string(discarded))
	w.script(0, "true")
	newer, newest := w.script(0, "true").ID, w.script(0, "true").ID
	require.Equal(t, []record.ID{newest, newer, equal, deleted.ID}, stored())
	require.Equal(t, []string{onBranch.Result.Branch}, w.branches())
	require.ElementsMatch(t, []string{string(equal), string(deleted.ID)},
		strings.Fields(w.sh("git for-each-ref refs/devtask | cut -d/ -f4 | uniq")))

	patch("third")
	w.devtask(0, "exec", "true").says("3 runs", "devtask discard "+string(deleted.ID))
}

func TestRetentionBoundsTheSize(t *testing.T) {
	w := newWorld(t, "")
	const sparse = `dd if=/dev/null of="$DEVTASK_ARTIFACTS/big" bs=1048576 seek=600 2>/dev/null`
	old, recent := w.script(0, sparse), w.script(0, sparse)
	require.NoDirExists(t, old.Dir)
	require.DirExists(t, recent.Dir)
}

// The samples were written by the first version that stored runs. They are never
// updated: whatever users have stored must stay readable.
func TestStoredRunsOfVersion1StillOpen(t *testing.T) {
	w := newWorld(t, "")
	samples, err := filepath.Abs("testdata/version-1")
	require.NoError(t, err)
	w.sh(fmt.Sprintf("mkdir -p .git/devtask/runs; touch .git/devtask/.devtask; cp -R %q/* .git/devtask/runs/", samples))
	listed := w.devtask(0, "runs", "--json")
	require.Empty(t, listed.stderr.String())
	require.Len(t, listed.records(), 4)
	for _, run := range listed.records() {
		stored := w.read(filepath.Join(samples, string(run.ID), "run.json"))
		shown := strings.ReplaceAll(w.devtask(0, "show", string(run.ID), "--json").stdout.String(),
			w.checkout, "/project")
		require.JSONEq(t, stored, shown, "a field was lost or changed")
		var folded record.Run
		for line := range strings.Lines(w.read(filepath.Join(run.Dir, "events.jsonl"))) {
			var e record.Event
			require.NoError(t, json.Unmarshal([]byte(line), &e))
			folded = folded.After(e)
		}
		require.Equal(t, statuses(run), statuses(folded))
		w.devtask(0, "logs", string(run.ID)).says("sample")
	}
}
