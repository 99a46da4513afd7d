package forge

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"devtask/internal/git"
)

const (
	// GitHub refuses a longer title or body. Both are in characters.
	maxTitle = 256
	maxBody  = 65536
)

// State is what has become of a pull request.
type State string

// The states of a pull request.
const (
	Open   State = "OPEN"
	Closed State = "CLOSED"
	Merged State = "MERGED"
)

// PullRequest is an existing pull request. The zero value means that there is none.
type PullRequest struct {
	URL   string
	State State
}

// Proposal describes the pull request of a branch that has been pushed.
type Proposal struct {
	Branch, Target string
	Commit         git.Commit
	Title, Body    string
}

// UnavailableError means that opening the pull request is left to the user.
type UnavailableError struct{ reason string }

func (e *UnavailableError) Error() string { return e.reason }

// Propose returns the branch's open or merged pull request, and else opens one.
func (r Route) Propose(ctx context.Context, p Proposal) (PullRequest, error) {
	request, err := r.Find(ctx, p.Branch, p.Commit)
	if err != nil || request.URL != "" {
		return request, err
	}
	head := p.Branch
	if !r.head.is(r.base) {
		head = r.head.owner + ":" + head
	}
	p.Title, p.Body = Shorten(p.Title, maxTitle), fitBody(p.Body)
	out, err := r.pr(ctx, p.Body, "create", "--base", p.Target, "--head", head, "--title", p.Title, "--body-file", "-")
	if errors.As(err, new(*ghError)) && !r.head.is(r.base) {
		out, err = r.createByIDs(ctx, p)
	}
	if err != nil {
		return PullRequest{}, err
	}
	words := strings.Fields(out)
	if len(words) == 0 {
		return PullRequest{}, errors.New("gh pr create printed no address")
	}
	return PullRequest{URL: words[len(words)-1], State: Open}, nil
}

// createByIDs names the fork by its id. For gh pr create it can only be named by its owner, who must be a user
// and not an organisation.
func (r Route) createByIDs(ctx context.Context, p Proposal) (url string, err error) {
	const (
		lookUp = `query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { id } }`
		create = `mutation($input: CreatePullRequestInput!) {
			createPullRequest(input: $input) { pullRequest { url } } }`
	)
	// GitHub lets maintainers edit no fork of an organisation, and refuses a request that asks for it.
	input := map[string]any{
		"baseRefName": p.Target, "headRefName": p.Branch, "title": p.Title, "body": p.Body,
		"maintainerCanModify": false,
	}
	for key, repo := range map[string]repository{"repositoryId": r.base, "headRepositoryId": r.head} {
		names := map[string]any{"owner": repo.owner, "name": repo.name}
		if input[key], err = r.graphQL(ctx, lookUp, names, ".data.repository.id"); err != nil {
			return "", err
		}
	}
	return r.graphQL(ctx, create, map[string]any{"input": input}, ".data.createPullRequest.pullRequest.url")
}

// Find returns the open pull request of a branch, or else a merged one.
func (r Route) Find(ctx context.Context, branch string, commit git.Commit) (PullRequest, error) {
	// gh lists by the branch's name alone, so other people's forks are among the answers.
	out, err := r.pr(ctx, "", "list", "--head", branch, "--state", "all", "--limit", "100",
		"--json", "url,state,headRepositoryOwner,headRefOid",
		"--jq", ".[] | [.url, .state, .headRepositoryOwner.login, .headRefOid] | @tsv")
	if r.head.host == "" && r.noLoginWouldHelp(ctx, err) {
		return PullRequest{}, &UnavailableError{"gh knows of no GitHub repository behind " + r.Push.Name}
	}
	var merged PullRequest
	for line := range strings.Lines(out) {
		fields := append(strings.Split(strings.TrimSpace(line), "\t"), "", "", "")
		request := PullRequest{URL: fields[0], State: cmp.Or(State(fields[1]), Open)}
		owner := fields[2]
		tip := git.Commit(fields[3])
		// The commit identifies ours even if its owner has been renamed.
		ours := r.head.owner == "" || owner == "" || strings.EqualFold(owner, r.head.owner) || tip == commit
		switch {
		case !ours || request.State == Closed:
		case request.State == Merged:
			merged = cmp.Or(merged, request)
		default:
			return request, nil
		}
	}
	return merged, err
}

// Shorten cuts s to at most limit characters, ending in an ellipsis.
func Shorten(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:limit-1]) + "…"
}

// fitBody cuts a body after a whole line, so that no table row is split.
func fitBody(body string) string {
	const note = "\nThe rest is left out, because it is more than GitHub takes.\n"
	if utf8.RuneCountInString(body) <= maxBody {
		return body
	}
	kept := Shorten(body, maxBody-len(note))
	if end := strings.LastIndexByte(kept, '\n'); end >= 0 {
		kept = kept[:end+1]
	}
	return kept + note
}
