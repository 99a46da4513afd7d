package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/term"
	"github.com/hinshun/vt10x"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"devtask/internal/pty"
)

// terminal is a call on a PTY, with an emulator that shows what a person would see.
type terminal struct {
	*call
	master, tty *os.File
	emulator    vt10x.Terminal
	modes       *term.State
	redrawn     chan struct{}
}

func (w *world) terminal(columns, rows int, args ...string) *terminal {
	w.t.Helper()
	return w.prepare(args...).onTerminal(columns, rows)
}

func (c *call) onTerminal(columns, rows int) *terminal {
	t := c.w.t
	t.Helper()
	slow(t)
	master, tty, err := pty.Open(columns, rows)
	require.NoError(t, err)
	s := &terminal{
		call: c, master: master, tty: tty,
		emulator: vt10x.New(vt10x.WithSize(columns, rows)), redrawn: make(chan struct{}, 1),
	}
	t.Cleanup(func() { _, _ = s.master.Close(), tty.Close() })
	s.modes, err = term.GetState(tty.Fd())
	require.NoError(t, err)
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr, c.cmd.SysProcAttr.Setctty = tty, tty, tty, true
	drained := make(chan struct{})
	reader := &masterReader{master: master, drained: sync.OnceFunc(func() { close(drained) })}
	c.drain = func() {
		_ = master.SetReadDeadline(time.Now())
		<-drained
	}
	c.start()
	go func() {
		defer reader.drained()
		for input := bufio.NewReader(io.TeeReader(reader, c.stdout)); ; {
			r, _, readErr := input.ReadRune()
			if readErr != nil {
				return
			}
			_, _ = s.emulator.Write([]byte(string(r)))
			if input.Buffered() == 0 {
				select {
				case s.redrawn <- struct{}{}:
				default:
				}
			}
		}
	}()
	return s
}

// masterReader reads a terminal that stays open after the process has ended, and so gives no EOF.
// A read deadline tells it of the exit, and it calls drained when nothing is left to read.
type masterReader struct {
	master    *os.File
	drained   func()
	hasExited bool
}

func (r *masterReader) Read(data []byte) (int, error) {
	for {
		if r.hasExited && !hasInput(r.master) {
			r.drained()
		}
		n, err := r.master.Read(data)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		r.hasExited = true
		_ = r.master.SetReadDeadline(time.Time{})
	}
}

func hasInput(file *os.File) (isReadable bool) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			for {
				var readable unix.FdSet // macOS cannot poll a terminal
				readable.Set(int(fd))
				ready, selectErr := unix.Select(int(fd)+1, &readable, nil, nil, &unix.Timeval{})
				if !errors.Is(selectErr, unix.EINTR) {
					isReadable = ready > 0
					return
				}
			}
		})
	}
	return isReadable
}

// until waits for the screen to be in some state.
func (s *terminal) until(what string, holds func(screen string) bool) *terminal {
	s.w.t.Helper()
	for deadline := time.After(patience); !holds(s.emulator.String()); {
		select {
		case <-s.redrawn:
		case <-deadline:
			require.FailNow(s.w.t, "the screen never showed "+what, s.emulator.String())
		}
	}
	return s
}

// shows waits until all the texts are on the screen at once.
func (s *terminal) shows(texts ...string) *terminal {
	s.w.t.Helper()
	return s.until(strings.Join(texts, " and "), func(screen string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

func (s *terminal) hides(text string) *terminal {
	s.w.t.Helper()
	return s.until("anything but "+text, func(screen string) bool { return !strings.Contains(screen, text) })
}

const (
	enter     = "\r"
	escape    = "\x1b"
	ctrlC     = "\x03"
	ctrlL     = "\x0c"
	ctrlZ     = "\x1a"
	arrowDown = "\x1b[B"
	pageUp    = "\x1b[5~"
	wheelUp   = "\x1b[<64;40;10M"
)

func (s *terminal) press(keys string) *terminal {
	s.w.t.Helper()
	_, err := s.master.WriteString(keys)
	require.NoError(s.w.t, err)
	if strings.HasSuffix(keys, escape) { // read together with the next key, it would mean Alt
		require.Eventually(s.w.t, func() bool { return !hasInput(s.tty) }, patience, time.Millisecond)
	}
	return s
}

// keepsTyping presses keys at each redraw, with no pause, until the screen shows a text.
func (s *terminal) keepsTyping(keys, until string) *terminal {
	s.w.t.Helper()
	return s.until(until, func(screen string) bool {
		isShown := strings.Contains(screen, until)
		if !isShown {
			s.press(keys)
		}
		return isShown
	})
}

// click presses the left button on the first place that shows a text.
func (s *terminal) click(text string) *terminal {
	s.w.t.Helper()
	x, y := 0, 0
	s.until(text, func(screen string) bool {
		before, _, found := strings.Cut(screen, text)
		x, y = utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]), strings.Count(before, "\n")
		return found
	})
	return s.press(fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<0;%[1]d;%[2]dm", x+1, y+1))
}

// inOrder waits until the texts stand one after the other, as a page is read.
func (s *terminal) inOrder(texts ...string) *terminal {
	s.w.t.Helper()
	return s.until(strings.Join(texts, " before "), func(screen string) (found bool) {
		for _, text := range texts {
			_, screen, found = strings.Cut(screen, text)
			if !found {
				break
			}
		}
		return found
	})
}

func (s *terminal) resize(columns, rows int) *terminal {
	s.w.t.Helper()
	s.emulator.Resize(columns, rows)
	require.NoError(s.w.t, pty.Resize(s.tty, columns, rows))
	return s
}

// restored requires that the terminal is as it was before the call.
func (s *terminal) restored() *terminal {
	s.w.t.Helper()
	s.until("its normal self", func(string) bool {
		s.emulator.Lock()
		defer s.emulator.Unlock()
		return s.emulator.Mode()&(vt10x.ModeMouseMask|vt10x.ModeHide) == 0
	})
	raw := s.stdout.String()
	require.GreaterOrEqual(s.w.t, strings.LastIndex(raw, "\x1b[?1049l"), strings.LastIndex(raw, "\x1b[?1049h"),
		"the alternate screen is still on")
	// A hang-up has revoked our own descriptor, and the master shares the modes.
	control, err := s.master.SyscallConn()
	require.NoError(s.w.t, err)
	require.NoError(s.w.t, control.Control(func(fd uintptr) {
		modes, stateErr := term.GetState(fd)
		require.NoError(s.w.t, stateErr)
		require.Equal(s.w.t, s.modes, modes)
	}))
	return s
}

// finishes adds a restored terminal to what every call must leave.
func (s *terminal) finishes(code int) *terminal {
	s.w.t.Helper()
	s.call.finishes(code)
	return s.restored()
}
