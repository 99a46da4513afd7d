package ui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"devtask/internal/proc"
	"devtask/ui/board"
	"devtask/ui/places"
	"devtask/ui/screen"
)

// execFunc is a tea.ExecCommand for a function that uses the terminal directly.
type execFunc func()

func (g execFunc) Run() error {
	g()
	return nil
}

func (execFunc) SetStdin(io.Reader)  {}
func (execFunc) SetStdout(io.Writer) {}
func (execFunc) SetStderr(io.Writer) {}

// releaseTerminal leaves the full screen for as long as use takes. Update then gets what done returns.
func (a *app) releaseTerminal(use func(), done func() tea.Msg) {
	visit := execFunc(func() {
		a.notifier.restore()
		use()
	})
	a.cmds = append(a.cmds, tea.Exec(visit, func(error) tea.Msg { return done() }))
}

func (a *app) restoreTerminal(complaint string) {
	a.statusLine = complaint
	a.cmds = append(a.cmds, tea.EnableMouseCellMotion)
}

func (a *app) suspend() {
	a.releaseTerminal(a.Procs.Suspend, func() tea.Msg { return terminalRestored{} })
}

func (a *app) lend(loan *board.Loan) {
	wait := func() {
		if loan.Banner != "" {
			_, _ = io.WriteString(a.Stdout, loan.Banner+"\n")
		}
		close(loan.Lent)
		<-loan.Returned
	}
	a.releaseTerminal(wait, func() tea.Msg { return loanReturned{} })
}

func (a *app) read(wanted screen.Read) {
	a.open("PAGER", cmp.Or(a.Env.Get("PAGER"), "less"), wanted.Log, []string{wanted.Log}, nil)
}

// edit opens the editor. If there is something to do when that ends, the editor is asked to wait for the user.
func (a *app) edit(wanted screen.Edit, then func() screen.Intent) {
	editor := cmp.Or(a.Env.Get("EDITOR"), a.Env.Get("VISUAL"), "vi")
	args := places.EditorArgs(editor, wanted.Path, wanted.Line, wanted.Column)
	if then != nil {
		args = append(places.WaitArgs(editor), args...)
	}
	a.open("EDITOR", editor, wanted.Path, args, then)
}

// open runs the program that a variable names on a file.
func (a *app) open(variable, program, file string, args []string, then func() screen.Intent) {
	spec := proc.Spec{
		Argv:     slices.Concat([]string{"/bin/sh", "-c", program + ` "$@"`, "sh"}, args),
		Dir:      a.state.Engine.Root(),
		Env:      a.Env.With("LESS=" + a.Env.Get("LESS") + " -R -+F"),
		Stdin:    a.Stdin,
		Terminal: a.Stdin,
		Grace:    time.Second,
	}
	var complaint string
	run := func() {
		result := a.Procs.Run(a.ctx, spec)
		if result.Status != proc.Pass {
			complaint = fmt.Sprintf("%s did not work (exit %d). Set $%s. The file is %s",
				program, result.ExitCode, variable, file)
		}
	}
	a.releaseTerminal(run, func() tea.Msg { return terminalRestored{complaint, then} })
}

// copy goes through the terminal, so that it works over ssh too.
func (a *app) copy(wanted screen.Copy) {
	_, _ = io.WriteString(a.Stdout, ansi.SetSystemClipboard(wanted.Text))
	a.statusLine = "Sent " + wanted.What + " to the terminal's clipboard."
}
