package forge

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"devtask/internal/git"
	"devtask/internal/gittest"
	"devtask/internal/proc"
)

func TestParseURL(t *testing.T) {
	app := repository{"host", "me", "app"}
	for address, want := range map[string]repository{
		"git@host:me/app.git":                   app,
		"host:/me/app":                          app,
		"ssh://git@host:2222/me/app.git/":       app,
		"https://user:token@host:8443/me/app":   app,
		"https://host/group/subgroup/app.git":   {host: "host"},
		"/srv/me/app.git":                       {},
		"../a:b/app.git":                        {},
		"file://host/me/app.git":                {},
		"helper::https://elsewhere/me/app.git/": {},
	} {
		repo, _ := parseURL(address)
		require.Equal(t, want, repo, address)
	}
}

func TestRoute(t *testing.T) {
	const (
		fork     = "git remote add origin git@github.com:me/app.git; "
		upstream = "git remote add upstream https://github.com/org/app; "
		toParent = "origin me > upstream github.com/org/app"
		toItself = "origin me > origin github.com/me/app"
	)
	origin := Choice{Remote: "origin"}
	for name, c := range map[string]struct {
		setUp, env string
		choice     Choice
		want       string
	}{
		"one remote":          {fork, "", origin, toItself},
		"a remote upstream":   {fork + upstream, "", origin, toParent},
		"gh's default":        {fork + upstream + "git config remote.origin.gh-resolved base", "", origin, toItself},
		"a named remote":      {fork + upstream, "", Choice{Remote: "origin", Named: true}, toItself},
		"GH_REPO":             {fork + upstream, "GH_REPO=ME/app", origin, "origin me > origin github.com/ME/app"},
		"upstream elsewhere":  {fork + "git remote add upstream https://forge.invalid/org/app", "", origin, toItself},
		"upstream is no fork": {fork + "git remote add upstream https://github.com/me/template", "", origin, toItself},
		"an unrelated remote": {fork + "git remote add friend https://github.com/friend/app", "", origin, toItself},
		"an alias":            {"git remote add origin work:me/app; " + upstream, "", origin, toParent},
		"ssh on port 443":     {"git remote add origin ssh://git@ssh.github.com:443/me/app", "", origin, toItself},
		"a short name": {
			"git remote add origin x:me/app; git config url.git@github.com:.insteadOf x:", "", origin, toItself,
		},
		"a mirror in between": {fork + "git config url./srv/.insteadOf git@github.com:", "", origin, toItself},
		"another forge": {
			"git remote add origin git@forge.invalid:me/app", "GH_ENTERPRISE_TOKEN=x", origin, "advice",
		},
		"a folder, and GitHub": {"git remote add origin /srv/app; " + upstream, "", origin, "advice"},
		"a default with no remote": {
			fork + "git config remote.origin.gh-resolved org/app", "", origin,
			"origin me > git@github.com:org/app.git github.com/org/app",
		},
		"pushurl": {
			"git remote add origin https://github.com/org/app; git remote set-url --push origin work:me/app",
			"", origin, "origin me > origin github.com/org/app",
		},
		"pushDefault": {
			fork + upstream + "git config remote.pushDefault origin", "",
			Choice{Remote: "upstream", Named: true}, toParent,
		},
		"a flag over pushDefault": {
			fork + upstream + "git config remote.pushDefault origin", "", Choice{"upstream", true, true},
			"upstream org > upstream github.com/org/app",
		},
		"Enterprise by GH_HOST": {
			"git remote add origin git@corp.invalid:me/app", "GH_HOST=corp.invalid", origin,
			"origin me > origin corp.invalid/me/app",
		},
		"Enterprise by login": {
			`git remote add origin git@corp.invalid:me/app
			mkdir -p ~/.config/gh; echo 'corp.invalid: {user: me}' > ~/.config/gh/hosts.yml`, "", origin,
			"origin me > origin corp.invalid/me/app",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := gittest.New(t)
			s.Write(s.Path("bin/ssh"),
				"#!/bin/sh\ntest \"$2\" = work && echo hostname github.com || echo hostname \"$2\"\n")
			s.Sh(s.Dir, "git init -q repo; cd repo; "+c.setUp)
			clone := Clone{Env: s.Env.With(strings.Fields(c.env)...), Procs: proc.NewRunner()}
			var err error
			clone.Repo, _, err = git.NewClient(clone.Procs, clone.Env).Open(t.Context(), s.Path("repo"))
			require.NoError(t, err)
			clone.Config, err = clone.Repo.Config(t.Context())
			require.NoError(t, err)

			route, err := clone.Route(t.Context(), c.choice)
			require.NoError(t, err)
			got := route.Push.Name + " " + route.head.owner + " > " + route.Base.Remote + route.Base.URL +
				" " + route.base.String()
			if route.unavailable != "" {
				got = "advice"
			}
			require.Equal(t, c.want, got)
		})
	}
}

func TestLimitsCountCharacters(t *testing.T) {
	fits := strings.Repeat("é", maxTitle)
	require.Equal(t, fits, Shorten(fits, maxTitle))
	require.Equal(t, strings.Repeat("é", maxTitle-1)+"…", Shorten(fits+"x", maxTitle))

	full := strings.Repeat("| é |\n\n\n", maxBody/8)
	require.Equal(t, full, fitBody(full))
	for _, body := range []string{full + "x", strings.Repeat("é", 2*maxBody)} {
		require.LessOrEqual(t, utf8.RuneCountInString(fitBody(body)), maxBody)
		require.Regexp(t, `(\|\n+|…\n)The rest is left out`, fitBody(body))
	}
}

func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{
		"git@host:me/app.git", "ssh://git@host:2222/me/app.git/", "https://user:token@host:8443/me/app",
		"https://host/group/subgroup/app.git", "https://[::1]/me/app", "https://host/%zz", "file://host/me/app",
		"helper::https://host/me/app", "/srv/me/app.git", "../a:b/app.git", "a@b@host:me/app", "@:", "://", "",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		repo, overSSH := parseURL(address)
		// A slash in a part would make the whole name another repository's.
		require.Equal(t, 2, strings.Count(repo.String(), "/"))
		require.NotContains(t, repo.host, "@", "the login is no part of the host")
		if strings.HasPrefix(address, "https://") {
			require.False(t, overSSH)
		}
		if !strings.Contains(address, ":") || strings.HasPrefix(address, "file://") {
			require.Zero(t, repo, "a folder is on no forge")
		}
	})
}
