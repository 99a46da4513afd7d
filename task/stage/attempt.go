package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"devtask/config"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/record"
)

// attempt is one stage from its start to its end.
type attempt struct {
	host           *Host
	stage          config.Stage
	state          record.Stage
	spec           proc.Spec
	log            *log
	stdout, stderr *recorder
	readsStdin     bool
	// takesKeys is set if the stage gets a pane. announce reports a change while it runs.
	takesKeys bool
	raw       io.Writer
	announce  func(record.Stage)
}

func (h *Host) newAttempt(s config.Stage, adapt func(config.Stage, Start) Start) *attempt {
	start := Start{
		Dir: filepath.Join(h.Dir, s.Dir),
		Env: h.Env.With(slices.Concat(s.Env, h.Given, []string{"DEVTASK_STAGE=" + s.Name})...),
	}
	if adapt != nil {
		start = adapt(s, start)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.logs++
	a := &attempt{host: h, stage: s, state: Describe(s, h.Limits, h.Args), readsStdin: start.Stdin}
	a.takesKeys = h.Panes != nil && (s.Interactive || start.Keys) && s.Ready == nil
	if start.Replacement != nil {
		a.stage = *start.Replacement
		a.state.Command = a.stage.Command()
	}
	if start.Dir != filepath.Join(h.Dir, s.Dir) {
		a.state.Cwd, _ = filepath.Rel(h.Dir, start.Dir)
	}
	if start.SnapshotOf != "" {
		a.state.Worktree, a.state.Checkout = h.Root, start.SnapshotOf
	}
	a.state.Status, a.state.StartedAt = record.Running, time.Now().UTC()
	a.state.Log = filepath.Join(h.LogDir, fmt.Sprintf("%02d-%s.log", h.logs, text.Slug(s.Name)))
	a.log = createLog(a.state.Log)
	a.stdout, a.stderr = newRecorder(a.log), newRecorder(a.log)
	a.spec = proc.Spec{
		Argv: Argv(a.stage, h.Args, start.Env), Dir: start.Dir, Env: start.Env.With("PWD=" + start.Dir),
		Timeout: timeoutOf(s, h.Limits), Grace: h.Limits.Grace, Hurry: h.Hurry, Group: h.Group,
	}
	return a
}

// connect sends the output to the log, the tails, the console and any further writers.
func (a *attempt) connect(also ...io.Writer) {
	streams := a.host.Streams(a.host.Run, a.stage.Name)
	join := func(writers ...io.Writer) io.Writer {
		isAbsent := func(w io.Writer) bool { return w == nil }
		return io.MultiWriter(slices.DeleteFunc(slices.Concat(also, writers), isAbsent)...)
	}
	a.spec.Stdout, a.spec.Stderr = join(a.stdout, streams.Stdout), join(a.stderr, streams.Stderr)
	a.raw = streams.Raw
	if a.readsStdin && streams.Stdin != nil {
		// The file itself is handed over, so what the stage does not read stays unread.
		a.spec.Stdin = streams.Stdin
	}
	if streams.Columns > 0 {
		a.spec.PTY = &proc.Size{Columns: streams.Columns, Rows: streams.Rows}
		if !a.stage.Interactive {
			a.spec.Env = a.spec.Env.WithoutPagers()
		}
		a.state.Columns, a.state.Input = streams.Columns, a.takesKeys
		a.announce(a.state)
	}
	// An interactive stage may read keys from where it writes, and nobody types there.
	if !a.stage.Interactive {
		a.showOn(streams)
	}
}

// start starts the process. Its output is recorded until the host is closed,
// since a child in the background may go on printing.
func (a *attempt) start(ctx context.Context) (*proc.Process, error) {
	h := a.host
	process, err := a.launch(ctx)
	closeLog := func() {
		a.flush()
		if logErr := a.log.Close(); logErr != nil {
			h.Warn(fmt.Sprintf("The log of %s is incomplete: %v.", a.stage.Name, logErr))
		}
	}
	if err != nil {
		closeLog()
		a.couldNotStart(ctx, err)
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closers = append(h.closers, func() {
		process.Close()
		closeLog()
	})
	return process, nil
}

func (a *attempt) couldNotStart(ctx context.Context, err error) {
	if ctx.Err() != nil {
		a.state.Status = record.Interrupted
		return
	}
	a.state.Status = record.Error
	a.state.Category = record.CategorySetup
	a.state.Reason = err.Error()
	if problem, ok := errors.AsType[*record.Problem](err); ok {
		a.state.Code = problem.Code
	}
}

func (a *attempt) launch(ctx context.Context) (*proc.Process, error) {
	resolved, err := filepath.EvalSymlinks(a.spec.Dir)
	rel, _ := filepath.Rel(a.host.Root, a.spec.Dir)
	if err != nil || !disk.IsDir(resolved) {
		return nil, fmt.Errorf(
			"its folder %s does not exist in the code that it runs on; check dir, or try --from work", rel)
	}
	if a.host.Root != "" && !disk.Within(a.host.Root, resolved) {
		return nil, fmt.Errorf("its folder %s leads out of the worktree; set dir to one inside", rel)
	}
	for _, program := range []string{a.stage.Tool, a.spec.Argv[0]} {
		if _, err := a.spec.Env.Find(program, a.spec.Dir); program != "" && err != nil {
			return nil, record.CodeToolMissing.Errorf("%s %s", program, NotInstalled)
		}
	}
	a.spec.Argv = slices.Concat(a.host.Jail, a.spec.Argv)
	return a.host.Procs.Start(ctx, a.spec)
}

// NotInstalled ends the reason of a stage whose program is missing.
const NotInstalled = "was not found; install it, or add it to PATH"

func (a *attempt) run(ctx context.Context) record.Stage {
	if a.takesKeys {
		return a.runInPane(ctx)
	}
	if a.stage.Interactive {
		terminal, giveBack := a.host.Borrow()
		defer giveBack()
		if !terminal.Screen {
			a.connect()
		}
		a.spec.PTY = nil
		if terminal.Stdin != nil {
			a.spec.Stdin = terminal.Stdin
		}
		if terminal.Keyboard {
			a.spec.Terminal = terminal.Stdin
		}
	} else {
		a.connect()
	}
	process, err := a.start(ctx)
	if err != nil {
		return a.state
	}
	result := process.Wait()
	if a.spec.Terminal != nil && result.ExitCode == 128+int(syscall.SIGINT) {
		result.Status = proc.Interrupted
		a.host.Interrupt()
	}
	a.ended(result)
	return a.state
}

// runInPane gives the stage a terminal of its own as its stdin and stdout.
func (a *attempt) runInPane(ctx context.Context) record.Stage {
	h, name := a.host, a.stage.Name
	a.connect()
	size := *cmp.Or(a.spec.PTY, &proc.Size{Columns: 80, Rows: 24})
	pane := newPane(size, a.stage.Interactive, func(screen *Screen) { h.Panes.Drawn(h.Run, name, screen) })
	h.Panes.Opened(h.Run, name, pane)
	a.spec.PTY, a.spec.Typed, a.spec.Stdin = &size, true, nil
	a.spec.Stdout = pane.output(a.spec.Stdout)
	if a.raw != nil {
		a.spec.Stdout = io.MultiWriter(a.raw, a.spec.Stdout)
	}
	a.spec.Env = a.spec.Env.Without("COLUMNS", "LINES").With("TERM=xterm-256color")
	process, err := a.start(ctx)
	if err != nil {
		pane.close()
		return a.state
	}
	running := a.state
	pane.connect(process, func(waits bool) {
		running.Waiting = waits
		a.announce(running)
	})
	result := process.Wait()
	if typedCtrlC := pane.close(); typedCtrlC && result.ExitCode == 128+int(syscall.SIGINT) {
		result.Status = proc.Interrupted
		h.Interrupt()
	}
	a.ended(result)
	return a.state
}

func (a *attempt) ended(result proc.Result) {
	a.state.Status = record.Status(result.Status)
	a.state.ExitCode = &result.ExitCode
	a.state.Duration = record.Since(a.state.StartedAt)
	switch result.Status {
	case proc.Fail:
		a.state.Category = cmp.Or(record.Category(a.stage.Kind), record.CategoryUnknown)
		if result.Signal != 0 {
			a.state.Reason = "it got the signal " + unix.SignalName(result.Signal)
		}
	case proc.Timeout:
		a.state.Category = record.CategoryTimeout
	default:
	}
	a.flush()
	a.takeTails()
}

func (a *attempt) flush() {
	a.stdout.flush()
	a.stderr.flush()
}

func (a *attempt) takeTails() {
	a.state.Stdout = strings.ToValidUTF8(a.stdout.tail.String(), "\ufffd")
	a.state.Stderr = strings.ToValidUTF8(a.stderr.tail.String(), "\ufffd")
	a.state.Truncated = a.stdout.tail.Truncated() || a.stderr.tail.Truncated()
}

// showOn gives the stage a terminal for each of its streams that is shown on one.
func (a *attempt) showOn(streams Streams) {
	// If stdout is a terminal, Compose expects stdin to be one too, and fails otherwise.
	if a.spec.Stdin == nil && attachesToContainer(a.stage.Command()) {
		return
	}
	a.spec.Screens.Stdout, _ = streams.Stdout.(proc.Screen)
	a.spec.Screens.Stderr, _ = streams.Stderr.(proc.Screen)
	if a.spec.Screens.Stdout != nil {
		a.spec.Env = a.spec.Env.WithoutPagers().PagedThrough()
	}
}

func attachesToContainer(command string) bool {
	return regexp.MustCompile(`(?i)compose\b.*\s(exec|run)\s`).MatchString(command)
}
