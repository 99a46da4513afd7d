package e2e

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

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
