package proc

import (
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	getTermios = unix.TIOCGETA
	setTermios = unix.TIOCSETA
)

// Here the environment alone carries the mark, so `env -i` sheds it.
func (Family) mark() (undo func()) { return func() {} }

func familyOf(pid int) Family {
	arguments, _ := unix.SysctlRaw("kern.procargs2", pid)
	return familyIn(strings.Split(string(arguments), "\x00"))
}

func allProcesses() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	pids := make([]int, len(processes))
	for i := range processes {
		pids[i] = int(processes[i].Proc.P_pid)
	}
	return pids
}

func isZombie(pid int) bool {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || info.Proc.P_stat == zombie
}

func dieWithParent(*syscall.SysProcAttr) {}

func growPipe(*os.File) {}

func withoutSIGTTOU(do func()) {
	signal.Ignore(syscall.SIGTTOU)
	defer signal.Reset(syscall.SIGTTOU)
	do()
}
