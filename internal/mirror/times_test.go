package mirror

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/scan"
)

func TestPushForward(t *testing.T) {
	const ms = widestStep
	for name, c := range map[string]struct{ times, want []int64 }{
		"later times stay":        {[]int64{101 * ms, 200 * ms}, []int64{101 * ms, 200 * ms}},
		"earlier ones keep apart": {[]int64{ms, 50 * ms, 200 * ms}, []int64{100 * ms, 101 * ms, 200 * ms}},
		"close ones stay close":   {[]int64{1, 2}, []int64{100 * ms, 100*ms + 1}},
		"one in the way moves":    {[]int64{ms, 9 * ms, 100 * ms}, []int64{100 * ms, 101 * ms, 102 * ms}},
	} {
		require.Equal(t, c.want, pushForward(c.times, 100*ms, 300*ms), name)
	}
}

func TestManyTimesFitInAShortWait(t *testing.T) {
	times := make([]int64, 100_000)
	for i := range times {
		times[i] = int64(i) * second
	}
	now := int64(1e6) * second
	pushed := pushForward(times, now, now)
	require.IsIncreasing(t, pushed)
	require.LessOrEqual(t, pushed[len(pushed)-1], now+longestWait)
}

func TestPushBackKeepsTheOrderInWholeSeconds(t *testing.T) {
	require.Equal(t, []int64{second, 8 * second, 9 * second}, pushBack([]int64{second + 5, 9*second + 1, 9*second + 2}))
}

func TestEntries(t *testing.T) {
	root := t.TempDir()
	for dir, rules := range map[string]string{".venv": "# made\n*\n", "src": "*\n", "lib": ".gitignore\n*.o\n"} {
		require.NoError(t, os.Mkdir(filepath.Join(root, dir), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(root, dir, ".gitignore"), []byte(rules), 0o666))
	}
	ignored := []string{
		".venv/.gitignore", ".venv/lib", "src/.gitignore", "src/a.o", "out", "out/inner", "lib/.gitignore",
	}
	require.Equal(t, []string{".venv", "lib/.gitignore", "out", "src/.gitignore", "src/a.o"},
		Entries(root, ignored, scan.Set{"src": true}))
}
