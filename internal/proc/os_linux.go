package proc

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	getTermios = unix.TCGETS
	setTermios = unix.TCSETS
)

// mark makes the next child a member. RLIMIT_LOCKS carries the mark: the kernel
// no longer enforces that limit, and unlike a variable it survives `env -i`.
func (f Family) mark() (undo func()) {
	var before unix.Rlimit
	if f == 0 || unix.Getrlimit(unix.RLIMIT_LOCKS, &before) != nil {
		return func() {}
	}
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(f), Max: before.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &before) }
}

func familyOf(pid int) Family {
	if pid == os.Getpid() {
		// Our own limit is borrowed during every fork.
		return familyIn(os.Environ())
	}
	var limit unix.Rlimit
	switch err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit); {
	case err != nil:
		return 0
	case limit.Max != unix.RLIM_INFINITY: // no room for the mark
		environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		return familyIn(strings.Split(string(environ), "\x00"))
	case limit.Cur == unix.RLIM_INFINITY:
		return 0
	default:
		return Family(limit.Cur)
	}
}

func allProcesses() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	var pids []int
	for _, name := range names {
		if name[0] <= '9' {
			pid, _ := strconv.Atoi(name)
			pids = append(pids, pid)
		}
	}
	return pids
}

func isZombie(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return true
	}
	const state, threads = 0, 17
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	return len(fields) > threads && string(fields[state]) == "Z" && string(fields[threads]) == "1"
}

// SIGTERM lets git remove its lock files.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }

func growPipe(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, pipeSize) }

// withoutSIGTTOU blocks the signal on one thread: ignoring it would be
// inherited by every later child.
func withoutSIGTTOU(do func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, before unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTOU - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before)
	do()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}
