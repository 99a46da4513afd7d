package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/task/remote"
	"devtask/task/stage"
)

// input is the state of what goes from this end to a far stage.
type input struct {
	// hasScreen is set where an interactive stage would borrow a whole terminal.
	hasScreen bool
	// stdin is the call's, once a stage may read that. The far end says Fed when one does.
	stdin        *os.File
	isForwarding bool
	ready        chan struct{}

	mu sync.Mutex
	// endUse is set while a stage has borrowed.
	endUse func()
}

// wantsPanes reports whether the far stages that take keys are to have terminals.
func (s *session) wantsPanes() bool {
	if s.Panes == nil && slices.ContainsFunc(s.Plan.Stages(), func(c config.Stage) bool { return c.Interactive }) {
		terminal, giveBack := s.Borrow()
		giveBack()
		s.input.hasScreen = terminal.Screen
	}
	return s.Panes != nil || s.input.hasScreen
}

// stdinWasRead lets the next piece of stdin go. The first says that a stage is there to read it.
func (s *session) stdinWasRead() {
	select {
	case s.input.ready <- struct{}{}:
	default:
	}
	if stdin := s.input.stdin; stdin != nil && !s.input.isForwarding {
		s.input.isForwarding = true
		s.helpers.Go(func() { s.forwardStdin(s.open, stdin) })
	}
}

func (in *input) release() {
	in.mu.Lock()
	end := in.endUse
	in.endUse = nil
	in.mu.Unlock()
	if end != nil {
		end()
	}
}

// forwardStdin sends a piece at a time, so that a stage which does not read holds up no order.
func (s *session) forwardStdin(ctx context.Context, stdin *os.File) {
	send := func(data []byte) error {
		select {
		case <-s.input.ready:
			return s.channel.SendWith(remote.Request{Input: true}, data)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := proc.Forward(ctx, stdin, func(data []byte) error {
		if len(data) == 0 {
			return nil
		}
		return send(data)
	})
	if errors.Is(err, io.EOF) {
		_ = send(nil) // Receive tells of a loss
	} else if errors.As(err, new(*fs.PathError)) { // the stage must not pass on a part
		s.Feed.Warn("The run was stopped, since its input could not be read: %v.", err)
		_ = s.channel.Send(remote.Request{Signal: syscall.SIGHUP})
	}
}

// withTerminal waits for this run's turn at the terminal, and uses it until the far stage gives it back.
func (s *session) withTerminal(use func(context.Context, stage.Terminal), otherwise func()) {
	s.helpers.Go(func() {
		select {
		case s.Keyboard <- struct{}{}:
			defer func() { <-s.Keyboard }()
		case <-s.ctx.Done():
			otherwise()
			return
		case <-s.open.Done():
			return
		}
		terminal, giveBack := s.Borrow()
		inUse, end := context.WithCancel(s.open)
		over := make(chan struct{})
		s.input.mu.Lock()
		s.input.endUse = func() {
			end()
			<-over // so that what is printed next finds the terminal as it was
		}
		s.input.mu.Unlock()
		use(inUse, terminal)
		<-inUse.Done()
		giveBack()
		close(over)
	})
}

// connectStdin is for an interactive stage where there is no screen.
func (s *session) connectStdin(reply func(remote.Answer)) {
	s.withTerminal(func(inUse context.Context, terminal stage.Terminal) {
		reply(remote.Answer{Yes: terminal.Stdin != nil})
		if terminal.Stdin != nil {
			s.forwardStdin(inUse, terminal.Stdin)
		}
	}, func() { reply(remote.Answer{}) })
}

// connectTerminal joins the user's terminal to that of a far stage, as ssh does.
func (s *session) connectTerminal(name string, to *sink, reply func(remote.Answer)) {
	var screen atomic.Pointer[os.File]
	to.streams[remote.Raw] = remote.WriterFunc(func(data []byte) error {
		_, err := screen.Load().Write(data)
		return err
	})
	s.withTerminal(func(inUse context.Context, terminal stage.Terminal) {
		defer proc.PassKeys(terminal.Stdin)()
		screen.Store(terminal.Stdin)
		size := proc.SizeOf(terminal.Stdin)
		reply(remote.Answer{Size: size, WantsRaw: true})
		_ = proc.Forward(inUse, terminal.Stdin, func(keys []byte) error {
			now := proc.SizeOf(terminal.Stdin)
			if len(keys) == 0 && now == size {
				return nil
			}
			size = now
			return s.channel.SendWith(remote.Request{Keys: &remote.Keys{Stage: name, Size: size}}, keys)
		})
	}, func() { reply(remote.Answer{}) })
}

// remoteKeyboard is a far stage's terminal, for a pane here. Like any, it never makes a viewer wait.
type remoteKeyboard struct {
	name  string
	queue chan keystrokes
}

type keystrokes struct {
	remote.Keys
	data []byte
}

func (s *session) keyboardOf(name string) stage.Keyboard {
	const queued = 256
	k := remoteKeyboard{name, make(chan keystrokes, queued)}
	go func() {
		for {
			select {
			case next := <-k.queue:
				_ = s.channel.SendWith(remote.Request{Keys: &next.Keys}, next.data) // Receive tells of a loss
			case <-s.open.Done():
				return
			}
		}
	}()
	return k
}

func (k remoteKeyboard) put(next keystrokes) bool {
	next.Stage = k.name
	select {
	case k.queue <- next:
		return true
	default:
		return false
	}
}

func (k remoteKeyboard) Type(data []byte, isPaste bool) bool {
	return k.put(keystrokes{remote.Keys{IsPaste: isPaste}, data})
}

func (k remoteKeyboard) Resize(columns, rows int) {
	k.put(keystrokes{Keys: remote.Keys{Size: proc.Size{Columns: columns, Rows: rows}}})
}
