package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// requireRoundTrip runs one task to a branch, to a patch and on a snapshot.
func requireRoundTrip(w *world) {
	w.t.Helper()
	const script = "cd $DEVTASK_WORKTREE; echo more >> sub/c.txt; printf 'x \\n\\n\\0' > new.bin; git status --short"
	const changes = "A new.bin, M sub/c.txt"
	run := w.script(0, script)
	require.Equal(w.t, changes, w.changes(run))
	require.Contains(w.t, w.branches(), run.Result.Branch)
	run = w.script(0, script, "--no-auto-commit")
	require.Equal(w.t, changes, w.changes(run))
	require.FileExists(w.t, run.Result.Patch, messages(run))
	require.Equal(w.t, changes, w.changes(w.script(0, script, "--from", "work", "--no-mirror")))
	run = w.script(0, script+"; git add -A; git commit -qm mine; git tag mine-$DEVTASK_RUN_ID; git log --stat")
	require.Equal(w.t, changes, w.changes(run))
	require.Equal(w.t, "mine", w.sh("git log -1 --format=%s "+run.Result.Branch))
	require.Len(w.t, run.Result.Refs, 1)
	require.Equal(w.t, w.sh("git stash list; git branch --show-current"),
		w.mirrored("git stash list; git branch --show-current"))
}

func TestWhateverTheRepositoryIs(t *testing.T) {
	t.Parallel()
	const reclone = `cd ..; git -C remote.git config uploadpack.allowFilter true; rm -rf "my project"; git clone -q `
	const hooks = "post-checkout pre-commit commit-msg reference-transaction post-index-change pre-auto-gc"
	for name, setup := range map[string]string{
		"shallow":       reclone + `--depth 1 "file://$PWD/remote.git" "my project"`,
		"single-branch": reclone + `--single-branch remote.git "my project"`,
		"partial":       reclone + `--filter=blob:none --sparse "file://$PWD/remote.git" "my project"`,
		"sparse":        "git sparse-checkout set --sparse-index nothing",
		"detached":      "git checkout -q --detach",
		"mid-rebase": "git commit -qam one; echo two > b.txt; git commit -qam two; " +
			"git rebase --onto HEAD~2 HEAD~ >/dev/null 2>&1 || true",
		"split index": "git config core.splitIndex true; git config splitIndex.sharedIndexExpire now; " +
			"git update-index --split-index",
		"blind settings": `printf '#!/bin/sh\nprintf "token\\0"\n' > ../monitor; chmod +x ../monitor
			git config core.fsmonitor "$SANDBOX/monitor"
			for s in ignoreStat=true trustctime=false untrackedCache=true checkStat=minimal safecrlf=true
			do git config core.${s%=*} ${s#*=}; done`,
		"diff settings": `for s in diff.noprefix=true diff.mnemonicPrefix=true diff.context=0 \
			diff.external=false diff.renames=copies diff.relative=true \
			diff.suppressBlankEmpty=true color.ui=always color.diff=always apply.whitespace=error \
			status.showUntrackedFiles=no log.showSignature=true \
			diff.x.textconv=false; do git config ${s%=*} ${s#*=}; done
			mkdir -p .git/info; echo '* diff=x' > .git/info/attributes`,
		"line endings": "git config core.autocrlf true",
		"failing hooks": "mkdir -p .git/hooks; for h in " + hooks +
			`; do printf '#!/bin/sh\ntest -n "$DEVTASK_RUN_ID"\n' > .git/hooks/$h; chmod +x .git/hooks/$h; done`,
		"hooks in config": `git config hook.no.command 'test -n "$DEVTASK_RUN_ID" #'; for h in ` + hooks +
			"; do git config --add hook.no.event $h; done",
		"branch named feat": "git branch feat",
		"no remote":         "git remote remove origin",
		"other remote":      "git remote rename origin company",
		"no remote HEAD":    "git remote set-head origin -d",
		"greedy refspec": `git commit -qm local; git branch wip/mine; git tag mine
			git config remote.origin.fetch '+refs/heads/*:refs/heads/*'
			git config fetch.prune true; git config fetch.pruneTags true; git checkout -q --detach`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.sh(setup)
			w.upstream("touch ahead")
			w.setenv("GIT_DIFF_OPTS=-u0")
			requireRoundTrip(w)
		})
	}
}

