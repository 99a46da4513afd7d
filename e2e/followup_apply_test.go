package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFollowUpAppliesAfterTheEarlierResult(t *testing.T) {
	w := newWorld(t, "")
	first := w.script(0, "echo 1 | tee edited dropped kept", "--name", "the first")
	second := w.script(0, "echo 2 > edited; rm dropped", after(first))
	third := w.script(0, "echo 3 > edited", after(second))
	w.start("apply", "the first", "--yes").exits(0)
	w.sh("rm kept")
	w.start("apply", string(second.ID), "--yes").exits(0)
	w.sh("test ! -e dropped")
	w.start("apply", string(third.ID), "--yes").exits(0)
	require.Equal(t, "3\n1", w.sh(`printf %s "$(cat edited kept)"`))
}
