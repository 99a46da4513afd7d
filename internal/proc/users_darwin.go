package proc

import (
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func nameOf(pid int) string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ""
	}
	return unix.ByteSliceToString(info.Proc.P_comm[:])
}

func usersOf(dir string) []int {
	return slices.DeleteFunc(allProcesses(), func(pid int) bool { return !liesIn(dir, workingDirOf(pid)) })
}

// workingDirOf is proc_pidinfo(PROC_PIDVNODEPATHINFO), for which Go has no wrapper.
func workingDirOf(pid int) string {
	const callPidInfo, vnodePathInfo = 2, 9
	var info struct {
		current, root struct {
			vnode [152]byte
			path  [1024]byte
		}
	}
	_, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, callPidInfo, uintptr(pid), vnodePathInfo, 0,
		uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
	runtime.KeepAlive(&info)
	if errno != 0 {
		return ""
	}
	return unix.ByteSliceToString(info.current.path[:])
}

// isWatcher is false, since only Linux has them.
func isWatcher(int) bool { return false }