func TestOtherRepositoryFormats(t *testing.T) {
	t.Parallel()
	t.Run("SHA-256", func(t *testing.T) {
		t.Parallel()
		w := makeWorld(t, "", "--object-format=sha256")
		requireRoundTrip(w)
		require.Equal(t, "D b.txt", w.changes(w.script(0, "rm b.txt")))
	})
	t.Run("reftable", func(t *testing.T) {
		w := newWorld(t, "")
		if w.Command(w.Dir, "git", "init", "-q", "--ref-format=reftable", "probe").Run() != nil {
			t.Skip("this git has no reftable")
		}
		w.Sh(w.Dir, `rm -rf "my project"; git clone -q --ref-format=reftable remote.git "my project"; `+
			`cd "my project"`+unfinishedWork)
		requireRoundTrip(w)
		run := w.script(0, "git commit -q --allow-empty -m lost; git reset -q HEAD~; "+
			"touch x; git add x; git commit -qm mine")
		require.Equal(t, "mine", w.sh("git log -1 --format=%s "+run.Result.Branch))
		require.Contains(t, messages(run), "not in its result")
	})
}

func TestACallFromALinkedWorktreeOrABareRepository(t *testing.T) {
	w := newWorld(t, "")
	w.Sh(w.Dir, "git clone -q --bare remote.git bare.git; git -C bare.git worktree add -q ../linked main; "+
		"git -C bare.git worktree add -q --detach ../away; mv away unplugged")
	w.checkout, w.dir, w.worktrees = w.Path("linked"), w.Path("linked/sub"), 2
	w.sh("echo dirty >> a.txt")
	requireRoundTrip(w)
	w.dir = w.Path("bare.git")
	require.Equal(t, "A x", w.changes(w.script(0, "touch x")))
	w.devtask(2, "exec", "--from", "work", "true").says("bare repository")
	w.devtask(0, "sweep", "--pool")
	w.Sh(w.Dir, "mv unplugged away; git -C away status")
}

func TestACallWithAHooksEnvironment(t *testing.T) {
	w := newWorld(t, "")
	c := w.prepare("exec", "--json", "--", "sh", "-c", "touch x; git add -A; git commit -qm mine")
	c.cmd.Env = w.Env.With("GIT_DIR="+w.checkout+"/.git", "GIT_INDEX_FILE="+w.checkout+"/.git/index",
		"GIT_WORK_TREE="+w.checkout, "GIT_AUTHOR_NAME=Hook")
	run := c.start().finishes(0).record()
	require.Equal(t, "A x", w.changes(run))
	require.Equal(t, "Test", w.sh("git log -1 --format=%an "+run.Result.Branch))
}

func TestACRLFBlobIsNoChange(t *testing.T) {
	w := newWorld(t, "")
	w.upstream(`printf 'a\r\n' > crlf.txt; git add crlf.txt; git commit -qm crlf
		echo '* text' > .gitattributes; git add .gitattributes
		git commit -qm attributes; git update-index --assume-unchanged crlf.txt; touch other`)
	require.Equal(t, "A x", w.changes(w.script(0, "touch x")))
}

func TestGitLFS(t *testing.T) {
	needs(t, "git-lfs")
	w := newWorld(t, "")
	w.sh("git lfs install; git lfs track '*.big'; echo payload > data.big; " +
		"git add .gitattributes data.big; git commit -qm lfs")
	for range 2 {
		run := w.script(0, "grep -qx payload data.big; echo changed > data.big", "--from", "HEAD")
		require.Contains(t, w.saved(run, "data.big"), "oid sha256:")
		require.Equal(t, "changed", w.sh("git cat-file --filters "+run.Result.Branch+":data.big"))
	}
	run := w.script(0, `echo own > own.big; git add own.big; git commit -qm own; rm own.big data.big
		git checkout data.big; grep -qx payload data.big`, "--from", "HEAD")
	require.Equal(t, "own\npayload",
		w.sh("for f in own data; do git cat-file --filters "+run.Result.Branch+"~:$f.big; done"))
}

func TestWithoutAnIdentityTheCommitIsDevtasks(t *testing.T) {
	w := newWorld(t, "")
	w.sh("git config --global --remove-section user; git config user.useConfigOnly true")
	run := w.script(0, "touch x")
	require.Equal(t, "devtask", w.sh("git log -1 --format=%an "+run.Result.Branch))
	require.Contains(t, messages(run), "no identity")
	require.Equal(t, "A x", w.changes(w.script(0, "touch x", "--from", "work")))
}

func TestCommitSigning(t *testing.T) {
	w := newWorld(t, "")
	w.Write(w.Path("bin/signer"),
		"#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SIGNATURE\n")
	w.sh("git config commit.gpgsign yes; git config gpg.program signer")
	require.Contains(t, w.sh("git cat-file commit "+w.script(0, "touch x").Result.Branch), "gpgsig SIGNATURE")

	w.sh("git config gpg.program false")
	run := w.script(0, "touch x")
	require.Empty(t, run.Result.Branch)
	require.FileExists(t, run.Result.Patch)
	require.Contains(t, messages(run), "could not be signed")
}
