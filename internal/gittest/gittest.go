// Package gittest gives tests real repositories that owe nothing to the machine's
// git config, and the fingerprint that shows a checkout was not touched.
package gittest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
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

// Sandbox is a folder with a home of its own.
type Sandbox struct {
	T   T
	Dir string
	Env proc.Env

	credential *syscall.Credential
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

// Write writes a file and the folders that lead to it. A script is made executable.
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

// Files describes all at or below dir but its .git: modes, contents and targets.
func Files(t T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if path == filepath.Join(dir, ".git") {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			content, _ = disk.Digest(path)
		}
		files[strings.TrimPrefix(path, dir)] = info.Mode().String() + " " + content
		return nil
	}))
	return files
}

// Fingerprint describes all that devtask promises not to touch: the files, the
// index byte for byte, HEAD, the user's refs, the stash, the config and the hooks.
func (s *Sandbox) Fingerprint(checkout string) map[string]string {
	s.T.Helper()
	marks := Files(s.T, checkout)
	git := func(args ...string) string {
		out, _ := s.Command(checkout, append([]string{"git"}, args...)...).Output() // there may be no commit or stash
		return string(out)
	}
	places := git("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir",
		"HEAD", "--symbolic-full-name", "HEAD")
	lines := strings.Split(places+git("for-each-ref")+git("rev-list", "-g", "refs/stash", "--"), "\n")
	if len(lines) < 3 {
		return marks
	}
	ours := regexp.MustCompile(`\trefs/(devtask/|remotes/|heads/(feat|wip)[/-].*-\w{6}$|heads/bot[/-])`)
	for _, line := range lines[2:] {
		if !ours.MatchString(line) {
			marks["refs"] += line + "\n"
		}
	}
	var paths []string
	for _, pattern := range []string{
		"HEAD", "index", "sharedindex.*", "FETCH_HEAD", "ORIG_HEAD", "config.worktree",
		"rebase-merge/*", "modules/*/index", "modules/*/config",
	} {
		matches, _ := filepath.Glob(filepath.Join(lines[0], pattern))
		paths = append(paths, matches...)
	}
	hooks, _ := filepath.Glob(filepath.Join(lines[1], "hooks", "*"))
	for _, path := range append(append(paths, hooks...), filepath.Join(lines[1], "config")) {
		content, _ := os.ReadFile(path)
		marks[path] = fmt.Sprintf("%x", sha256.Sum256(content))
	}
	return marks
}
