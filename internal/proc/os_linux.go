package proc

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	getTermios = unix.TCGETS
	setTermios = unix.TCSETS
)

// mark makes the next child a member. RLIMIT_LOCKS carries the mark: the kernel
// no longer enforces that limit, and unlike a variable it survives `env -i`.
func (id groupID) mark() (undo func()) {
	var before unix.Rlimit
	if id == 0 || unix.Getrlimit(unix.RLIMIT_LOCKS, &before) != nil {
		return func() {}
	}
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(id), Max: before.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &before) }
}

func groupOf(pid int) groupID {
	if pid == os.Getpid() {
		// Our own limit changes during every fork.
		return groupIn(os.Environ())
	}
	var limit unix.Rlimit
	switch err := unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit); {
	case err != nil:
		return 0
	case limit.Max != unix.RLIM_INFINITY: // no room for the mark
		environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		return groupIn(strings.Split(string(environ), "\x00"))
	case limit.Cur == unix.RLIM_INFINITY:
		return 0
	default:
		return groupID(limit.Cur)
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

// markIsReliable reports whether no member can lose its group's id by accident.
func markIsReliable() bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil && limit.Max == unix.RLIM_INFINITY
}

func infoOf(pid int) (p processInfo, found bool) {
	const state, parent, group, session, threads, started = 0, 1, 2, 3, 17, 19
	const user, system, childUser, childSystem = 11, 12, 13, 14
	const tick = 10 * time.Millisecond // USER_HZ
	stat, _ := os.ReadFile(procPath(pid, "stat"))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= started {
		return processInfo{}, false
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(string(fields[field]))
		return n
	}
	return processInfo{
		pid: pid, parent: number(parent), group: number(group), session: number(session),
		started: clockTime(number(started)) * clockTime(tick),
		zombie:  string(fields[state]) == "Z" && number(threads) == 1,
		used:    time.Duration(number(user)+number(system)+number(childUser)+number(childSystem)) * tick,
		stopped: string(fields[state]) == "T",
	}, true
}

func now() clockTime {
	var sinceBoot unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot)
	return clockTime(sinceBoot.Nano())
}

func pidNamespace() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return namespace
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// /etc/machine-id will not do: all that are made from one image share it.
func machineID() string { return "" }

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

// unreadBytes is the ioctl FIONREAD.
const unreadBytes = unix.TIOCINQ
