package cli

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/pathswap"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/logview"
	"devtask/ui/plain"
)

// printVerdicts puts the runs of one call in the scrollback.
func (in *invocation) printVerdicts(runs []record.Run, withOutput bool) {
	each := plain.IsEach(runs)
	for _, run := range runs {
		uneventful := run.Status == record.Pass && !run.HasChanges() || run.Dir == ""
		if each && uneventful {
			continue
		}
		if withOutput && !each {
			_ = printLines(in.Stdout, in.tail(run, len(runs) == 1)...)
		}
		_ = printLines(in.Stderr, plain.Verdict(in.err, run, true)...)
	}
	_ = printLines(in.Stderr, plain.Summary(in.err, runs)...)
}

// tail is the end of the output that decided a run: that of the stage which
// failed, or for a run by itself that of its last stage.
func (in *invocation) tail(run record.Run, alone bool) []string {
	s, found := run.Culprit()
	if !found && alone && len(run.Stages) > 0 {
		s = run.Stages[len(run.Stages)-1]
	}
	buffer := logview.NewBuffer(in.out.Colour)
	buffer.Columns, buffer.Typed = s.Columns, s.Input
	output := pathswap.New(s.Worktree, s.Checkout).String(s.Stdout + s.Stderr)
	if s.Input && s.Truncated {
		output = trimPartialScreen(output)
	}
	_, _ = buffer.Write([]byte(output))
	var lines []string
	first, end := buffer.Span()
	if end-first > tailLines || s.Truncated {
		first = min(end, max(first+1, end-tailLines))
		hint := fmt.Sprintf("… for the rest: devtask logs %s %s", run.ID, text.Safe(text.Quote(s.Name)))
		lines = append(lines, in.out.Dim(hint))
	}
	for number := first; number < end; number++ {
		lines = append(lines, buffer.Line(number))
	}
	return lines
}

// trimPartialScreen drops the start of output, if that begins in the middle of a full screen.
func trimPartialScreen(output string) string {
	before, after, leavesScreen := strings.Cut(output, ansi.ResetModeAltScreenSaveCursor)
	if leavesScreen && !strings.Contains(before, ansi.SetModeAltScreenSaveCursor) {
		return after
	}
	return output
}
