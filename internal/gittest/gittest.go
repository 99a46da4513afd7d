// Package gittest gives tests real repositories that ignore the machine's git config, and a fingerprint that
// shows whether a checkout was touched.
package gittest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
	"devtask/internal/proc"
)

// T is what both testing and rapid hand to a test.
type T interface {
	require.TestingT
	Helper()
	Cleanup(func())
}

// Sandbox is a directory with a home of its own.
type Sandbox struct {
	T   T
	Dir string
	Env proc.Env

	credential *syscall.Credential
	refAnswers sync.Map
}

// New makes a sandbox, which is deleted when the test ends.
func New(t T) *Sandbox {
	t.Helper()
	dir, err := os.MkdirTemp("", "devtask-test-")
	require.NoError(t, err)
	s := &Sandbox{T: t, Dir: disk.Resolve(dir)}
	t.Cleanup(func() {
		disk.MakeAccessible(dir)
		_ = os.RemoveAll(dir)
	})
	s.Env = proc.Env{
		"PATH=" + s.Path("bin") + ":" + os.Getenv("PATH"), "HOME=" + s.Path("home"), "SANDBOX=" + s.Dir,
		"GIT_CONFIG_NOSYSTEM=1", "LANG=C.UTF-8", "TERM=xterm-256color", "SHELL=/bin/sh",
	}
	s.Write(s.Path("home/.gitconfig"), "[user]\n\tname = Test\n\temail = test@example.com\n"+
		"[init]\n\tdefaultBranch = main\n"+
		"[protocol \"file\"]\n\tallow = always\n"+
		"[maintenance]\n\tauto = false\n"+
		"[gc]\n\tauto = 0\n"+
		"[advice]\n\tdetachedHead = false\n")
	return s
}

// Path is a path in the sandbox.
func (s *Sandbox) Path(rel string) string { return filepath.Join(s.Dir, rel) }

// Write writes a file and the directories that lead to it. A script is made executable.
func (s *Sandbox) Write(path, content string) {
	s.T.Helper()
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	require.NoError(s.T, os.MkdirAll(filepath.Dir(path), 0o755))
	// A fork while the file is open for writing would make it too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(s.T, os.WriteFile(path, []byte(content), mode))
	if s.credential != nil {
		require.NoError(s.T, os.Chown(path, int(s.credential.Uid), int(s.credential.Gid)))
	}
}

// Unprivileged makes permissions count, which for root they do not.
func (s *Sandbox) Unprivileged() {
	s.T.Helper()
	if os.Getuid() != 0 {
		return
	}
	const nobody = 65534
	s.credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	giveAway := func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }
	require.NoError(s.T, filepath.WalkDir(s.Dir, giveAway))
}

// Command prepares a program in the sandbox's environment, with no terminal.
func (s *Sandbox) Command(dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...) //nolint:noctx // the test's own deadline bounds it
	cmd.Dir = dir
	cmd.Env = s.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: s.credential}
	return cmd
}

// Sh runs a script that must succeed, and returns its trimmed output.
func (s *Sandbox) Sh(dir, script string) string {
	s.T.Helper()
	var stderr strings.Builder
	cmd := s.Command(dir, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(s.T, err, "%s\n%s%s", script, out, stderr.String())
	return strings.TrimSpace(string(out))
}
