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
	"devtask/ui/internal/board"
	"devtask/ui/internal/places"
	"devtask/ui/internal/screen"
)

// guest uses the terminal, and returns a complaint or nothing.
type guest func() string

// visit is a guest as a tea.ExecCommand.
type visit struct {
	guest     guest
	complaint string
}

func (v *visit) Run() error {
	v.complaint = v.guest()
	return nil
}

func (*visit) SetStdin(io.Reader)  {}
func (*visit) SetStdout(io.Writer) {}
func (*visit) SetStderr(io.Writer) {}

// handOver leaves the full screen for as long as a guest takes.
func (a *app) handOver(isLoan bool, g guest) {
	v := &visit{guest: func() string {
		a.notifier.restore()
		return g()
	}}
	a.cmds = append(a.cmds, tea.Exec(v, func(error) tea.Msg { return handedBack{v.complaint, isLoan} }))
}

func (a *app) takeBack(msg handedBack) {
	a.flash = msg.complaint
	a.cmds = append(a.cmds, tea.EnableMouseCellMotion)
	if msg.wasLoan {
		a.cmds = append(a.cmds, a.listen)
	}
}

func suspending(procs *proc.Runner) guest {
	return func() string {
		procs.Suspend()
		return ""
	}
}

func (a *app) lend(loan *board.Loan) {
	a.handOver(true, func() string {
		if loan.Banner != "" {
			_, _ = io.WriteString(a.Stdout, loan.Banner+"\n")
		}
		close(loan.Lent)
		<-loan.Returned
		return ""
	})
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
	a.handOver(false, func() string {
		if result := a.Procs.Run(a.ctx, spec); result.Status != proc.Pass {
			return fmt.Sprintf(
				"%s did not work (exit %d). Set $%s. The file is %s",
				program,
				result.ExitCode,
				variable,
				file,
			)
		}
		return ""
	})
}

// copy goes through the terminal, so that it works over ssh too.
func (a *app) copy(wanted screen.Copy) {
	_, _ = io.WriteString(a.Stdout, ansi.SetSystemClipboard(wanted.Text))
	a.flash = "Sent " + wanted.What + " to the terminal's clipboard."
}
