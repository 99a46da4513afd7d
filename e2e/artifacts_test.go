package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestArtifacts(t *testing.T) {
	w := newWorld(t, "")
	run := w.script(1, `mkdir -p build/deep; echo 1 > build/deep/report; echo 2 > "$DEVTASK_ARTIFACTS/direct"
		mkfifo build/pipe
		ln -s "$DEVTASK_CHECKOUT/ignored.log" build/out; ln -s "$DEVTASK_CHECKOUT" up.log; ln -s deep/report build/in
		ln -s "$DEVTASK_CHECKOUT" "$DEVTASK_ARTIFACTS/build"; touch x; false`,
		"--artifact", "build", "--artifact", "up.log/*", "--artifact", "absent")
	require.Equal(t, []string{"build/deep/report", "build/in", "direct"}, run.Artifacts)
	require.Equal(t, "1\n", w.read(filepath.Join(run.Dir, "artifacts/build/in")))
	require.Contains(t, messages(run), "The artifact build/out was left out")
	require.NotContains(t, messages(run), "absent", "a run that failed owes no artifact")
	require.Equal(t, "A x", w.changes(run))

	require.Contains(t, messages(w.script(0, "true", "--artifact", "absent")), "no artifact that matches absent")
	run = w.script(0, `touch x out.log; rmdir "$DEVTASK_ARTIFACTS"; touch "$DEVTASK_ARTIFACTS"`,
		"--artifact", "out.log")
	require.Contains(t, messages(run), "could not be kept")
	require.Equal(t, "A x", w.changes(run))
	w.devtask(0, "exec", "sh", "-c", "mkdir build; touch build/app").
		says("Made build/app.", "--outputs")
}
