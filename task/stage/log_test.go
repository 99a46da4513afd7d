package stage

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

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
		require.NoError(t, l.close())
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
