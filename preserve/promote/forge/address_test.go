package forge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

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
