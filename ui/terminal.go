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

// guest is a tea.ExecCommand that finds the terminal by itself.
type guest func()

func (g guest) Run() error {
	g()
	return nil
}

func (guest) SetStdin(io.Reader)  {}
func (guest) SetStdout(io.Writer) {}
func (guest) SetStderr(io.Writer) {}

// handOver leaves the full screen for as long as use takes. Update then gets what done returns.
func (a *app) handOver(use func(), done func() tea.Msg) {
	visit := guest(func() {
		a.notifier.restore()
		use()
	})
	a.cmds = append(a.cmds, tea.Exec(visit, func(error) tea.Msg { return done() }))
}

func (a *app) takeBack(complaint string) {
	a.flash = complaint
	a.cmds = append(a.cmds, tea.EnableMouseCellMotion)
}

func (a *app) suspend() { a.handOver(a.Procs.Suspend, func() tea.Msg { return handedBack{} }) }

func (a *app) lend(loan *board.Loan) {
	wait := func() {
		if loan.Banner != "" {
			_, _ = io.WriteString(a.Stdout, loan.Banner+"\n")
		}
		close(loan.Lent)
		<-loan.Returned
	}
	a.handOver(wait, func() tea.Msg { return loanReturned{} })
}

func (a *app) read(wanted screen.Read) {
	a.open("PAGER", cmp.Or(a.Env.Get("PAGER"), "less"), wanted.Log, []string{wanted.Log})
}

func (a *app) edit(wanted screen.Edit) {
	editor := cmp.Or(a.Env.Get("EDITOR"), a.Env.Get("VISUAL"), "vi")
	a.open("EDITOR", editor, wanted.Path, places.EditorArgs(editor, wanted.Path, wanted.Line, wanted.Column))
}

// open runs the program that a variable names on a file.
func (a *app) open(variable, program, file string, args []string) {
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
	a.handOver(run, func() tea.Msg { return handedBack{complaint} })
}

// copy goes through the terminal, so that it works over ssh too.
func (a *app) copy(wanted screen.Copy) {
	_, _ = io.WriteString(a.Stdout, ansi.SetSystemClipboard(wanted.Text))
	a.flash = "Sent " + wanted.What + " to the terminal's clipboard."
}
