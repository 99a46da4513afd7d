package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const whichTerminals = `tasks:
	t: 'for fd in 0 1 2; do test -t $fd && kind=tty || kind=pipe; seen="$seen $kind"; done
		; echo "out$seen"; echo err >&2'`

func TestPlainOutputGivesATerminalWhereThereIsOne(t *testing.T) {
	w := newWorld(t, whichTerminals)
	w.terminal(80, 24, "t", "--plain").finishes(0).shows("out pipe tty tty", "err")
	w.terminal(80, 24, "t", "--json").finishes(0).shows("out pipe pipe pipe")

	w.program = "sh"
	w.terminal(80, 24, "-c", `devtask t > "$SANDBOX/out"`).finishes(0).shows("err")
	require.Equal(t, "out pipe pipe tty\n", w.read(w.Path("out")))
	w.terminal(80, 24, "-c", `devtask t --plain 2> "$SANDBOX/err"`).finishes(0).shows("out pipe tty pipe")
	require.Contains(t, w.read(w.Path("err")), "\nerr\n")
	w.terminal(80, 24, "-c", "NO_COLOR=1 devtask t --plain").finishes(0).shows("out pipe pipe pipe")
	w.terminal(80, 24, "-c", "TERM=dumb devtask t").finishes(0).shows("out pipe pipe pipe")
}

func TestAPlainStageFollowsTheTerminalAndLeavesItAsItWas(t *testing.T) {
	w := newWorld(t, `tasks:
	t: |
		trap 'stty size <&2; printf "\033[?25l\033[31mred"' WINCH
		stty size <&2
		hold & wait || wait`)
	s := w.terminal(80, 24, "t", "--plain").shows("24 80", "HOLDING").resize(100, 30).shows("30 100", "red")
	s.press(ctrlC).finishes(130).shows("interrupted")
	require.Contains(t, s.stdout.String(), "\x1b[?25h\x1b[m")
}

func TestStagesSideBySideKeepTheirOwnColours(t *testing.T) {
	w := newWorld(t, `
jobs: 2
tasks:
	t:
		- {name: a, run: 'test -t 1; printf "\033[31mone\n"; hold; printf "5%%\r\033[Ktwo"'}
		- {name: b, needs: [], run: 'echo plain'}`)
	s := w.terminal(80, 24, "t", "--plain").shows("[t:a] HOLDING", "[t:b] plain")
	w.release()
	raw := s.finishes(0).shows("[t:a] two", "passed").stdout.String()
	require.Contains(t, raw, " \x1b[0;31mone\x1b[m\r\n")
	require.Contains(t, raw, " \x1b[0;31mtwo\x1b[m\r\n")
	require.NotRegexp(t, `\D5%`, raw)
}

func TestNoPagerWaitsInPlainOutput(t *testing.T) {
	needs(t, "less", "more")
	w := newWorld(t, `tasks: {t: 'seq 1000 1200 | less; seq 2000 2200 | more; seq 99 | LESS= less; git log'}`)
	w.sh("git config core.pager hold")
	s := w.terminal(80, 24, "t", "--plain").finishes(0).shows("first", "passed")
	s.says("1100", "1200", "2100", "2200")
}
