package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// liveRuns has the rows for panes and viewers.
func liveRuns() []row {
	const fill = `echo "tasks: {echo: {interactive: true, run: 'echo ready; cat >/dev/null'},
		lines: 'yes 012345678901234567890123456789012345678901234567890123456789012345678 
		| head -c 1000000000 || true'}" \
		| tr -d '\t\n' > devtask.yaml`
	detach := func(l *lab, task string) (dir, id string) {
		dir = l.repo("live", fill)
		out, err := l.command(dir, "devtask", "--detach", task).Output()
		check(err)
		return dir, strings.TrimSpace(string(out))
	}
	return []row{
		{"a key's echo in an attached pane", func(l *lab) string {
			dir, id := detach(l, "echo")
			var took []time.Duration
			onScreen(l.command(dir, "devtask", "attach", id), func(s *screen) {
				s.answer("", "Your keys go to")
				for _, key := range "αβγδεζηθικλμνξοπρστυφ" {
					time.Sleep(50 * time.Millisecond)
					took = append(took, s.answer(string(key), string(key)))
				}
				s.answer("\r\x04", "\x1b[?1049l")
			})
			slices.Sort(took)
			median, slowest := sample{took: took[len(took)/2]}, sample{took: slices.Max(took)}
			return fmt.Sprintf("%s, at worst %s | | |", median.time(), slowest.time())
		}},
		{"1 GB of output, detached and attached", func(l *lab) string {
			attached := func() sample {
				dir, id := detach(l, "lines")
				return onScreen(l.command(dir, "devtask", "attach", id), func(*screen) {})
			}
			alone := func() sample {
				dir, id := detach(l, "lines")
				return l.timed(dir, "devtask", "attach", id, "--json")()
			}
			return versus(medians(l.slow(), attached, alone), "nobody reading its log")
		}},
	}
}
