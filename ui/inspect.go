package ui

import (
	"io"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/task/record"
	"devtask/ui/screen"
)

// inspectLive gives the terminal to a shell in the worktree of a live run.
func (a *app) inspectLive(run record.Run) screen.Intent {
	shell, err := a.state.Engine.InspectLive(run, nil)
	if err != nil {
		return screen.Status(err.Error())
	}
	shell.Spec.Stdin, shell.Spec.Terminal = a.Stdin, a.Stdin
	say := func(message string) { _, _ = io.WriteString(a.Stdout, "\r\n"+message+"\r\n") }
	var complaint string
	a.releaseTerminal(func() {
		say(shell.Notice)
		if result, _ := shell.Run(a.ctx, say); result.Err != nil {
			complaint = result.Err.Error()
		}
	}, func() tea.Msg { return terminalRestored{complaint: complaint} })
	return nil
}
