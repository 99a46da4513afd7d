// Package cli is devtask's command line: it parses a call, makes the engine
// calls that it stands for, and turns the outcome into an exit code.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/charmbracelet/x/term"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/theme"
)

// Process is what the operating system gave devtask.
type Process struct {
	Args                  []string
	Env                   []string
	Stdin, Stdout, Stderr *os.File
	// Version is set by a release build.
	Version string
}

// invocation is one call of devtask.
type invocation struct {
	Process
	env   proc.Env
	procs *proc.Runner
	// out and err are the themes of stdout and stderr.
	out, err theme.Theme
	signals  proc.Signals

	dir, configFile string
	flags           map[string]string
	detach          bool
	// json is set once it is known that the caller wants JSON.
	json bool
	exit record.Exit
	// watched is set when --watch was ended, which only a signal does.
	watched bool
}

// Main runs devtask, and returns its exit code.
func Main(process Process) int {
	in := &invocation{Process: process, env: process.Env, procs: proc.NewRunner(), flags: map[string]string{}}
	in.out = in.themeFor(in.Stdout)
	in.err = in.themeFor(in.Stderr)
	extra := []os.Signal{syscall.SIGQUIT, syscall.SIGTSTP}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		extra = append(extra, syscall.SIGHUP)
	}
	ctx, signals := in.procs.HandleSignals(extra...)
	in.signals = signals

	root := in.route(ctx, process.Args[1:])
	root.SetArgs(process.Args[1:])
	root.SetIn(in.Stdin)
	root.SetOut(in.Stdout)
	root.SetErr(in.Stderr)
	err := root.ExecuteContext(ctx)
	switch signal := proc.SignalOf(ctx); {
	case err == nil:
		return int(in.exit)
	case signal != 0:
		return int(record.ExitSignal) + int(signal)
	case errors.Is(err, syscall.EPIPE):
		return int(record.ExitSignal) + int(syscall.SIGPIPE)
	default:
		return int(in.report(err))
	}
}

func (in *invocation) report(err error) record.Exit {
	problem := record.Classify(err, record.CodeInfra)
	prefix := in.err.Bad("devtask:") + " "
	// Editors and terminals link a line that starts with file:line:column.
	if mistake, ok := errors.AsType[*config.Error](err); ok && mistake.Located() {
		prefix = ""
	}
	_, _ = fmt.Fprintln(in.Stderr, prefix+text.SafeLines(problem.Message))
	if in.json || in.askedForJSON() {
		_ = printJSON(in.Stdout, struct {
			Version int             `json:"version"`
			Status  record.Status   `json:"status"`
			Error   *record.Problem `json:"error"`
		}{record.Version, record.Error, problem})
	}
	if in.exit == record.ExitNotSaved {
		return in.exit
	}
	return problem.Code.Exit()
}

// askedForJSON goes by the flag and the variable alone, for when the settings cannot be read.
func (in *invocation) askedForJSON() bool {
	return settings.IsTrue(cmp.Or(in.flags["json"], in.env.Get("DEVTASK_JSON")))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(f.Fd()) }

func (in *invocation) themeFor(f *os.File) theme.Theme {
	return theme.New(isTerminal(f) && in.env.Get("TERM") != "dumb", in.env.Get("NO_COLOR") == "")
}
