package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const pathTasks = `
pool_size: 2
tasks:
	agent: {interactive: true, run: 'echo "$1" >> notes'}
	fix: echo fixed >> notes
	test: {from: upstream, run: "true"}`

func TestOnlyFollowUpsShareThePathOfAnInteractiveRun(t *testing.T) {
	w := newWorld(t, pathTasks)
	plain := w.run(0, "fix")
	first, second := w.run(0, "agent", "--", "one"), w.run(0, "agent", "--", "two")
	require.NotContains(t, []string{"", plain.Path, second.Path}, first.Path)
	require.Equal(t, "warm warm", warmth(first)+" "+warmth(second))
	require.Equal(t, plain.Path, w.run(0, "fix").Path)

	check := w.run(0, "test", "--after", string(first.ID))
	require.Equal(t, plain.Path, check.Path, "a check leaves the path free")
	last := check
	for _, words := range [][]string{{"fix"}, {"agent", "--", "three"}} {
		last = w.run(0, append([]string{"--after", string(last.ID)}, words...)...)
		require.Equal(t, first.Path, last.Path)
	}
	require.NotEqual(t, first.Path, w.run(0, "retry", string(last.ID)).Path)

	shared := w.run(0, "agent", "--after", string(plain.ID), "--", "four")
	require.NotEqual(t, plain.Path, shared.Path)
	require.Contains(t, messages(shared), "other runs use its path too")

	holder := w.start("exec", "--after", string(first.ID), "--", "hold").await("HOLDING")
	displaced := w.start("agent", "--json", "--after", string(first.ID), "--", "five").exits(0).record()
	require.NotEqual(t, first.Path, displaced.Path)
	require.Contains(t, messages(displaced), "is using it")
	w.release()
	holder.finishes(0)
	require.LessOrEqual(t, len(w.glob("home/devtask-trees/*/*/.parked")), 2)
	require.Len(t, w.glob("home/devtask-trees/*/i-*"), len(w.glob("home/devtask-trees/*/i-*/.parked")))
}

func TestATreeThatMovesNamesOnlyItsNewPath(t *testing.T) {
	w := newWorld(t, `{workspace: {cache: [out, plain]}, tasks: {t: "true"}}`)
	w.sh(`mkdir -p env build .git/info; printf 'env\nbuild\nout\nplain\n' >> .git/info/exclude
		echo "$PWD/x" | tee env/tool build/CMakeCache.txt > untracked
		ln -s "$PWD/untracked" env/link; echo same > env/other`)
	const show = `cat env/tool build/CMakeCache.txt untracked env/other; readlink env/link`
	w.script(0, show, "--from", "work")
	for range 2 {
		run := w.script(0, show, "--from", "work", "--interactive")
		require.Equal(t, "warm", warmth(run))
		require.Equal(t, strings.ReplaceAll("@/x\n@/x\n@/x\nsame\n@/untracked\n", "@", run.Path),
			run.Stages[0].Stdout)
	}

	w.script(0, `mkdir out plain; pwd > out/where; touch out/object plain/kept`)
	w.script(0, "test ! -e out; test -e plain/kept", "--interactive")
}

func TestResumeOfAnInteractiveRunHasItsFilesAndCommits(t *testing.T) {
	w := newWorld(t, `
tasks:
	agent:
		interactive: true
		run: |
			if [ -e draft ]; then git log -1 --format=%s > seen; git status --porcelain draft >> seen; exit; fi
			touch done; git add done; git commit -qm mine; echo half > draft; false`)
	stopped := w.run(1, "agent")
	resumed := w.run(0, "resume")
	require.Equal(t, stopped.Path, resumed.Path)
	require.Equal(t, "mine\n?? draft", w.saved(resumed, "seen"))
	require.True(t, resumed.Passed())

	w.write("dirty", "x")
	stopped = w.run(1, "agent", "--from", "work")
	resumed = w.run(0, "resume")
	require.Equal(t, stopped.Path, resumed.Path)
	require.True(t, resumed.Passed())
	w.devtask(0, "diff", "--stat").says("done", "draft", "seen")
}

