package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// buildBySeconds copies a.txt to an ignored file if it is newer in whole seconds, and prints that file.
const buildBySeconds = `
if ! test -e built || test "$(date -r a.txt +%s)" -gt "$(date -r built +%s)"; then cp a.txt built; fi
cat built`

func onWork(w *world, script string) string {
	return w.run(0, "exec", "--from", "work", "--", "sh", "-c", script).Stages[0].Stdout
}

func TestASaveDuringARunIsSeenByAToolThatComparesWholeSeconds(t *testing.T) {
	w := newWorld(t, "")
	w.sh("echo built >> .gitignore")
	w.sh(`devtask exec --from work -- sh -c 'echo saved > "$DEVTASK_CHECKOUT/a.txt"` + buildBySeconds + `'`)
	require.Equal(t, "saved\n", onWork(w, buildBySeconds))
}

func TestAnEditStaysWholeSecondsNewerThanABuildWhenBothGetNewTimes(t *testing.T) {
	w := newWorld(t, "")
	w.sh(`echo built >> .gitignore; echo stale > built; echo edited > a.txt
		touch -t 202001010000 old.txt; touch -t 202001020000 built; touch -t 202001030000 a.txt`)
	onWork(w, "echo formatted > old.txt")
	require.Equal(t, "edited\n", onWork(w, buildBySeconds))
}
