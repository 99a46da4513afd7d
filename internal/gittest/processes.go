package gittest

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"devtask/internal/disk"
)

// Processes lists the live processes of the sandbox: those that have its variable,
// and those that work in it, since an environment can be shed or hidden. A system
// that cannot be asked fails the test.
func (s *Sandbox) Processes() []int {
	s.T.Helper()
	if runtime.GOOS == "linux" {
		return s.processesInProc()
	}
	return s.ProcessesByTools()
}

func (s *Sandbox) processesInProc() []int {
	s.T.Helper()
	require.FileExists(s.T, "/proc/self/environ", "leftover processes cannot be looked for")
	entries, err := os.ReadDir("/proc")
	require.NoError(s.T, err)
	var pids []int
	for _, entry := range entries {
		pid, notPid := strconv.Atoi(entry.Name())
		if notPid != nil {
			continue
		}
		environ, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
		cwd, _ := os.Readlink("/proc/" + entry.Name() + "/cwd")
		if strings.Contains(string(environ), "SANDBOX="+s.Dir+"\x00") || s.holds(cwd) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s *Sandbox) holds(path string) bool { return path != "" && disk.Within(s.Dir, path) }

// ProcessesByTools is Processes for a system without /proc. It needs ps and lsof.
func (s *Sandbox) ProcessesByTools() []int {
	s.T.Helper()
	var pids []int
	listing, err := exec.Command("ps", "axeww", "-o", "pid=,command=").Output() //nolint:noctx // the test's deadline
	require.NoError(s.T, err, "leftover processes cannot be looked for")
	for line := range strings.Lines(string(listing)) {
		if words := strings.Fields(line); slices.Contains(words, "SANDBOX="+s.Dir) {
			pid, _ := strconv.Atoi(words[0])
			pids = append(pids, pid)
		}
	}
	// lsof exits with 1 when a process ends under it, so its answer is judged instead.
	listing, err = exec.Command("lsof", "-nPw", "-d", "cwd", "-Fpn").Output() //nolint:noctx // the test's deadline
	require.Contains(s.T, string(listing), "p"+strconv.Itoa(os.Getpid())+"\n", "lsof does not see this test: %v", err)
	pid := 0
	for line := range strings.Lines(string(listing)) {
		switch field, value := line[0], strings.TrimSpace(line[1:]); {
		case field == 'p':
			pid, _ = strconv.Atoi(value)
		case field == 'n' && s.holds(value):
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}
