package live

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIsNamedLikeServer(t *testing.T) {
	for _, name := range []string{"dev", "start", "docs:serve", "test:watch", "build-watch", "dev_server", "Serve"} {
		require.True(t, isNamedLikeServer(name), name)
	}
	for _, name := range []string{"build", "build:dev", "dev-setup", "test:server", "restart", "device", "observe"} {
		require.False(t, isNamedLikeServer(name), name)
	}
}