func TestInspectOfALiveRun(t *testing.T) {
	w := newWorld(t, "")
	live := w.start("exec", "--json", "--", "hold").await("HOLDING")
	run := w.start("show", "--json").exits(0).record()
	id := string(run.ID)
	w.start("show").exits(0).says("Its worktree is " + run.Path)
	require.Equal(t, run.Path, w.start("inspect", id, "--", "pwd").exits(0).printed())
	w.start("inspect", id, "--", "false").exits(1)

	s := w.terminal(200, 24, "inspect", id).shows("still going")
	s.press("echo mine > note; echo wrote$?" + enter).shows("wrote0")
	w.release()
	require.Equal(t, "mine", w.saved(live.exits(0).record(), "note"))
	s.shows("has ended").press("echo alive$?" + enter).shows("alive0").press("exit" + enter).finishes(0)
	require.Len(t, w.storedRuns(), 1)
}

func TestRunnerKeepsPathsAndRefusesALiveInspection(t *testing.T) {
	w := newSSHWorld(t, `
tasks:
	agent: {interactive: true, run: 'test -e left || { touch left; false; }'}
	stuck: echo begun; `+holdFar)
	stopped := w.run(1, "agent")
	require.Contains(t, stopped.Path, "/i-"+string(stopped.ID)+"/")
	require.Equal(t, stopped.Path, w.run(0, "resume").Path)

	id := w.detach("stuck")
	w.start("inspect", id).exits(4).says("not on this machine")
	w.start("stop", id).exits(0)
	w.requireNothingLeft()
}

func TestASilentProgramInRawModeWaitsUnlessItIsBusy(t *testing.T) {
	linuxOnly(t)
	w := newWorld(t, `
tasks:
	agent:
		interactive: true
		run: |
			stty raw -echo; printf 'Go on?\r\n'; read -rn1
			printf 'Working\r\n'; SECONDS=0; while ((SECONDS < 4)); do :; done`)
	s := w.terminal(100, 30, "agent").shows("Go on?", "waits for you").press("y").shows("Working")
	s.finishes(0)
	events := w.read(filepath.Join(w.run(0, "show").Dir, "events.jsonl"))
	require.Equal(t, 1, strings.Count(events, `"waiting":true`))
}

func TestAPromptNamesTheRunAndItsCommit(t *testing.T) {
	w := newWorld(t, pathTasks)
	subject := func(run record.Run) string { return w.sh("git log -1 --format=%s " + run.Result.Branch) }
	run := w.run(0, "agent", "--", "Fix the login\nand more")
	require.Equal(t, "Fix the login", run.Name)
	require.Equal(t, "feat: Fix the login", subject(run))
	require.Equal(t, "feat: mine", subject(w.run(0, "agent", "--name", "mine", "--", "Fix the login")))
	require.Equal(t, "feat: agent", subject(w.run(0, "agent", "--", "use TOKEN=abc")))
}

func TestTheRunsOfOnePromptShowTheirTasks(t *testing.T) {
	w := newWorld(t, `
tasks:
	good: {interactive: true, run: 'echo "$1" > good.txt; read -r'}
	bad: {interactive: true, run: 'echo "$1" > bad.txt; echo READY; read -r'}
	test: 'true'`)
	w.start("-d", "-p", "good", "bad", "--", "Add it").exits(0).says("good Add it", "bad Add it")
	w.terminal(80, 24, "attach", "bad", "--plain").shows("READY")
	c := w.prepare("attach", "good")
	c.cmd.Stdin = strings.NewReader("y\n")
	c.start().exits(0).says("good Add it passed")
	w.start("stop", "bad").exits(0).says("bad Add it")
	w.awaitEnd()
	w.devtask(0, "runs").says("good Add it", "bad Add it")
	w.devtask(0, "test", "--after", "good", "--after", "bad").says("(good Add it)", "(bad Add it)")
	branch := w.run(0, "show", "good").Result.Branch
	require.Contains(t, strings.ToLower(branch), "good-add-it")
	require.Equal(t, "feat: Add it", w.sh("git log -1 --format=%s "+branch))
}

