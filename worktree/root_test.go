package worktree

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"devtask/internal/git"
)

func TestAWorktreeIsNamedLikeItsCheckout(t *testing.T) {
	for common, want := range map[string]string{
		"/a/three.js/.git": "three.js", "/a/My_app-2.1.git": "My_app-2.1", "/a/my app/.git": "my-app",
		"/a/.config/.git": "config", "/a/a..b/.git": "a-b",
	} {
		assert.Equal(t, want, NameOf(git.Repo{Common: common}))
	}
}
