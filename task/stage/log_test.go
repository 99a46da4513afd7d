package stage

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"devtask/internal/text"
)

func TestALogAndItsFollowersAtEveryBoundary(t *testing.T) {
	output := make([]byte, headSize+2*tailSize+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(output)
	sizes := []int{0, 10, headSize, headSize + 1, headSize + tailSize, headSize + tailSize + 1, len(output)}
	for _, size := range sizes {
		path := filepath.Join(t.TempDir(), "log")
		written := output[:size]
		l := createLog(path)
		live := Follow(path)
		var followed, late bytes.Buffer
		for at := 0; at < size; at += 200_003 {
			_, _ = l.Write(written[at:min(size, at+200_003)])
			require.NoError(t, live.CopyTo(&followed, 0))
		}
		require.NoError(t, l.Close())
		require.NoError(t, live.CopyTo(&followed, 0))
		live.Close()
		require.True(t, bytes.Equal(written, followed.Bytes()), "a follower that keeps up misses nothing, at %d", size)

		want := written
		if gap := size - headSize - tailSize; gap > 0 {
			head, _ := text.CutUnfinished(written[:headSize])
			tail := written[size-tailSize:]
			tail = tail[text.Remnant(tail):]
			want = bytes.Join([][]byte{head, []byte(gapLine(int64(size - len(head) - len(tail)))), tail}, nil)
		}
		sealed, err := os.ReadFile(path)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, sealed), "at %d", size)
		require.NoFileExists(t, path+ringSuffix)

		after := Follow(path)
		require.NoError(t, after.CopyTo(&late, 5))
		after.Close()
		end := written[max(0, size-5):]
		require.True(t, bytes.HasSuffix(late.Bytes(), end[text.Remnant(end):]), "at %d", size)
		require.Less(t, late.Len(), 100, "a backlog bounds what is read, at %d", size)
	}
}

func TestALogGoesOnWhenItsRingIsTruncated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	l := createLog(path)
	_, _ = l.Write(make([]byte, headSize+tailSize+1))
	require.NotNil(t, l.mapped)
	require.NoError(t, os.Truncate(path+ringSuffix, 0))
	_, _ = l.Write(bytes.Repeat([]byte("x"), tailSize))
	require.NoError(t, l.Close())
	sealed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, tailSize, bytes.Count(sealed, []byte("x")))
}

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

	require.NoError(t, l.Close())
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
