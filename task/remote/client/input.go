package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"devtask/internal/proc"
	"devtask/task/remote"
	"devtask/task/stage"
)

// input is the state of the stdin or terminal that is forwarded to a remote stage.
type input struct {
	// hasScreen is set if an interactive stage would get the user's whole terminal.
	hasScreen bool
	// stdin is the call's stdin, once a stage may read it. The worker sends StdinReady when one does.
	stdin        *os.File
	isForwarding bool
	ready        chan struct{}

	mu sync.Mutex
	// endUse is set while a stage has the terminal.
	endUse func()
}

// wantsPanes reports whether the remote stages that take keys should get pseudo-terminals.
func (s *session) wantsPanes() bool {
	if s.Panes == nil && s.Plan.HasInteractiveStage() {
		terminal, giveBack := s.Borrow()
		giveBack()
		s.input.hasScreen = terminal.Screen
	}
	return s.Panes != nil || s.input.hasScreen
}

// stdinWasRead allows the next chunk of stdin to be sent. The first call starts the forwarding.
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

// forwardStdin sends one chunk at a time, so that a stage which does not read cannot block other requests.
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
		_ = send(nil) // Receive reports a lost connection
	} else if errors.As(err, new(*fs.PathError)) { // the stage must not pass on partial input
		s.Feed.Warn("The run was stopped, since its input could not be read: %v.", err)
		_ = s.channel.Send(remote.Request{Signal: syscall.SIGHUP})
	}
}

// withTerminal waits until no other run has the terminal, and calls use with it until the remote stage
// releases it. It calls otherwise if the run is cancelled first.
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
			<-over // the terminal must be restored before anything else is printed
		}
		s.input.mu.Unlock()
		use(inUse, terminal)
		<-inUse.Done()
		giveBack()
		close(over)
	})
}

// connectStdin forwards stdin to an interactive stage when there is no terminal.
func (s *session) connectStdin(reply func(remote.Answer)) {
	s.withTerminal(func(inUse context.Context, terminal stage.Terminal) {
		reply(remote.Answer{Yes: terminal.Stdin != nil})
		if terminal.Stdin != nil {
			s.forwardStdin(inUse, terminal.Stdin)
		}
	}, func() { reply(remote.Answer{}) })
}

// connectTerminal joins the user's terminal to that of a remote stage, as ssh does.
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

// remoteKeyboard sends the keys typed in a local pane to a remote stage. It never blocks.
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
				_ = s.channel.SendWith(remote.Request{Keys: &next.Keys}, next.data) // Receive reports a lost connection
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
