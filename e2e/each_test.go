package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachNamesTheFirstCommitThatFails(t *testing.T) {
	w := newWorld(t, `tasks: {t: {memo: true, run: 'echo >> "$SANDBOX/ran"; test $(cat n) -lt 3'}}`)
	w.sh(stack)
	c := w.devtask(1, "t", "--each", "start..HEAD", "--json").says("4 runs: 2 passed, 2 failed",
		"The first commit that fails is "+w.sh("git rev-parse --short=7 HEAD~")+" (step 3)")
	for i, run := range c.records() {
		require.Equal(t, fmt.Sprint("step ", i+1), run.Base.Subject)
	}
	w.sh("git reset -q --soft HEAD~2; git commit -q --amend --only -m reworded")
	w.devtask(0, "t", "--each", "start..HEAD")
	require.Equal(t, 4, w.timesRun(), "rewording must run nothing again")

	w.devtask(2, "t", "--each", "HEAD..HEAD").says("holds no commits")
	w.devtask(2, "t", "--each", "no..such").says("not a range")
	w.sh(`for n in $(seq 1001); do printf 'commit refs/heads/long\ncommitter T <t@example.com> 0 +0000\ndata 0\n'; ` +
		`done | git fast-import --quiet`)
	w.devtask(2, "t", "--each", "long").says("over 1000 commits")
}

func TestTheGridOfEach(t *testing.T) {
	w := newWorld(t, `tasks: {t: 'echo "this is $(cat n)"; test $(cat n) != 2; test $(cat n) != 4 || hold', u: 'true'}`)
	w.sh(stack)
	s := w.terminal(80, 24, "t", "u", "--each", "start..HEAD", "-j", "2").
		shows("step 1", "step 4", "7 of 8 done", "1 failed")
	s.press("j" + enter).shows("this is 2").press(escape).shows("7 of 8 done")
	w.release()
	s.finishes(1).shows("The first commit that fails", "(step 2)")
}
