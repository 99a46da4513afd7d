package git

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOwnSettingsAreThoseOfOneRepository(t *testing.T) {
	global := func(origin, key, value string) Setting {
		return Setting{Scope: "global", Origin: origin, Key: key, Value: value}
	}
	settings := []Setting{
		global("main", "user.name", "all"),
		global("main", "includeif.gitdir:~/work/.path", "work"),
		global("work", "user.name", "work"), global("work", "user.email", "work"),
		global("main", "user.email", "later"), global("main", "core.pager", "all"),
		{Scope: "local", Origin: "own", Key: "include.path", Value: "more"},
		{Scope: "local", Origin: "more", Key: `remote.a "b".url`, Value: "x # y"},
		{Scope: "command", Key: "core.editor", Value: "once"},
	}
	const want = "[user]\n\tname = work\n\temail = work\n\temail = later\n" +
		"[remote \"a \\\"b\\\"\"]\n\turl = \"x # y\"\n"
	require.Equal(t, want, ConfigText(OwnSettings(settings)))
}
