package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/preserve/apply"
)

const (
	twoCommits = `echo 1 > one; git add one; git commit -qm first -m body --author 'Agent <agent@example.com>'
		echo 2 > one; git commit -qam second; echo task >> a.txt`
	uncommittedWork = "git status --short; git diff --cached -U0 | grep '^[+-]'; git diff -U0 | grep '^[+-]'"
	policyOfGood    = `verify: {fallback: {compile: none, startup: none, test: 'eval "$CHECK"; test -e good'}}`
)

// stateWithoutIndexTimes is the fingerprint with the entries of the index in place of its bytes.
func (w *world) stateWithoutIndexTimes() map[string]string {
	state := w.Fingerprint(w.checkout)
	state[filepath.Join(w.checkout, ".git", "index")] = w.sh("git ls-files -s -v")
	return state
}

func (w *world) subjectsSince(revision string) string {
	return strings.ReplaceAll(w.sh("git log --reverse --format=%s "+revision+"..HEAD"), "\n", ", ")
}

func TestApplyCommitKeepsTheTasksCommitsAndTheUsersWork(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, twoCommits, "--name", "agent")
	w.sh(`echo mine > mine; git add mine; git commit -qm mine mine; git add -N untracked.txt
		sed -i.log 1s/1/staged/ a.txt; git add a.txt; sed -i.log 5s/5/unstaged/ a.txt`)
	work, before := w.sh(uncommittedWork), w.stateWithoutIndexTimes()

	done := decodeLines[apply.Report](w.editing("apply", "--commit", "--yes", "--json"))[0]
	require.Len(t, done.Committed.Commits, 3)
	require.Equal(t, "mine, first, second, feat: agent", w.subjectsSince("origin/main"))
	require.Equal(t, "Agent body", w.sh("git log -1 --format='%an %b' HEAD~2"))
	require.NotContains(t, w.sh("git log"), "Devtask")
	require.Contains(t, w.sh("git reflog -1 main"), "devtask: apply of run")
	require.Equal(t, "a.txt\nb.txt\nuntracked.txt", w.sh("git diff-files --name-only"))
	require.Equal(t, work, w.sh(uncommittedWork))
	w.sh("git fsck")
	w.devtask(0, "apply", "--commit", "--yes").says("Nothing was committed")

	w.editing("apply", "--undo").says("Took 3 commits")
	require.Equal(t, before, w.stateWithoutIndexTimes())

	w.editing("apply", "--squash", "--yes").says("as 1 commit")
	require.Equal(t, "feat: agent\n\n* first\n* second", strings.TrimSpace(w.sh("git log -1 --format=%B")))
	w.sh("git commit -qm later")
	w.devtask(4, "apply", "--undo").says("other commits since")
	w.sh("git reset -q --soft HEAD~; git push -q origin HEAD:main")
	w.devtask(4, "apply", "--undo").says("has been pushed")
}

func TestApplyCommitTakesAPartAndThenTheRest(t *testing.T) {
	w := newWorld(t, "")
	id := string(w.script(0, twoCommits, "--name", "agent").ID)
	w.editing("apply", "--commit", "--yes", "--only", "one").says("as 2 commits", "Still to apply")
	w.editing("apply", "--commit", "--yes").says("as 1 commit")
	w.sh("echo edited > one; git commit -qm edited one")
	w.script(0, "echo more > more", "--after", id, "--name", "more")
	w.editing("apply", "--commit", "--yes")
	require.Equal(t, "first, second, feat: agent, edited, feat: more", w.subjectsSince("origin/main"))
}

func TestApplyCommitFlattensAMergeOnADetachedHead(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, `base=$(git rev-parse HEAD); touch side; git add side; git commit -qm side; side=$(git rev-parse HEAD)
		git checkout -q $base; touch own; git add own; git commit -qm own; git merge -qm merged $side`)
	w.sh("git checkout -q --detach; touch early; git add early; git commit -qm early early")
	w.editing("apply", "--commit", "--yes").says("your detached HEAD")
	require.Equal(t, "early, own, merged", w.subjectsSince("main"))
	w.sh("git cat-file -e HEAD:side")
	w.editing("apply", "--undo")
	require.Equal(t, "early", w.subjectsSince("main"))
}

func TestApplyCommitIsUndoneInASparseCheckout(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "echo task >> sub/c.txt")
	w.sh("git sparse-checkout set --sparse-index other")
	work := w.sh(uncommittedWork)
	w.editing("apply", "--commit", "--yes")
	require.Equal(t, work, w.sh(uncommittedWork))
	w.editing("apply", "--undo")
	require.Equal(t, work, w.sh(uncommittedWork))
}

