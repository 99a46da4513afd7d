// Package cli is devtask's command line: it parses a call, makes the engine
// calls that it stands for, and turns the outcome into an exit code.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task"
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

// leavesApplies annotates, with the reason, a command that does not start by
// recovering an apply that was killed.
const leavesApplies = "leaves applies"

// invocation is one call of devtask.
type invocation struct {
	Process
	env   proc.Env
	procs *proc.Runner
	// out and err are the themes of stdout and stderr.
	out, err theme.Theme
	signals  *signals

	dir, configFile string
	flags           map[string]string
	// json is set once it is known that the caller wants JSON.
	json bool
	exit record.Exit
	// watched is set when --watch was ended, which only a signal does.
	watched bool
}

// Main runs devtask, and returns its exit code.
func Main(process Process) int {
	in := &invocation{Process: process, env: process.Env, procs: proc.NewRunner(), flags: map[string]string{}}
	in.out, in.err = in.themeFor(in.Stdout), in.themeFor(in.Stderr)
	var ctx context.Context
	ctx, in.signals = watchSignals(in.procs)

	root := in.commands()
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
	problem := task.Classify(err)
	prefix := in.err.Bad("devtask:") + " "
	// Editors and terminals link a line that starts with file:line:column.
	if first, _, _ := strings.Cut(problem.Message, " "); problem.Code == record.CodeConfig && strings.Count(first, ":") == 3 {
		prefix = ""
	}
	_, _ = fmt.Fprintln(in.Stderr, prefix+text.SafeLines(problem.Message))
	if in.json || config.IsTrue(cmp.Or(in.flags["json"], in.env.Get("DEVTASK_JSON"))) {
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

func isTerminal(f *os.File) bool { return term.IsTerminal(f.Fd()) }

func (in *invocation) themeFor(f *os.File) theme.Theme {
	return theme.New(isTerminal(f) && in.env.Get("TERM") != "dumb", in.env.Get("NO_COLOR") == "")
}

func (in *invocation) options(lenient bool) (task.Options, error) {
	dir, err := filepath.Abs(cmp.Or(in.dir, in.env.Get("DEVTASK_DIRECTORY")))
	if err != nil {
		return task.Options{}, record.CodeUsage.Errorf("the current folder is gone (%v); change to another", err)
	}
	return task.Options{
		Dir: dir, ConfigFile: cmp.Or(in.configFile, in.env.Get("DEVTASK_CONFIG")), Flags: in.flags, Env: in.env, Procs: in.procs, Lenient: lenient,
	}, nil
}

// open opens the engine for a command. With lenient, a broken config is a warning.
func (in *invocation) open(cmd *cobra.Command, lenient bool) (*task.Engine, error) {
	options, err := in.options(lenient)
	if err != nil {
		return nil, err
	}
	e, err := in.openRecovered(cmd, options)
	if err != nil {
		return nil, err
	}
	for _, warning := range e.Project.Warnings {
		in.note("Warning: " + warning)
	}
	if _, taskErr := e.Project.Task(cmd.Name()); taskErr == nil && cmd.HasParent() {
		in.note(fmt.Sprintf("%q is a command, so it wins over your task of that name. To run the task: devtask run %s", cmd.Name(), cmd.Name()))
	}
	settings := e.Settings()
	if in.json = settings.JSON; settings.DryRun && cmd.Annotations[changes] != "" {
		return nil, record.CodeUsage.Errorf("%s has no dry run, so nothing was done; unset DEVTASK_DRY_RUN", cmd.Name())
	}
	return e, nil
}

// openRecovered opens the engine once no apply is left half done.
func (in *invocation) openRecovered(cmd *cobra.Command, options task.Options) (*task.Engine, error) {
	e, err := task.Open(cmd.Context(), options)
	recovering := e
	if errors.As(err, new(*config.Error)) {
		// The config may be among the files of that apply.
		lenient := options
		lenient.Lenient = true
		recovering, _ = task.Open(cmd.Context(), lenient)
	}
	if recovering == nil || cmd.Annotations[leavesApplies] != "" || recovering.Settings().DryRun {
		return e, err
	}
	notes := recovering.RecoverApplies(cmd.Context())
	if len(notes) == 0 {
		return e, err
	}
	for _, note := range notes {
		in.note(note)
	}
	return task.Open(cmd.Context(), options)
}

func (in *invocation) note(message string) {
	_, _ = fmt.Fprintln(in.Stderr, in.err.Dim("devtask:"), text.SafeLines(message))
}

func printLines(w io.Writer, lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

func printJSON[T any](w io.Writer, values ...T) error {
	for _, value := range values {
		if err := json.NewEncoder(w).Encode(value); err != nil {
			return err
		}
	}
	return nil
}

// answer prints a command's report in the form that was asked for.
func answer[T any](in *invocation, value T, lines []string) error {
	if in.json {
		return printJSON(in.Stdout, value)
	}
	return printLines(in.Stdout, lines...)
}
