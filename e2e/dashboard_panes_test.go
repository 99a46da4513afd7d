package e2e

import (
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/record"
)

const menu = `
jobs: 2
tasks:
	format: {desc: Tidy the code,
		stages: [{name: edit, run: 'echo tidy >> a.txt; echo "args: $*" | tee args'}, {name: check, run: hold}]}
	build: echo built
	broken: [{name: edit, run: 'echo x | tee x y'},
		{name: crash, run: 'test -e "$SANDBOX/go-on" || { echo the cause; exit 2; }'},
		{name: last, run: 'true'}]
verify: {fallback: {compile: echo compiled, test: none, startup: none}}`

func TestADirectRunLeavesItsVerdictInTheScrollback(t *testing.T) {
	w := newWorld(t, menu)
	s := w.terminal(80, 24, "broken").finishes(1).
		shows("the cause", "broken failed at crash (exit 2)", "Saved 2 files on wip/broken-")
	require.NotContains(t, s.stdout.String(), "\x1b]11;?", "asking for the background stalls on some terminals")
}

func TestTheInterfaceSavesOnEveryWayOut(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*terminal){
		"Ctrl-C":           func(s *terminal) { s.press(ctrlC).finishes(130) },
		"Ctrl-C ten times": func(s *terminal) { s.press(strings.Repeat(ctrlC, 10)).finishes(130) },
		"quit":             func(s *terminal) { s.press("q").shows("stop and quit?").press("y").finishes(130) },
		"cancel":           func(s *terminal) { s.press("c").finishes(130) },
		"SIGTERM":          func(s *terminal) { s.signal(syscall.SIGTERM); s.finishes(143) },
		"closed terminal": func(s *terminal) {
			require.NoError(s.w.t, s.master.Close())
			s.call.finishes(129)
		},
		"panic": func(s *terminal) { s.press("j").finishes(3).shows("the interface panicked") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, menu)
			if name == "panic" {
				w.program = crashable
				w.setenv("CRASH_PANIC=ui")
			}
			leave(w.terminal(80, 40, "format").shows("HOLDING"))
			run := w.run(0, "show")
			require.Equal(t, record.Interrupted, run.Status)
			require.Equal(t, "M a.txt, A args", w.changes(run))
		})
	}
}

func TestCtrlZAndFg(t *testing.T) {
	linuxOnly(t)
	t.Parallel()
	for name, call := range map[string]string{
		"full screen": "devtask t", "plain": "devtask t --plain", "interactive": "devtask i --plain",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `tasks: {t: &t 'touch x; echo $$ > "$SANDBOX/pid"; hold', `+
				`i: {interactive: true, run: *t}}`)
			w.program = "bash"
			s := w.terminal(100, 30, "--norc", "-i").press(call + enter).shows("HOLDING").press(ctrlZ).shows("Stopped")
			s.press(`until grep -q ') T' /proc/$(cat ../pid)/stat; do :; done; echo "stage is" stopped` + enter).
				shows("stage is stopped")
			s.press(`fg; echo "ended with $?"` + enter)
			w.release()
			s.shows("ended with 0").press("exit" + enter).finishes(0)
			require.Len(t, w.branches(), 1)
		})
	}
}

func TestPanesTileAndOneTaskCanBeCancelledAndRunAgain(t *testing.T) {
	w := newWorld(t, "jobs: 2\ntasks: {a: hold first, b: echo second; sleep 999}")
	s := w.terminal(80, 24).shows("2 of 2").press("  ").shows("2 marked").press(enter).shows("HOLDING first", "second")
	s.resize(200, 50).until("two panes side by side", func(screen string) bool {
		return slices.ContainsFunc(strings.Split(screen, "\n"), func(line string) bool {
			return strings.Contains(line, "HOLDING first") && strings.Contains(line, "second")
		})
	})
	s.press("z").hides("[1] Tasks").press("z").shows("[1] Tasks")
	for !strings.Contains(s.emulator.String(), "devtask › b ") {
		before := strings.SplitN(s.emulator.String(), "\n", 2)[0]
		s.press("\t").hides(before)
	}
	s.press("c").shows("b was interrupted").press("r").hides("b was interrupted").shows("second", "HOLDING first")
	s.resize(40, 12).hides("Tasks").resize(10, 3).shows("devtask n").resize(80, 24).shows("Tasks", "second")
	s.press(ctrlC).shows("was interrupted").hides("running").hides("Stopping")
	s.press(ctrlC).finishes(130)
	require.Len(t, w.devtask(0, "runs", "--json").records(), 3)
}

func TestScrollSearchWrapAndThePager(t *testing.T) {
	w := newWorld(t, `tasks: {t: 'seq -f "line %g." 500; printf "%090dEND\n" 0; hold'}`)
	w.Write(w.Path("bin/pager"), "#!/bin/sh\necho \"$1 has $(head -1 \"$2\")\"; read -r _\n")
	w.setenv("PAGER=pager o", "EDITOR=pager e")
	s := w.terminal(80, 24, "t").shows("HOLDING", "0END", "following")
	s.press("w").hides("0END").press("lll").shows("0END").press("hhh").shows("line 500.")
	s.press(wheelUp).hides("HOLDING").press(pageUp).hides("line 490.").press("g").shows("line 1.")
	s.press("/LINE" + enter).shows("No match").press("/e 25" + enter).shows("line 25.").
		press("n").shows("line 250.").press("N").shows("line 25.")
	s.press("f").shows("HOLDING", "following")
	for _, key := range []string{"o", "e"} {
		s.press(key).shows(key+" has line 1.").press(enter).shows("HOLDING", "zoom")
	}
	s.press("?").shows("Keys", "zoom this pane").press("the start").hides("zoom this pane")
	s.press(enter).hides("Keys").shows("line 1.")
	w.release()
	s.finishes(0)
}

func TestOutputStaysText(t *testing.T) {
	const hostile = `\033]0;title\a\033]52;c;Y2xpcA==\a\033[2J\033[9;9H\033c\033[?1049l\033Pq\033\\\302\2332J\033[6n`
	w := newWorld(t, `notify: false
tasks:
	t: |
		test -t 1; printf '\033[31mred\033[m\n10%%\r99%%\n`+hostile+`after\n\033]0;never closed\n'
		printf '`+hostile+`' | tee "$(printf 'file\033]0;title\a')" >/dev/null; hold`)
	for _, colour := range []bool{true, false} {
		if !colour {
			w.setenv("NO_COLOR=1")
		}
		s := w.terminal(80, 24).shows("1 of 1").press(enter).
			shows("red", "99%", "after", "HOLDING", "devtask ›").hides("10%")
		w.release()
		s.shows(`file\x1b]0;title\a`, `+\x1b]0;title`).press("q").finishes(0)
		raw := s.stdout.String()
		require.Equal(t, colour, strings.Contains(raw, "\x1b[0;31mred"))
		require.Equal(t, colour, regexp.MustCompile(`\x1b\[[0-9;]*3[0-7]m`).MatchString(raw))
		for _, sequence := range []string{"\x1b]", "\x1b[9;9H", "\x1bc", "\x1bP", "\u009b", "\x1b[6n", "\a"} {
			require.NotContains(t, raw, sequence)
		}
	}
}