func TestApplyCommitNeverCommitsTheUsersWork(t *testing.T) {
	w := newWorld(t, "")
	w.sh("sed -i.log 1s/1/mine/ a.txt; echo 'b.txt merge=union' > .gitattributes")
	w.script(0, "echo task >> a.txt; rm untracked.txt", "--from", "work")
	w.editing("apply", "--commit", "--yes").says("Still to apply, in 1 file: untracked.txt")
	require.Equal(t, "+task", w.sh("git show -U0 --format= | grep '^[+-][^+-]'"))
	require.Contains(t, w.read("a.txt"), "mine")
	w.editing("apply", "--yes").says("untracked.txt")

	w.script(0, "echo task >> b.txt", "--from", "work")
	w.devtask(4, "apply", "--commit", "--yes").says("began on your uncommitted work")
}

func TestApplyCommitKeepsTheCommitsMadeInAMirror(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`cp a.txt a.log; sed -i.old.log 3s/3/withdrawn/ a.txt; git add a.txt
		sed 1s/1/mine/ a.log > a.txt; echo mine > secret.log`)
	work := w.sh(uncommittedWork)
	run := w.script(0, `echo 1 > one; git add one; git commit -qm first -m body --author 'Agent <agent@example.com>'
		echo 2 > one; echo draft >> a.txt; git add -Af; git commit -qm second
		sed -i.old.log s/draft/task/ a.txt; git commit -qm third a.txt; touch rest`,
		"--from", "work", "--name", "agent")
	require.NotContains(t, messages(run), "commits")
	require.NotContains(t, w.sh("git log --all -p"), "mine")

	w.editing("apply", "--commit", "--yes")
	require.Equal(t, "first, second, third, feat: agent", w.subjectsSince("origin/main"))
	require.Equal(t, "Agent body", w.sh("git log -1 --format='%an %b' HEAD~3"))
	require.Equal(t, "+1\n+draft\n-1\n+2\n-draft\n+task",
		w.sh("git log --reverse -p -U0 --format= origin/main.. | grep '^[+-][^+-]'"))
	require.Equal(t, work, w.sh(uncommittedWork))
}

func TestApplyCommitLeavesOutWorkThatWasOnlyStaged(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git add -A; git commit -qm all; echo mine > staged; git add staged; rm staged")
	w.script(0, twoCommits, "--from", "work", "--name", "agent")
	w.editing("apply", "--commit", "--yes")
	require.Equal(t, "all, first, second, feat: agent", w.subjectsSince("origin/main"))
	require.Empty(t, w.sh("git log --format=%s -- staged"))
	require.Equal(t, "AD staged", w.sh("git status --short"))
	w.script(0, "touch two; git add two; git commit -qm third two", "--from", "work")
	w.editing("apply", "--commit", "--yes").says("third")
}

func TestCarryingAResultOverLeavesOutTheUsersLines(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo 'b.txt merge=union' > .gitattributes")
	id := string(w.script(0, "echo task >> b.txt", "--from", "work").ID)
	w.devtask(4, "exec", "--after", id, "--from", "HEAD", "--", "touch", "more").says("conflict")
}

func TestApplyCommitRefusesAndChangesNothing(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, twoCommits)
	for _, step := range [][3]string{
		{"git rev-parse HEAD > .git/MERGE_HEAD", "git merge is in progress", "rm .git/MERGE_HEAD"},
		{"git symbolic-ref HEAD refs/heads/new", "has no commit yet", "git symbolic-ref HEAD refs/heads/main"},
		{"echo x > one", "uncommitted work in: one", "git add one; rm one"},
		{"true", "have staged in: one", "git checkout one; git commit -qm mine one"},
		{"true", `the commit "first" conflicts with main in: one`, "git rm -q one; git commit -qm gone one"},
	} {
		w.sh(step[0])
		w.devtask(4, "apply", "--commit", "--yes").says(step[1])
		w.sh(step[2])
	}
	w.devtask(2, "apply", "--commit", "--yes", "--conflicts")
	w.sh("touch .git/index.lock")
	w.devtask(3, "apply", "--commit", "--yes").says("another git process")
	w.sh("rm .git/index.lock; git config commit.gpgsign true; git config gpg.program false")
	w.devtask(3, "apply", "--commit", "--yes").says("signing failed")
	require.Empty(t, w.glob("*/.git/index.*"))
}

