package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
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
	require.Equal(w.t, changes, w.changes(w.script(0, script, "--from", "work")))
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
		if exec.Command("git", "init", "-q", "--ref-format=reftable", t.TempDir()).Run() != nil {
			t.Skip("this git has no reftable")
		}
		w := newWorld(t, "")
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

func TestHowTheBaseIsFound(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		setup, flags, ref, says string
		exit                    int
	}{
		"no remote": {setup: "git remote remove origin", ref: "HEAD", says: "no remote"},
		"local target": {
			setup: "git branch local", flags: "--target local", ref: "local", says: "there is no origin/local",
		},
		"unknown target":   {flags: "--target nope", exit: 2, says: "exists nowhere"},
		"unknown remote":   {flags: "--remote orign", exit: 2, says: `Did you mean "origin"?`},
		"unknown revision": {flags: "--from wark", exit: 2, says: `Did you mean "work"?`},
		"ambiguous remote": {
			setup: "git remote rename origin a; git remote add b x; git checkout -q --detach",
			exit:  2, says: "choose one of a, b",
		},
		"unreachable": {setup: "mv ../remote.git ../gone", ref: "origin/main", says: "may be stale"},
		"unreachable strict": {
			setup: "mv ../remote.git ../gone", flags: "--sync strict", exit: 3, says: "the fetch failed",
		},
		"unreachable none": {setup: "mv ../remote.git ../gone", flags: "--sync none", ref: "origin/main"},
		"deleted target": {
			setup: "git push -q origin main:dev; git -C ../remote.git branch -qD dev",
			flags: "--target dev", ref: "origin/dev", says: "may be stale",
		},
		"renamed default": {
			setup: "git -C ../remote.git branch -m main trunk", ref: "origin/trunk", says: "no longer has main",
		},
		"announced default": {
			setup: "git remote set-head origin -d; cd ../remote.git; git branch dev; " +
				"git symbolic-ref HEAD refs/heads/dev",
			ref: "origin/dev",
		},
		"master": {
			setup: "git remote set-head origin -d; cd ../remote.git; git branch -m master; " +
				"git symbolic-ref HEAD refs/heads/no",
			ref: "origin/master",
		},
		"remote revision": {setup: "git -C ../remote.git branch new", flags: "--from origin/new", ref: "origin/new"},
		"tag": {
			setup: "git tag -am v1 v1; mv ../remote.git ../gone", flags: "--from v1 --sync strict", ref: "v1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "tasks: {t: 'true'}")
			w.sh(tc.setup)
			run := w.devtask(tc.exit, append(strings.Fields(tc.flags), "t", "--json")...).says(tc.says).record()
			if tc.exit == 0 {
				require.Equal(t, tc.ref, run.Base.Ref)
			} else {
				require.Equal(t, "t:skipped", statuses(run))
			}
		})
	}
}

func TestAFetchMovesOneRefAndFollowsAForcePush(t *testing.T) {
	w := newWorld(t, "")
	rewritten := w.Sh(w.Path("seed"), "git commit -q --amend -m rewritten; git tag v9; "+
		"git push -qf --tags ../remote.git main main:other; git rev-parse HEAD")
	require.EqualValues(t, rewritten, w.script(0, "true").Base.Commit)
	require.Equal(t, "refs/remotes/origin/HEAD refs/remotes/origin/main",
		w.sh("echo $(git for-each-ref --format='%(refname)' refs/remotes refs/tags)"))
}

func TestAFetchThatMeetsAnotherGitIsTriedAgain(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	for _, complaint := range []string{
		"cannot lock ref", "invalid index-pack output", "bad object refs/devtask/runs/x",
		"failed to read worktrees/devtask-x/commondir",
	} {
		t.Run(complaint, func(t *testing.T) {
			w := newWorld(t, "sync: strict")
			ahead := w.upstream("touch ahead")
			w.Write(w.Path("bin/git"), fmt.Sprintf(`#!/bin/sh
case " $* " in *" fetch "*) if mkdir "$SANDBOX/once" 2>/dev/null; then echo "fatal: %s" >&2; exit 128; fi ;; esac
exec '%s' "$@"`, complaint, git))
			require.EqualValues(t, ahead, w.script(0, "true").Base.Commit)
			require.DirExists(t, w.Path("once"))
		})
	}
}

func TestAFetchNeverPromptsOnTheTerminal(t *testing.T) {
	w := newWorld(t, "tasks: {t: 'true'}")
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		response.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		response.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	w.Write(w.Path("bin/ask"), `#!/bin/sh
		touch "$SANDBOX/ran"; if (: < /dev/tty) 2>/dev/null; then touch "$SANDBOX/asked"; fi; exit 1`)
	w.Write(w.Path("bin/ssh"),
		"#!/bin/sh\nif (: < /dev/tty) 2>/dev/null; then touch \"$SANDBOX/asked\"; fi; exit 255\n")
	w.setenv("SSH_ASKPASS=ask", "GIT_ASKPASS=ask")
	for _, url := range []string{server.URL + "/repo.git", "host.invalid:repo.git"} {
		w.sh(fmt.Sprintf("git remote set-url origin %s; git config core.askPass ask", url))
		w.terminal(100, 24, "t", "--plain").shows("may be stale").finishes(0)
		require.NoFileExists(t, w.Path("asked"))
	}
	require.FileExists(t, w.Path("ran"), "the askpass program was not used")
}

func TestAStalledFetchIsGivenUp(t *testing.T) {
	if testing.Short() {
		t.Skip("this waits for the product's own limit of 15 s")
	}
	w := newWorld(t, "")
	w.Write(w.Path("bin/ssh"), "#!/bin/sh\nexec sleep 999\n")
	w.sh("git remote set-url origin host.invalid:repo.git")
	require.Contains(t, messages(w.script(0, "true")), "made no progress")
}

func TestAMovedRepositoryKeepsItsHistory(t *testing.T) {
	w := newWorld(t, "")
	w.script(0, "echo out; touch x", "--no-auto-commit")
	w.Sh(w.Dir, `mv "my project" moved`)
	w.checkout, w.dir = w.Path("moved"), w.Path("moved")
	run := w.run(0, "show")
	require.Equal(t, filepath.Join(run.Dir, "worktree-changes.patch"), run.Result.Patch)
	require.FileExists(t, run.Result.Patch)
	require.Equal(t, "out\n", w.devtask(0, "logs").stdout.String())
	require.Equal(t, record.Pass, w.run(0, "retry").Status)
}
