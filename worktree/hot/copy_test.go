package hot

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/worktree/checkout"
)

func TestTheKeptVersionsOfATaskAreBounded(t *testing.T) {
	c := &checkout.Checkout{Dir: t.TempDir(), State: t.TempDir(), Origin: t.TempDir(), IsMirror: true}
	copier, err := NewCopier(c, t.TempDir(), 100_000)
	require.NoError(t, err)
	tasks := strings.Repeat("t", 60_000)
	for _, save := range []string{"first", "second"} {
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(c.Dir+"/f", []byte(tasks), 0o600))
		require.NoError(t, os.WriteFile(c.Origin+"/f", []byte(save), 0o600))
		_, err = copier.Copy(t.Context(), []Save{{Path: "f"}})
	}
	require.ErrorContains(t, err, "mirror_limit")
	now, _ := os.ReadFile(c.Dir + "/f")
	require.Equal(t, tasks, string(now))
}
