package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// pullRequest is one that the mock holds. Head is as gh sent it.
type pullRequest struct {
	Repository string `json:"repositoryId"`
	Base       string `json:"baseRefName"`
	Head       string `json:"headRefName"`
	Title      string `json:"title"`
	Body       string `json:"body"`
	// HeadRepository is only set if the head was named by its id.
	HeadRepository string `json:"headRepositoryId"`
	host           string
	state          string
}

// gitHub is a mock of the GraphQL API, to which the real gh sends all its requests. The owners org and team
// are organisations.
type gitHub struct {
	mu       sync.Mutex
	requests []pullRequest
	// calls counts every request of gh's, whichever host it was meant for.
	calls int
}

// The stand-in serves HOST:OWNER/NAME from the sandbox, and leaves aliases to the real ssh.
const standInSSH = `#!/bin/sh
case " $* " in *" -G "*) exec '%s' -F "$SANDBOX/ssh_config" "$@"; esac
for last; do :; done
cd "$SANDBOX/hub" && exec sh -c "git ${last#git-}"
`

// offlineGH keeps the real gh from making requests of its own.
var offlineGH = []string{"GH_TELEMETRY=0", "DO_NOT_TRACK=1", "GH_NO_UPDATE_NOTIFIER=1"}

// gitHubWorld has org/app and its fork me/app, which is origin. A colleague's
// commits go to org/app.
func gitHubWorld(t *testing.T) (*world, *gitHub) {
	t.Helper()
	needs(t, "gh", "ssh")
	w, hub := newWorld(t, policy), &gitHub{}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", w.Path("api"))
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: hub}}
	server.Start()
	t.Cleanup(server.Close)
	w.Write(w.Path("home/.config/gh/config.yml"), "version: '1'\nhttp_unix_socket: "+w.Path("api")+"\n")
	w.Write(w.Path("ssh_config"), "Host work\n\tHostName github.com\n")
	w.Write(w.Path("bin/ssh"), fmt.Sprintf(standInSSH, w.sh("command -v ssh")))
	w.setenv(offlineGH...)
	w.setenv("GH_TOKEN=mock", "GH_ENTERPRISE_TOKEN=mock", "GIT_ALLOW_PROTOCOL=ssh:file")
	w.Sh(w.Dir, `mkdir -p hub/org; ln -s ../../remote.git hub/org/app.git
		git clone -q --bare remote.git hub/me/app.git`)
	w.sh("git remote set-url origin git@github.com:me/app.git")
	return w, hub
}

func (h *gitHub) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls++
	var asked struct {
		Query     string
		Variables struct {
			Owner, Repo, Name, HeadBranch, HeadRefName string
			States                                     []string
			Input                                      pullRequest
		}
	}
	if json.NewDecoder(request.Body).Decode(&asked) != nil {
		http.NotFound(response, request)
		return
	}
	response.Header().Set("Content-Type", "application/json")
	v := asked.Variables
	repository := v.Owner + "/" + v.Repo + v.Name
	var answer string
	switch {
	case strings.Contains(asked.Query, "__type("): // gh asks an Enterprise server what it can do
		answer = `{"data": {}}`
	case strings.Contains(asked.Query, "createPullRequest"):
		v.Input.host, v.Input.state = request.Host, "OPEN"
		answer = h.create(v.Input)
	case strings.Contains(asked.Query, "pullRequests"):
		answer = h.list(repository, v.HeadBranch+v.HeadRefName, v.States)
	default:
		answer = fmt.Sprintf(`{"data": {"repository": {"id": %q, "name": %q, "owner": {"login": %q},
			"defaultBranchRef": {"name": "main"}, "viewerPermission": "WRITE"}}}`, repository, v.Name, v.Owner)
	}
	_, _ = response.Write([]byte(answer))
}

func (h *gitHub) create(p pullRequest) string {
	isTwin := func(q pullRequest) bool { return q.state == "OPEN" && q.Repository == p.Repository && q.Head == p.Head }
	switch {
	case strings.HasPrefix(p.Head, "team:"), strings.HasPrefix(p.Head, "org:"):
		return `{"errors": [{"message": "Head sha can't be blank, Head ref must be a branch"}]}`
	case utf8.RuneCountInString(p.Title) > 256, utf8.RuneCountInString(p.Body) > 65536:
		return `{"errors": [{"message": "the title or the body is too long"}]}`
	case slices.ContainsFunc(h.requests, isTwin):
		return `{"errors": [{"message": "a pull request already exists"}]}`
	}
	h.requests = append(h.requests, p)
	url := h.url(len(h.requests) - 1)
	return fmt.Sprintf(`{"data": {"createPullRequest": {"pullRequest": {"id": "1", "url": %q}}}}`, url)
}

func (h *gitHub) list(repository, branch string, states []string) string {
	var nodes []string
	for i, p := range slices.Backward(h.requests) {
		owner, name, fromFork := strings.Cut(p.Head, ":")
		if !fromFork {
			owner, name = strings.Split(cmp.Or(p.HeadRepository, p.Repository), "/")[0], p.Head
		}
		if p.Repository == repository && name == branch && (states == nil || slices.Contains(states, p.state)) {
			nodes = append(nodes, fmt.Sprintf(`{"number": %d, "url": %q, "state": %q,
				"baseRefName": %q, "headRefName": %q, "isCrossRepository": %t, "headRepositoryOwner": {"login": %q}}`,
				i+1, h.url(i), p.state, p.Base, name, fromFork, owner))
		}
	}
	return `{"data": {"repository": {"pullRequests": {"nodes": [` + strings.Join(nodes, ",") + `]}}}}`
}

func (h *gitHub) url(i int) string {
	return fmt.Sprintf("https://github.com/%s/pull/%d", h.requests[i].Repository, i+1)
}

// locked runs a test's own look at the mock, or change of it.
func (h *gitHub) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

// only requires that there is one pull request, and returns it.
func (h *gitHub) only(t *testing.T) (p pullRequest) {
	t.Helper()
	h.locked(func() {
		require.Len(t, h.requests, 1)
		p = h.requests[0]
	})
	return p
}
