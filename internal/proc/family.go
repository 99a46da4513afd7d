package proc

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Group marks the processes of one run, so that those which left their group
// or outlived devtask can be found. A pid cannot do that: it may be reused.
//
// The upper half names the outermost run. A run started from one of its stages
// shares that half, and so ends with it.
type Group uint64

const (
	familyBit  Group = 1 << 62
	innerHalf  Group = 1<<32 - 1
	familyName       = "DEVTASK_FAMILY"
	// killPatience is how long processes get to die of SIGKILL.
	killPatience = 5 * time.Second
)

// NewGroup returns a mark that no other run has.
func NewGroup() Group {
	if outer := familyOf(os.Getpid()); outer != 0 {
		return outer&^innerHalf | Group(rand.Uint32()) | 1
	}
	return familyBit | Group(rand.Uint64N(1<<30))<<32
}

func (f Group) includes(other Group) bool {
	return other == f || f&innerHalf == 0 && other&^innerHalf == f
}

func (f Group) markEnv(env Env) Env {
	if f == 0 {
		return env
	}
	return env.With(familyName + "=" + strconv.FormatUint(uint64(f), 10))
}

func familyIn(env Env) Group {
	mark, _ := strconv.ParseUint(env.Get(familyName), 10, 64)
	return Group(mark)
}

func (f Group) members() []int {
	if r := f.roll(false); r != nil {
		return r.call(f)
	}
	var members []int
	for _, pid := range allProcesses() {
		if pid != os.Getpid() && f.includes(familyOf(pid)) && !isZombie(pid) {
			members = append(members, pid)
		}
	}
	return members
}

// Stop ends every member, politely at first, and returns once none is left.
func (f Group) Stop(grace time.Duration, hurry <-chan struct{}) error {
	_, err := f.StopAndName(grace, hurry, nil)
	return err
}

// StopAndName is Stop, and also names the programs that it had to stop, sorted
// and each name once. A program chooses its own name, so that is untrusted text.
// It leaves those for which stays, if set, is true.
func (f Group) StopAndName(
	grace time.Duration, hurry <-chan struct{}, stays func(pid int,
	) bool) (names []string, err error) {
	if f&familyBit == 0 {
		return nil, nil
	}
	list := f.members
	if stays != nil {
		list = func() []int { return slices.DeleteFunc(f.members(), stays) }
	}
	members := list()
	if len(members) == 0 {
		return nil, nil
	}
	names = namesOf(members)
	for _, pid := range members {
		_ = syscall.Kill(pid, syscall.SIGTERM)
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	await(func() bool { return len(list()) == 0 }, grace, hurry)
	killAll := func() (noneLeft bool) {
		members = list()
		for _, pid := range members {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(members) == 0
	}
	if await(killAll, killPatience, nil) {
		return names, nil
	}
	return names, fmt.Errorf("processes %v of the task could not be killed", members)
}

// IsDaemon reports whether a process has left the sessions of the commands that were started here,
// and works outside a folder.
func (r *Runner) IsDaemon(pid int, dir string) bool {
	info, found := infoOf(pid)
	own, _ := infoOf(os.Getpid())
	r.mu.Lock()
	defer r.mu.Unlock()
	cwd := workingDirOf(pid)
	return found && !r.sessions[info.session] && info.session != own.session && cwd != "" && !liesIn(dir, cwd)
}

// groupAlive leaves out zombies, which in a container nobody may ever reap.
func groupAlive(group int) bool {
	if syscall.Kill(-group, 0) != nil {
		return false
	}
	for _, pid := range allProcesses() {
		if theirs, err := syscall.Getpgid(pid); err == nil && theirs == group && !isZombie(pid) {
			return true
		}
	}
	return false
}
