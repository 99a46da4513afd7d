// Package socket connects two devtask processes through a Unix socket in a private directory.
//
// Whoever connects must prove that it can write in that directory, by passing a file of it
// that is open for writing. Another user cannot, and neither can a task in the jail, which
// stops writes and not connections.
package socket

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	proofName = ".proof"
	// maxAddress fits a socket's address on every system.
	maxAddress = 100
	// proofTimeout is how long a client has for its proof.
	proofTimeout = 5 * time.Second
	// minStaleAge is the age below which a socket may be bound and not yet listening.
	minStaleAge = 10 * time.Second
)

// ErrForbidden means that this process may not write in the socket's directory.
var ErrForbidden = errors.New("this process may not act on the runs of this repository")

// Listener is a socket with several names.
type Listener struct {
	inner *net.UnixListener
	dir   string
	names []string
}

// Listen makes a socket under the first name, and links to it under the others.
func Listen(dir string, names []string) (*Listener, error) {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	l := &Listener{dir: dir, names: names}
	err := withAddress(dir, names[0], func(address *net.UnixAddr) (err error) {
		l.inner, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	l.inner.SetUnlinkOnClose(false) // its address may go through a symlink that is gone
	for _, name := range names[1:] {
		err = errors.Join(err, os.Symlink(names[0], filepath.Join(dir, name)))
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Accept returns a connection that is yet to be admitted.
func (l *Listener) Accept() (*net.UnixConn, error) { return l.inner.AcceptUnix() }

// Admit reads a client's proof.
func (l *Listener) Admit(conn *net.UnixConn) error {
	_ = conn.SetReadDeadline(time.Now().Add(proofTimeout))
	defer conn.SetReadDeadline(time.Time{}) //nolint:errcheck // the next read tells
	rights := make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return err
	}
	messages, _ := unix.ParseSocketControlMessage(rights[:length]) // a broken one is no proof
	err = ErrForbidden
	for i := range messages {
		descriptors, _ := unix.ParseUnixRights(&messages[i])
		for _, fd := range descriptors {
			if l.isProof(fd) {
				err = nil
			}
			_ = unix.Close(fd)
		}
	}
	return err
}

func (l *Listener) isProof(fd int) bool {
	var passed, ours unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	err = errors.Join(err, unix.Fstat(fd, &passed), unix.Lstat(filepath.Join(l.dir, proofName), &ours))
	return err == nil && flags&unix.O_ACCMODE == unix.O_WRONLY && passed.Dev == ours.Dev && passed.Ino == ours.Ino
}

// Close removes the names.
func (l *Listener) Close() {
	for _, name := range l.names {
		_ = os.Remove(filepath.Join(l.dir, name)) // else Tidy does
	}
	_ = l.inner.Close()
}

// Dial connects, and gives the proof.
func Dial(dir, name string) (*net.UnixConn, error) {
	conn, err := connect(dir, name)
	if err != nil {
		return nil, err
	}
	proof, err := os.OpenFile(filepath.Join(dir, proofName), os.O_CREATE|os.O_WRONLY|syscall.O_NOFOLLOW, 0o600)
	if errors.Is(err, fs.ErrPermission) {
		err = ErrForbidden
	}
	if err == nil {
		defer proof.Close()
		_, _, err = conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(proof.Fd())), nil)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func connect(dir, name string) (conn *net.UnixConn, err error) {
	err = withAddress(dir, name, func(address *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	return conn, err
}

// Names lists the sockets of a directory, and the links to them.
func Names(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != proofName {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Tidy removes the sockets of killed processes, and the links to those.
func Tidy(dir string) {
	names := Names(dir)
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(dir, name))
		if err != nil || info.Mode().Type() != fs.ModeSocket || time.Since(info.ModTime()) < minStaleAge {
			continue
		}
		conn, err := connect(dir, name)
		if err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
}

// withAddress calls use with an address for a name in dir. An address has room for only a short
// path, so a long one is reached through a temporary symlink.
func withAddress(dir, name string, use func(*net.UnixAddr) error) error {
	at := func(dir string) error { return use(&net.UnixAddr{Net: "unix", Name: dir + "/" + name}) }
	if len(dir)+len(name) < maxAddress {
		return at(dir)
	}
	private, err := os.MkdirTemp("/tmp", "devtask-") // $TMPDIR may be too long itself
	if err != nil {
		private, err = os.MkdirTemp("", "devtask-")
	}
	if err != nil {
		// The cause is not wrapped, since a caller would take fs.ErrNotExist for a missing socket.
		return errors.New("cannot make a short path to the socket: " + err.Error())
	}
	defer os.Remove(private) //nolint:errcheck // it is empty
	link := private + "/to"
	if err = os.Symlink(dir, link); err != nil {
		return err
	}
	return errors.Join(at(link), os.Remove(link))
}
