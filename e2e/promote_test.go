package e2e

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

func (w *world) branchesOf(repository string) string {
	return w.Sh(w.Path("hub/"+repository+".git"), "git for-each-ref --format='%(refname:short)' refs/heads")
}

func TestPromoteFromAFork(t *testing.T) {
	t.Parallel()
	const addUpstream = "git remote add upstream git@github.com:org/app.git; "
	for name, setUp := range map[string]string{
		"with a remote upstream": addUpstream,
		"with only gh's default": "git config remote.origin.gh-resolved org/app",
		"behind an ssh alias":    addUpstream + "git remote set-url origin work:me/app.git",
		"behind insteadOf": addUpstream + `git remote set-url origin my:app.git
			git config url.work:me/.insteadOf my:`,
		"that is only a pushurl": `git remote set-url origin work:org/app.git
			git remote set-url --push origin work:me/app.git`,
		"that is the pushDefault": `git remote rename origin my; git remote add origin work:org/app.git
			git config remote.pushDefault my`,
	} {
		t.Run(name, func(t *testing.T) {
			w, hub := gitHubWorld(t)
			w.sh(setUp)
			breaksThere, run := w.script(0, "touch one"), w.script(0, "touch good")
			target := w.upstream("touch other")
			w.devtask(4, "promote", string(breaksThere.ID)).says("did not pass")

			w.devtask(0, "promote", string(run.ID)).says("Pushed", "github.com/org/app/pull/1")
			w.devtask(0, "promote", string(run.ID)).says("is already at", "github.com/org/app/pull/1")
			opened := hub.only(t)
			require.Equal(t, "org/app main me:"+run.Result.Branch, opened.Repository+" "+opened.Base+" "+opened.Head)
			require.Contains(t, opened.Body, target)
			require.Equal(t, run.Result.Branch+"\nmain", w.branchesOf("me/app"))
			require.Equal(t, "main", w.branchesOf("org/app"))
		})
	}
}

func TestPromoteAfterAPullRequestHasEnded(t *testing.T) {
	w, hub := gitHubWorld(t)
	run := w.script(0, "touch good")
	id := string(run.ID)
	hub.locked(func() {
		hub.requests = []pullRequest{
			{Repository: "me/app", Base: "main", Head: "stranger:" + run.Result.Branch, state: "OPEN"},
		}
	})
	w.devtask(0, "promote", id).says("me/app/pull/2")
	hub.locked(func() { hub.requests[1].state = "CLOSED" })
	w.devtask(0, "promote", id).says("me/app/pull/3")

	hub.locked(func() { hub.requests[2].state = "MERGED" })
	w.sh("git push -q origin :" + run.Result.Branch)
	w.devtask(0, "promote", id).says("me/app/pull/3", "is merged")
	require.Equal(t, "main", w.branchesOf("me/app"))
}

func TestPromoteOnOtherHosts(t *testing.T) {
	w, hub := gitHubWorld(t)
	run := w.script(0, "touch good")
	advice := "open a pull request from " + run.Result.Branch + " into main"
	w.sh("git remote set-url origin git@corp.invalid:me/app.git")
	w.devtask(0, "promote", string(run.ID)).says("Pushed", "corp.invalid is not", advice)
	w.sh("git remote set-url origin ../remote.git")
	w.devtask(0, "promote", string(run.ID)).says("Pushed", advice)
	hub.locked(func() { require.Zero(t, hub.calls, "gh sent its token to a host that is not GitHub") })

	w.sh("git remote set-url origin git@corp.invalid:me/app.git")
	w.setenv("GH_HOST=corp.invalid")
	w.devtask(0, "promote", string(run.ID)).says("pull/1")
	require.Equal(t, "corp.invalid", hub.only(t).host)
}

