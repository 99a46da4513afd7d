package live

import (
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"devtask/internal/proc"
	"devtask/task/internal/fault"
	"devtask/task/internal/plan"
	"devtask/task/internal/site"
	"devtask/task/record"
	"devtask/task/stage"
)

// Own returns at once unless args came from Detach, and then never.
func Own(args []string, apply Applier) {
	if len(args) != 2 || args[1] != ownerVerb {
		return
	}
	proc.CloseInherited()
	control := NewControl()
	ctx := control.onSignals()
	console := &detachedConsole{out: json.NewEncoder(os.Stdout), ctx: ctx}
	s, planned, err := console.takeOver()
	if err != nil {
		console.say(report{Problem: fault.Classify(err, record.CodeInfra)})
		os.Exit(1)
	}
	Run(ctx, s, planned, console, control, apply)
	console.finish()
	os.Exit(0)
}

// onSignals lets no signal end the process before it has saved.
func (c *Control) onSignals() context.Context {
	ctx, stop := context.WithCancelCause(context.Background())
	received := make(chan os.Signal, 16)
	signal.Notify(received, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	go func() {
		for s := range received {
			switch number, _ := s.(syscall.Signal); {
			case number == syscall.SIGPIPE: // whoever started the call has gone
			case ctx.Err() == nil:
				stop(proc.Interrupt{Signal: number})
			case number == syscall.SIGINT || number == syscall.SIGQUIT:
				c.Hurry()
			}
		}
	}()
	return ctx
}

// detachedConsole reports to whoever started the call, until that can leave.
type detachedConsole struct {
	ctx  context.Context //nolint:containedctx // the life of the call
	size proc.Size

	mu  sync.Mutex
	out *json.Encoder
	// awaited are the runs that are yet to fix their bases.
	awaited map[record.ID]bool
	inPlace map[record.ID]bool
}

func (c *detachedConsole) takeOver() (*site.Site, []plan.Planned, error) {
	var h handover
	if err := json.NewDecoder(os.Stdin).Decode(&h); err != nil || h.Version != wireVersion {
		return nil, nil, record.CodeInfra.Errorf("devtask was replaced by another version just now; try again")
	}
	c.size = h.Size
	// The plans hold all that the config says of the runs.
	s, err := site.Open(c.ctx, site.Options{
		Dir: h.Dir, ConfigFile: h.ConfigFile, Flags: h.Flags, Env: os.Environ(), Procs: proc.NewRunner(), Lenient: true,
	})
	planned := make([]plan.Planned, len(h.Plans))
	for i := 0; err == nil && i < len(planned); i++ {
		handed := h.Plans[i]
		planned[i] = plan.Planned{Plan: handed.Plan, Settings: handed.Settings, Site: s}
		if handed.Dir != "" {
			planned[i].Site, err = s.In(c.ctx, handed.Dir)
		}
	}
	if err == nil {
		c.await(planned, widthOf(s, planned))
	}
	return s, planned, err
}

// await notes the runs that start at once. Those that wait their turn share the base of one
// of these, or get theirs when they start.
func (c *detachedConsole) await(planned []plan.Planned, width int) {
	c.awaited, c.inPlace = map[record.ID]bool{}, map[record.ID]bool{}
	for _, p := range planned {
		if needsSlot(p, c) {
			if width--; width < 0 {
				return
			}
		}
		c.awaited[p.ID], c.inPlace[p.ID] = true, !p.Place.Isolated
	}
}

func (c *detachedConsole) say(r report) {
	if c.out != nil {
		_ = c.out.Encode(r) // the run goes on without a listener
	}
}

func (c *detachedConsole) Event(e record.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.say(report{Event: &e})
	isFixed := e.Type == record.BaseResolved || e.Type == record.RunStarted && c.inPlace[e.Run]
	if isFixed || e.Type == record.RunEnded {
		delete(c.awaited, e.Run)
	}
	// After Ctrl-C the caller waits for the save.
	if len(c.awaited) == 0 && c.ctx.Err() == nil {
		c.say(report{Ready: true})
		c.out = nil
	}
}

func (c *detachedConsole) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.say(report{Ready: true})
}

func (c *detachedConsole) Note(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.say(report{Note: message})
}

func (c *detachedConsole) Streams(record.ID, string) stage.Streams {
	return stage.Streams{Columns: c.size.Columns, Rows: c.size.Rows}
}

func (*detachedConsole) HasPanes() bool                   { return true }
func (*detachedConsole) Begin([]plan.Planned)             {}
func (*detachedConsole) Idle()                            {}
func (*detachedConsole) Progress(record.ID, string)       {}
func (*detachedConsole) Borrow() (stage.Terminal, func()) { return stage.Terminal{}, func() {} }
