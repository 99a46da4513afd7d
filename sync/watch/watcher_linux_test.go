package watch

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAWatcherEndsByItself(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(w *watcher){
		"when it is idle":           func(w *watcher) { w.idleTimeout = time.Millisecond },
		"when its checkout is gone": func(w *watcher) { require.NoError(t, os.Remove(w.checkout)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := &watcher{checkout: t.TempDir(), socket: filepath.Join(t.TempDir(), "socket"), idleTimeout: time.Hour}
			end(w)
			ours, theirs := net.Pipe()
			t.Cleanup(func() { _ = ours.Close() })
			require.NoError(t, w.run(theirs))
			require.NoFileExists(t, w.socket)
		})
	}
}
