package proc

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	getTermios = unix.TIOCGETA
	setTermios = unix.TIOCSETA
)

// On macOS only the environment carries the group's id, so `env -i` drops it, and the kernel hides it in the
// system's own programs.
func (groupID) mark() (undo func()) { return func() {} }

func groupOf(pid int) groupID {
	arguments, _ := unix.SysctlRaw("kern.procargs2", pid)
	return groupIn(strings.Split(string(arguments), "\x00"))
}

func allProcesses() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	pids := make([]int, len(processes))
	for i := range processes {
		pids[i] = int(processes[i].Proc.P_pid)
	}
	return pids
}

func markIsReliable() bool { return false }

func infoOf(pid int) (p processInfo, found bool) {
	const stopped, zombie = 4, 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return processInfo{}, false
	}
	session, _ := unix.Getsid(pid) // a zombie has none
	return processInfo{
		pid: pid, parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), session: session,
		started: clockTime(info.Proc.P_starttime.Nano()), zombie: info.Proc.P_stat == zombie,
		stopped: info.Proc.P_stat == stopped,
	}, true
}

func now() clockTime { return clockTime(time.Now().UnixNano()) }

func pidNamespace() string { return "" }

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// machineID is gethostuuid(2), hashed so that the hardware's id is not stored.
func machineID() string {
	var uuid [16]byte
	timeout := unix.Timespec{Sec: 1}
	_, _, errno := syscall.Syscall(syscall.SYS_GETHOSTUUID,
		uintptr(unsafe.Pointer(&uuid)), uintptr(unsafe.Pointer(&timeout)), 0)
	if errno != 0 {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(uuid[:]))
}

func dieWithParent(*syscall.SysProcAttr) {}

func growPipe(*os.File) {}

// withoutSIGTTOU blocks the signal on one thread. Go cannot undo ignoring it, and
// every later child would inherit that.
func withoutSIGTTOU(do func()) {
	const block, set = 1, 3
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	blocked := uint32(1) << (unix.SIGTTOU - 1)
	before := uint32(0)
	_, _, _ = syscall.RawSyscall(syscall.SYS___PTHREAD_SIGMASK, block,
		uintptr(unsafe.Pointer(&blocked)), uintptr(unsafe.Pointer(&before)))
	do()
	_, _, _ = syscall.RawSyscall(syscall.SYS___PTHREAD_SIGMASK, set, uintptr(unsafe.Pointer(&before)), 0)
}

// unreadBytes is the ioctl FIONREAD.
const unreadBytes = 0x4004667f