func TestAResizeAndItsRedrawDoNotEndTheWaiting(t *testing.T) {
	w := newWorld(t, `
tasks:
	agent:
		interactive: true
		run: |
			trap 'printf "\rAgain? "' WINCH
			stty raw -echo; printf 'Go on? '; until read -rn1 -t 0.1; do :; done`)
	s := w.terminal(100, 30, "agent").shows("Go on?", "waits for you")
	s.resize(90, 26).shows("Again?")
	for began := time.Now(); time.Since(began) < 2*time.Second; { // nothing is to happen, so there is no event
		require.True(t, w.start("show", "--json").exits(0).record().Waiting)
	}
	s.press("y").finishes(0)
	require.Equal(t, 1, strings.Count(w.read(filepath.Join(w.run(0, "show").Dir, "events.jsonl")), `"waiting":true`))
}

func TestRunningOnAPullRequest(t *testing.T) {
	w := newWorld(t, `
verify: {fallback: {compile: none, test: test -e seven, startup: none}}
tasks: {t: 'test -e seven'}`)
	publish := func(file, ref string) string {
		return w.sh(`git checkout -q --detach; touch ` + file + `; git add ` + file + `; git commit -qm pr
			git push -qf origin HEAD:` + ref + `; git rev-parse HEAD; git checkout -q -`)
	}
	head := publish("seven", "refs/pull/7/head")
	publish("eight", "refs/merge-requests/8/head")
	run := w.run(0, "t", "--from", "pull/7")
	require.Equal(t, head, string(run.Base.Commit))
	require.Empty(t, w.glob("home/devtask-trees/*/*/.parked"), "its tree must not be reused")
	w.script(0, "test -e eight", "--from", "pull/8")
	w.devtask(0, "verify", "--from", "pull/7")
	w.devtask(0, "t", "--from", "pull/7", "--dry-run").says("pull/7")
	w.devtask(2, "t", "--from", "pull/9").says("no pull request")
	w.devtask(2, "t", "--from", "pull/7", "--sync", "none").says("has to be fetched")

	publish("other", "refs/pull/7/head")
	w.devtask(1, "retry", string(run.ID))
	w.sh("git remote set-url origin ../gone")
	w.devtask(3, "t", "--from", "pull/7").says("fetch failed")
	w.sh("git branch pull/7 " + head)
	w.devtask(0, "t", "--from", "pull/7")
}

func TestAPullRequestGetsNoSecretsUnlessItsCommitIsNamed(t *testing.T) {
	w := newWorld(t, `
dotenv: [.env]
workspace: {copy: [key], share: [data]}
verify: {fallback: {compile: none, test: {task: none}, startup: none}}
tasks:
  none: 'test -z "${TOKEN-}"; for f in key data listed ../above.env; do test ! -e $f; done'
  all: 'test "$TOKEN" = secret; ls key data listed ../above.env'
  nested: devtask none`)
	head := w.sh(`git checkout -q --detach; touch seven; git add seven; git commit -qm pr
		git push -q origin HEAD:refs/pull/7/head; git rev-parse HEAD; git checkout -q -
		printf '%s\n' .env key data listed >> .gitignore; echo listed > .worktreeinclude
		echo TOKEN=secret > .env; touch key data listed ../above.env`)
	w.devtask(0, "none", "--from", "pull/7").says("does not get your dotenv variables", "--from "+head[:7])
	w.devtask(0, "nested", "--from", "pull/7")
	w.devtask(0, "verify", "--from", "pull/7")
	more := w.script(0, "touch more", "--from", "pull/7")
	w.devtask(0, "none", after(more))
	w.devtask(4, "all", after(more), "--from", "upstream").says("pull request")
	w.devtask(0, "all", "--from", head[:7])
}
