package stage

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestNoCutSplitsACharacter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	l := createLog(path)
	stdout, stderr := newRecorder(l), newRecorder(l)
	_, _ = stdout.Write([]byte("€")[:1])
	_, _ = stderr.Write([]byte("€"))
	_, _ = stdout.Write([]byte("€")[1:])
	_, _ = stdout.Write([]byte(strings.Repeat("€", (headSize+tailSize)/3+10)))
	require.Equal(t, strings.Repeat("€", tailKept/3), stdout.tail.String())

	var late bytes.Buffer
	follower := Follow(path)
	defer follower.Close()
	require.NoError(t, follower.CopyTo(&late, 7))
	require.True(t, strings.HasSuffix(late.String(), "]\n€€"), late.String())

	require.NoError(t, l.close())
	sealed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, utf8.Valid(sealed))
	require.True(t, bytes.Contains(sealed, []byte("left out here]\n€")))
}

func TestPortsThatWereNotReservedAreNotHandedOut(t *testing.T) {
	// With room for one socket, each block's guard is bound and its ports are not.
	next, err := syscall.Dup(0)
	require.NoError(t, err)
	require.NoError(t, syscall.Close(next))
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: uint64(next + 1), Max: limit.Max}))
	ports, release, err := ReservePorts()
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	release()
	require.Error(t, err)
	require.Zero(t, ports)
}