func TestApplyCommitChecksTheNewCommit(t *testing.T) {
	w := newWorld(t, policyOfGood)
	w.script(0, twoCommits)
	w.sh("touch good")
	w.devtask(4, "apply", "--commit", "--yes").says("the checks did not pass")

	w.sh("git add good; git commit -qm good good")
	w.setenv("CHECK=hold")
	c := w.start("apply", "--commit", "--yes").await("HOLDING")
	c.userDoes("git commit -qm meanwhile")
	w.release()
	c.finishes(4).says("HEAD has moved")

	w.setenv(`CHECK=git rev-parse HEAD > "$SANDBOX/checked"`)
	w.editing("apply", "--commit", "--yes").says("verified it")
	require.Equal(t, w.sh("git rev-parse HEAD"), w.sh("cat ../checked"))
}

func TestAVerifiedFailureCountsAsPassed(t *testing.T) {
	w := newWorld(t, policyOfGood)
	id := string(w.script(1, "touch good; false").ID)
	w.devtask(4, "apply", id, "--yes").says("devtask verify " + id)
	w.devtask(0, "verify", id).says("devtask apply " + id + " --commit · devtask promote " + id)
	require.True(t, w.script(0, "touch more", "--after", id).Passed())
	w.editing("apply", id, "--yes")
	require.Empty(t, w.glob("*/.git/devtask/audit.jsonl"))
	w.start("promote", id).exits(0).says("Pushed")

	w.setenv("CHECK=exit 1")
	w.devtask(1, "verify", id)
	w.devtask(4, "apply", id, "--yes")
}

func TestTheChecksOfACommitMakeUpForAFailure(t *testing.T) {
	w := newWorld(t, policyOfGood)
	w.devtask(4, "apply", string(w.script(1, "touch bad; false").ID), "--commit", "--yes").says("checks did not pass")
	id := string(w.script(1, "touch good; false").ID)
	w.terminal(200, 24, "apply", id, "--commit").shows("checks run first").hides("did not pass").
		press("n\r").finishes(4)
	w.editing("apply", id, "--commit", "--yes")
	require.Empty(t, w.glob("*/.git/devtask/audit.jsonl"))
	require.Equal(t, "main", w.run(0, "show", id).Result.CommittedTo)
	w.editing("apply", id, "--undo")
	require.Empty(t, w.run(0, "show", id).Result.CommittedTo)
}

func TestWaivedChecksDoNotMakeAFailurePass(t *testing.T) {
	w := newWorld(t, "verify: {fallback: {compile: none, startup: none, test: none}}")
	id := string(w.script(1, "touch new; false").ID)
	w.devtask(0, "verify", id).says("still counts as not passed")
	w.devtask(4, "apply", id, "--commit", "--yes").says("did not pass")
}

func TestApplyCommitKeepsTheCommitsMadeOnStagedWork(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git add b.txt")
	w.script(0, twoCommits, "--from", "staged", "--name", "agent")
	w.editing("apply", "--commit", "--yes")
	require.Equal(t, "first, second, feat: agent", w.subjectsSince("origin/main"))
	require.Equal(t, "a.txt\none", w.sh("git diff --name-only origin/main HEAD"))
}

func TestApplyOfAFailureAsksOnATerminal(t *testing.T) {
	w := newWorld(t, "")
	w.script(1, "touch new; false")
	w.devtask(4, "apply").says("--break-glass")
	w.terminal(120, 24, "apply").shows(apply.FailedLabel).press("n\r").finishes(4)
	require.Empty(t, w.glob("*/.git/devtask/audit.jsonl"))
	w.prepare("apply").mayEdit().onTerminal(120, 24).shows("[y/N]").press("y\r").shows("Applied run").exits(0)
	require.Contains(t, w.read(".git/devtask/audit.jsonl"), `"action":"accept-failed"`)
}

func TestAStoppedRunThatLeftItsScopeNeedsAReason(t *testing.T) {
	w := newWorld(t, policyOfGood+"\ntasks: {t: {scope: [sub/**], stages: ['touch good; hold']}}")
	id := w.detach("t")
	w.start("attach", id).await("HOLDING")
	w.start("stop", id).exits(0)
	w.awaitEnd()
	w.devtask(4, "apply", id, "--commit", "--yes").says("left its scope")
	w.devtask(0, "verify", id)
	w.devtask(4, "promote", id).says("left its scope")
	w.terminal(120, 24, "apply", id).shows("left its scope").finishes(4)
	require.True(t, w.script(0, "touch more", "--after", id).BrokeGuard())
}
