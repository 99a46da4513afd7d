package pty

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// growStack leaves a stack that the garbage collector will shrink, and so move.
//
//go:noinline
func growStack(depth int) byte {
	var frame [512]byte
	if depth == 0 {
		return 0
	}
	return growStack(depth-1) + frame[depth]
}

func TestBothEndsAreOfOneTerminalWhileStacksMove(t *testing.T) {
	go func() {
		for t.Context().Err() == nil {
			runtime.GC()
		}
	}()
	for range 10_000 {
		growStack(30)
		master, tty, err := Open(80, 24)
		require.NoError(t, err)
		number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
		require.NoError(t, errors.Join(err, tty.Close(), master.Close()))
		require.Equal(t, fmt.Sprint("/dev/pts/", number), tty.Name())
	}
}

func TestATerminalHasItsSizeAndAReadOfItCanEnd(t *testing.T) {
	master, tty, err := Open(100, 30)
	require.NoError(t, err)
	defer master.Close()
	defer tty.Close()
	size, err := unix.IoctlGetWinsize(int(tty.Fd()), unix.TIOCGWINSZ)
	require.NoError(t, err)
	require.Equal(t, unix.Winsize{Col: 100, Row: 30}, *size)

	require.NoError(t, master.SetReadDeadline(time.Now().Add(time.Millisecond)))
	_, err = master.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}