func TestAPullRequestFitsGitHubsLimits(t *testing.T) {
	w, hub := gitHubWorld(t)
	var config, script strings.Builder
	fmt.Fprintf(&config, "tasks: {t: {desc: %s, run: sh -e \"$SANDBOX/script\"}}\nverify:\n\trules:\n",
		strings.Repeat("é", 300))
	for i := range 70 {
		fmt.Fprintf(&config, "\t\t- {paths: [f%d], compile: none, startup: none, test: ': %s'}\n",
			i, strings.Repeat("x", 1200))
		fmt.Fprintf(&script, "touch f%d\n", i)
	}
	w.config(config.String())
	w.Write(w.Path("script"), script.String())
	w.devtask(0, "t")
	w.devtask(0, "promote")
	require.Regexp(t, "^feat: é+…$", hub.only(t).Title)
	require.Regexp(t, `(?s)Checked tree.*\|\n\nThe rest is left out`, hub.only(t).Body)
}

// passwordWorld has origin behind a server that wants the password "secret".
func passwordWorld(t *testing.T) (*world, record.Run) {
	t.Helper()
	w := gatedWorld(t)
	run := w.script(0, "touch good")
	backend := &cgi.Handler{
		Path: w.sh("command -v git"), Args: []string{"http-backend"},
		Env: w.Env.With("GIT_PROJECT_ROOT="+w.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me").Without("SANDBOX"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "secret" {
			response.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			response.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(response, request)
	}))
	t.Cleanup(server.Close)
	w.sh("git config credential.username me; git remote set-url origin " + server.URL + "/remote.git")
	w.Write(w.Path("bin/ask"), "#!/bin/sh\necho secret\n")
	return w, run
}

func TestRemoteCallsLogInAsGitWould(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{
		"GIT_ASKPASS=ask", "SSH_ASKPASS=ask", "GIT_CONFIG_PARAMETERS='core.askPass=ask'",
	} {
		t.Run(variable, func(t *testing.T) {
			w, run := passwordWorld(t)
			w.devtask(3, "promote", string(run.ID)).says("could not read Password")
			w.setenv(variable)
			require.EqualValues(t, w.upstream("touch new"), w.script(0, "true").Base.Commit)
			w.devtask(0, "promote", string(run.ID))
			require.Contains(t, w.remoteRefs(), string(run.Result.Commit))
		})
	}
}

func TestPromoteAsksForAPasswordOnTheTerminal(t *testing.T) {
	w, run := passwordWorld(t)
	w.terminal(100, 24, "promote", "--plain").shows("Password for").press(ctrlC).finishes(130)

	s := w.terminal(100, 24, "promote", "--plain")
	for call := range 3 { // the fetch, the look at the branch, and the push
		s.awaitCount("Password for", call+1)
		s.press("secret" + enter)
	}
	s.finishes(0)
	require.Contains(t, w.remoteRefs(), string(run.Result.Commit))
}

func TestTheInterfaceStepsAsideForAPassword(t *testing.T) {
	w, _ := passwordWorld(t)
	w.config(policy + "\nsync: none\ntasks: {t: touch more}")
	s := w.terminal(100, 30).shows("touch more").press(enter).shows("p promote").press("p").shows("[y/N]").press("y")
	for call := range 3 {
		s.until("a prompt", func(screen string) bool { return strings.Count(screen, "Password for") > call })
		s.press("secret" + enter)
	}
	s.shows("Pushed").signal(syscall.SIGTERM)
	s.finishes(143)
}

// The stand-in lets in whoever can open the key, for which OpenSSH itself asks.
const sshWithAKey = `#!/bin/sh
case " $* " in *" -G "*) exit 0; esac
ssh-keygen -y -f "$SANDBOX/key" < /dev/null > /dev/null || exit 255
for last; do :; done
cd "$SANDBOX" && exec sh -c "git ${last#git-}"
`

func TestPromoteWithAKeysPassphrase(t *testing.T) {
	needs(t, "ssh-keygen")
	w := gatedWorld(t)
	first, second := w.script(0, "touch first"), w.script(0, "touch second")
	w.sh(`ssh-keygen -q -t ed25519 -a 1 -N secret -f "$SANDBOX/key"; git remote set-url origin host.invalid:remote.git`)
	w.Write(w.Path("bin/ssh"), sshWithAKey)
	w.Write(w.Path("bin/ask"), "#!/bin/sh\necho secret\n")
	w.devtask(3, "promote", string(first.ID)).says("the fetch failed")

	s := w.terminal(100, 24, "promote", "--plain", string(first.ID))
	for call := range 3 {
		s.awaitCount("Enter passphrase", call+1)
		s.press("secret" + enter)
	}
	s.finishes(0).says("Pushed")

	w.setenv("SSH_ASKPASS="+w.Path("bin/ask"), "SSH_ASKPASS_REQUIRE=force")
	w.devtask(0, "promote", string(second.ID)).says("Pushed")
}

