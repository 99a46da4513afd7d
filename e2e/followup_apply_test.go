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

func TestAFollowUpAppliesOverALaterEditOfTheEarlierResult(t *testing.T) {
	w := newWorld(t, "")
	first := w.script(0, "seq 20 | tee one > two")
	second := w.script(0, "echo 21 | tee -a one >> two", after(first))
	w.start("apply", string(first.ID), "--yes").exits(0)
	w.sh("sed -i.bak 1s/1/mine/ one two")
	w.start("apply", string(second.ID), "--yes", "--only", "one").exits(0)
	w.start("apply", "--undo").exits(0)
	w.start("apply", string(second.ID), "--yes").exits(0)
	require.Equal(t, "mine\n21\nmine\n21", w.sh("grep -hE 'mine|21' one two"))
}
