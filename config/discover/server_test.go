package discover

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIsNamedLikeServer(t *testing.T) {
	for _, name := range []string{"dev", "start", "docs:serve", "test:watch", "build-watch", "dev_server", "Serve"} {
		require.True(t, isNamedLikeServer(name), name)
	}
	for _, name := range []string{
		"build", "build:dev", "dev-setup", "test:server", "restart", "device", "observe", "migrate:dev", "server", "",
	} {
		require.False(t, isNamedLikeServer(name), name)
	}
}

func TestLifetimeOfAScript(t *testing.T) {
	for want, scripts := range map[Lifetime][]string{
		Watches: {
			"vite", "vite --port 1", "vite build --watch", "A=1 npx next dev", "tsc && nodemon a.js", "jest --watch",
			"@python manage.py runserver", "vitest watch", "tsc -w", "uv run uvicorn a:b --reload",
		},
		WatchesOnTerminal: {"vitest", "tsc && vitest --coverage"},
		Ends: {
			"", "vite build", "vitest run", "vitest --run", "vitest --watch=false", "next build", "echo use --watch",
			"rm -rf node_modules/vite", "prettier -w .",
		},
	} {
		for _, script := range scripts {
			require.Equal(t, want, Task{Name: "t", Script: script}.Lifetime(nil), script)
		}
	}
	require.Equal(t, Ends, Task{Name: "test", Script: "vitest"}.Lifetime([]string{"--run"}))
	require.Equal(t, Watches, Task{Name: "test", Script: "jest"}.Lifetime([]string{"--watch"}))
}