func TestHooksGetWhatPlainGitGivesThem(t *testing.T) {
	w := gatedWorld(t)
	run := w.script(0, "touch good")
	w.setenv("PATH=" + w.Env.Get("PATH") + ":node_modules/.bin")
	for _, hook := range []string{"pre-push", "post-merge"} {
		w.write(".git/hooks/"+hook, `#!/bin/sh
			env | grep -Ev '^(_|PWD|OLDPWD|SHLVL|GITHEAD_.*|GIT_REFLOG_ACTION)=' | sort > "$SANDBOX/`+hook+`"`)
	}
	w.upstream("touch one-more")
	w.sh("git pull -q --ff-only; git push -q origin HEAD:refs/heads/other")
	pushing, pulling := w.read(w.Path("pre-push")), w.read(w.Path("post-merge"))
	w.Sh(w.Dir, "rm pre-push post-merge")

	w.devtask(0, "promote", string(run.ID))
	require.Equal(t, pushing, w.read(w.Path("pre-push")))
	w.upstream("touch yet-more")
	w.editing("exec", "--no-worktree-isolation", "--sync", "pull", "true")
	require.Equal(t, pulling, w.read(w.Path("post-merge")))
}

func TestARefusingHookIsHeard(t *testing.T) {
	w := gatedWorld(t)
	w.script(0, "touch good")
	w.write(".git/hooks/pre-push", "#!/bin/sh\necho 'lint: 2 problems'; seq 5 >&2; echo 'run make fmt' >&2; exit 1\n")
	w.devtask(3, "promote").says("lint: 2 problems", "run make fmt", "devtask promote")
}

func TestAResultThatIsDiscardedDuringItsChecksIsNotPushed(t *testing.T) {
	w := newWorld(t, "verify: {fallback: {compile: none, test: hold checks, startup: none}}")
	id, before := string(w.script(0, "touch x", "--no-auto-commit").ID), w.remoteRefs()
	promote := w.start("promote", id).await("HOLDING")
	w.start("discard", id).exits(0)
	w.release()
	promote.finishes(4).says("was discarded")
	require.Equal(t, before, w.remoteRefs())
}

func TestDuringAPushAResultIsKeptAndCanBeMarked(t *testing.T) {
	w := gatedWorld(t)
	id := string(w.script(0, "touch x").ID)
	w.write(".git/hooks/pre-push", fmt.Sprintf(
		"#!/bin/sh\ndevtask discard %s 2> \"$SANDBOX/said\"; devtask apply --yes %s\n", id, id))
	w.editing("promote", id)
	require.Contains(t, w.read(w.Path("said")), "another devtask is pushing")
	result := w.run(0, "show", id).Result
	require.False(t, result.Discarded)
	require.True(t, result.Applied)
	require.NotEmpty(t, result.Pushed)
}

func TestABranchThatCannotBeDeletedStopsNoOther(t *testing.T) {
	w := newWorld(t, "")
	stuck, free := w.script(0, "touch x").Result.Branch, w.script(0, "touch y").Result.Branch
	w.upstream("touch x y")
	w.write(".git/refs/heads/"+stuck+".lock", "")
	w.devtask(0, "sweep", "--merged").
		says("Could not delete the merged branch "+stuck, "Deleted the merged branch "+free)
	require.Equal(t, []string{stuck}, w.branches())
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
	git := w.sh("command -v git")
	w.Write(w.Path("bin/git"), fmt.Sprintf("#!/bin/sh\necho >> \"$SANDBOX/calls\"; exec '%s' \"$@\"\n", git))
	c := w.prepare("sweep", "--merged")
	w.Write(w.Path("calls"), "")
	c.start().exits(0)
	require.InDelta(t, branches*callsEach+10, len(w.read(w.Path("calls"))), 10)
	require.Len(t, w.branches(), branches)
}
