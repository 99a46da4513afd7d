package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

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
	for _, complaint := range []string{
		"cannot lock ref", "invalid index-pack output", "bad object refs/devtask/runs/x",
		"failed to read worktrees/devtask-x/commondir",
	} {
		t.Run(complaint, func(t *testing.T) {
			w := newWorld(t, "sync: strict")
			ahead := w.upstream("touch ahead")
			w.beforeGit(`case " $* " in *" fetch "*)
				if mkdir "$SANDBOX/once" 2>/dev/null; then echo "fatal: ` + complaint + `" >&2; exit 128; fi
			esac`)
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
	slow(t)
	w := newWorld(t, "")
	w.Write(w.Path("bin/ssh"), "#!/bin/sh\nexec sleep 999\n")
	w.sh("git remote set-url origin host.invalid:repo.git")
	require.Contains(t, messages(w.script(0, "true")), "made no progress")
}
