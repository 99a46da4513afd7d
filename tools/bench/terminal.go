package main

import (
	"bytes"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/charmbracelet/x/term"

	"devtask/internal/pty"
)

// screen is a PTY whose output is read as fast as it comes.
type screen struct {
	master *os.File
	bytes  atomic.Int64

	mu     sync.Mutex
	wanted []byte
	seen   chan struct{}
}

// onScreen runs a command on a PTY of 120 by 40. It is raw, as a stage's is.
func onScreen(cmd *exec.Cmd, meanwhile func(*screen)) sample {
	master, tty, err := pty.Open(120, 40)
	check(err)
	defer master.Close()
	check(syscall.SetNonblock(int(master.Fd()), false)) // the reader waits in the kernel, with no poller between
	_, err = term.MakeRaw(tty.Fd())
	check(err)
	s := &screen{master: master}
	go s.read()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	result, err := clock(cmd, func() {
		check(tty.Close())
		meanwhile(s)
	})
	check(err)
	return result
}

func (s *screen) read() {
	const overlap = 32 // so that a text is found although two reads split it
	for buffer := make([]byte, overlap+256<<10); ; {
		n, err := s.master.Read(buffer[overlap:])
		if err != nil {
			return
		}
		s.bytes.Add(int64(n))
		s.mu.Lock()
		if s.wanted != nil && bytes.Contains(buffer[max(0, overlap+1-len(s.wanted)):overlap+n], s.wanted) {
			s.wanted = nil
			close(s.seen)
		}
		copy(buffer, buffer[n:n+overlap])
		s.mu.Unlock()
	}
}

// answer presses keys, and returns how long it took for the text to appear.
func (s *screen) answer(keys, text string) time.Duration {
	seen := make(chan struct{})
	s.mu.Lock()
	s.wanted, s.seen = []byte(text), seen
	s.mu.Unlock()
	started := time.Now()
	_, err := s.master.WriteString(keys)
	check(err)
	select {
	case <-seen:
	case <-time.After(time.Minute):
		panic("the screen never showed " + text)
	}
	return time.Since(started)
}
