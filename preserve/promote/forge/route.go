// Package forge decides where a branch is pushed and where its pull request goes,
// and opens that through gh. Deciding asks no server and needs no gh, so that a
// result can be verified against the right branch before anything is sent.
package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"devtask/internal/git"
	"devtask/internal/proc"
)

// Clone is the user's repository, with what git and gh would read.
type Clone struct {
	Repo   git.Repo
	Config git.Config
	Env    proc.Env
	Procs  *proc.Runner
}

func (c Clone) dir() string { return cmp.Or(c.Repo.Root, c.Repo.GitDir) }

// Choice is the remote that devtask's own settings lead to.
type Choice struct {
	Remote string
	// Named is set if the user named it. It then outranks a remote called upstream.
	Named bool
	// PushThere is set if it outranks remote.pushDefault too.
	PushThere bool
}

// Route says where a branch is pushed and where its pull request is opened.
type Route struct {
	// Push is the remote that gets the branch.
	Push git.Remote
	// Base is the repository that gets the pull request.
	Base Base

	clone      Clone
	head, base repository
	// unavailable says why gh is of no use here, and is empty if it may be.
	unavailable string
}

// Base is a remote, or else a repository with a name and a URL.
type Base struct{ Remote, Name, URL string }

// remote is a git remote with the repository that it fetches from.
type remote struct {
	git.Remote
	repo repository
}

// Route chooses the remotes for a branch of this clone.
func (c Clone) Route(ctx context.Context, choice Choice) (Route, error) {
	listed, err := c.Repo.Remotes(ctx)
	if err != nil {
		return Route{}, err
	}
	var remotes []remote
	for _, r := range listed {
		remotes = append(remotes, remote{r, c.locate(ctx, r.URL, c.Config["remote."+r.Name+".url"])})
	}
	chosen := named(remotes, choice.Remote)
	push := named(remotes, c.Config["remote.pushdefault"])
	if choice.PushThere || len(push.PushURLs) == 0 {
		push = chosen
	}
	if len(push.PushURLs) == 0 {
		return Route{}, fmt.Errorf("the remote %s has no URL to push to; check: git remote -v", choice.Remote)
	}
	route := Route{Push: push.Remote, Base: Base{Remote: chosen.Name}, clone: c}
	head, address := c.pushedTo(ctx, push)
	if !c.onGitHub(head) {
		route.unavailable = c.whyNotGitHub(push.Name, head, remotes)
		return route, nil
	}
	remotes = slices.DeleteFunc(remotes, func(r remote) bool { return r.repo.host != head.host || r.repo.owner == "" })
	route.head = head
	route.base = c.baseFor(head, remotes, choice)
	isBase := func(r remote) bool { return r.repo.is(route.base) }
	switch at := slices.IndexFunc(remotes, isBase); {
	case isBase(chosen): // as it stands
	case at >= 0:
		route.Base.Remote = remotes[at].Name
	case route.base.is(head) && !c.onGitHub(chosen.repo): // the remote fetches from a mirror
	default:
		route.Base = Base{Name: route.base.owner + "/" + route.base.name, URL: siblingURL(address, head, route.base)}
	}
	return route, nil
}

func named(remotes []remote, name string) remote {
	if i := slices.IndexFunc(remotes, func(r remote) bool { return r.Name == name }); i >= 0 {
		return remotes[i]
	}
	return remote{}
}

// pushedTo is the repository that gets a push, with its URL; of several, the first on GitHub.
func (c Clone) pushedTo(ctx context.Context, r remote) (repo repository, address string) {
	written := cmp.Or(c.Config["remote."+r.Name+".pushurl"], c.Config["remote."+r.Name+".url"])
	for _, address = range r.PushURLs {
		if len(r.PushURLs) > 1 {
			written = address // the config has only the last one
		}
		repo = c.locate(ctx, address, written)
		if c.onGitHub(repo) {
			break
		}
	}
	if !strings.Contains(address, repo.owner+"/"+repo.name) {
		address = written
	}
	return repo, address
}

// whyNotGitHub says why gh cannot be used. It is empty for a local remote, which is left to gh, unless gh
// would mistake another remote for the one that has the branch.
func (c Clone) whyNotGitHub(name string, head repository, remotes []remote) string {
	switch {
	case head.host != "":
		return head.host + " is not a GitHub host that gh is logged in to"
	case slices.ContainsFunc(remotes, func(r remote) bool { return c.onGitHub(r.repo) }):
		return name + " is not on GitHub"
	default:
		return ""
	}
}

// baseFor chooses as gh does: $GH_REPO, then `gh repo set-default`, then by the
// remotes' names. The remotes are those on head's host.
func (c Clone) baseFor(head repository, remotes []remote, choice Choice) repository {
	rank := func(r remote) int { return slices.Index([]string{"origin", "github", "upstream"}, r.Name) }
	slices.SortStableFunc(remotes, func(a, b remote) int { return rank(b) - rank(a) })
	candidates := []repository{parseName(c.Env.Get("GH_REPO"), head.host)}
	for _, r := range remotes {
		if resolved := c.Config["remote."+r.Name+".gh-resolved"]; resolved == "base" {
			candidates = append(candidates, r.repo)
		} else {
			candidates = append(candidates, parseName(resolved, head.host))
		}
	}
	if !choice.Named && len(remotes) > 0 && rank(remotes[0]) >= 0 {
		// Another repository of the same owner is more often a template than a parent, so it has to be chosen.
		if first := remotes[0].repo; first.is(head) || !strings.EqualFold(first.owner, head.owner) {
			candidates = append(candidates, first)
		}
	}
	for _, base := range append(candidates, named(remotes, choice.Remote).repo) {
		if base.host == head.host && base.owner != "" {
			return base
		}
	}
	return head
}
