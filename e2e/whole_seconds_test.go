package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASaveDuringARunIsSeenByAToolThatComparesWholeSeconds(t *testing.T) {
	w := newWorld(t, "")
	w.write("build.sh", `test -z "$1" || echo "$1" > "$DEVTASK_CHECKOUT/a.txt"
if ! test -e built || test "$(date -r a.txt +%s)" -gt "$(date -r built +%s)"; then cp a.txt built; fi
cat built
`)
	w.sh("echo built >> .gitignore")
	w.sh("devtask exec --from work -- sh build.sh saved")
	require.Equal(t, "saved\n", w.run(0, "exec", "--from", "work", "--", "sh", "build.sh").Stages[0].Stdout)
}
