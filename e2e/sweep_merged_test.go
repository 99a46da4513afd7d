package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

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

func TestSweepMergedKnowsOurBranchesUnderAnyPattern(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git remote remove origin; git commit -qm staged; git branch bot/blocked")
	recorded := w.script(0, "touch r; git add r; git commit -qm own", "--branch", "bot/r{id}")
	pruned := w.script(0, "touch p", "--branch", "bot/{id}/{task}")
	dashed := w.script(0, "touch d", "--branch", "bot/blocked/{id}")
	usual := w.script(0, "touch u")
	ours := []string{recorded.Result.Branch, pruned.Result.Branch, dashed.Result.Branch, usual.Result.Branch}
	w.sh(fmt.Sprintf("rm -r %q %q; git checkout -q %s", pruned.Dir, dashed.Dir, pruned.Result.Branch))
	w.devtask(2, "sweep", "--merged").says("--target")

	users := []string{"bot/blocked", "main"}
	for copied, of := range map[string]string{
		"bot/" + string(pruned.ID) + "/mine": pruned.Result.Branch,
		"feat/exec-" + string(pruned.ID):     pruned.Result.Branch,
		"feat/mine-" + string(usual.ID):      usual.Result.Branch,
	} {
		w.sh("git branch " + copied + " " + of)
		users = append(users, copied)
	}
	w.sh("git checkout -q main; for b in " + strings.Join(ours, " ") + "; do git merge -q --no-edit $b; done")
	w.devtask(0, "sweep", "--merged").says(ours...)
	require.ElementsMatch(t, users, strings.Fields(w.sh("git branch --format='%(refname:short)'")))
}

func TestSweepMergedMakesFewCallsForEachBranch(t *testing.T) {
	w := newWorld(t, "")
	const branches, callsEach = 20, 4
	w.upstream("for i in $(seq 10); do echo theirs $i > b.txt; git commit -qam $i; done; touch last")
	w.sh(fmt.Sprintf(`export GIT_INDEX_FILE=$SANDBOX/index
		export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'
		git read-tree HEAD
		for i in $(seq 101 %d); do
			git update-index --cacheinfo 100644,$(echo result $i | git hash-object -w --stdin),b.txt
			git branch feat/t-yyy$i $(git commit-tree -p HEAD -m t -m "Devtask-Run: yyy$i" $(git write-tree))
		done`, 100+branches))
	w.beforeGit(`echo >> "$SANDBOX/calls"`)
	c := w.prepare("sweep", "--merged")
	w.Write(w.Path("calls"), "")
	c.start().exits(0)
	require.InDelta(t, branches*callsEach+10, len(w.read(w.Path("calls"))), 10)
	require.Len(t, w.branches(), branches)
}

func TestABranchThatCannotBeDeletedStopsNoOther(t *testing.T) {
	w := newWorld(t, "")
	stuck, free := w.script(0, "touch x").Result.Branch, w.script(0, "touch y").Result.Branch
	w.upstream("touch x y")
	w.write(".git/refs/heads/"+stuck+".lock", "")
	w.devtask(3, "sweep", "--merged").
		says("Could not delete the merged branch "+stuck, "Deleted the merged branch "+free)
	require.Equal(t, []string{stuck}, w.branches())
}
