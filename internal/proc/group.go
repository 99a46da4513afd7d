package proc

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Group is all the processes of one run, including those that left their Unix process group or
// outlived devtask. Each inherits the group's id, since a pid may be reused. The zero Group has
// no members. In JSON a Group is its id.
type Group struct {
	id      groupID
	tracker *tracker
}

// groupID marks the members of a Group. Its upper half names the outermost run. A run that is
// started from one of its stages shares that half, and so is stopped with it.
type groupID uint64

const (
	validBit  groupID = 1 << 62
	innerHalf groupID = 1<<32 - 1

	groupVariable = "DEVTASK_FAMILY"
	// killTimeout is how long processes get to die of SIGKILL.
	killTimeout = 5 * time.Second
)

// NewGroup returns a group with an id that no other run has.
func NewGroup() Group {
	id := validBit | groupID(rand.Uint64N(1<<30))<<32
	if outer := groupOf(os.Getpid()); outer != 0 {
		id = outer&^innerHalf | groupID(rand.Uint32()) | 1
	}
	return Group{id: id, tracker: &tracker{enabled: !markIsReliable()}}
}

// MarshalJSON implements json.Marshaler.
func (g Group) MarshalJSON() ([]byte, error) { return json.Marshal(g.id) }

// UnmarshalJSON implements json.Unmarshaler.
func (g *Group) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &g.id) }

func (id groupID) includes(other groupID) bool {
	return other == id || id&innerHalf == 0 && other&^innerHalf == id
}

func (id groupID) markEnv(env Env) Env {
	if id == 0 {
		return env
	}
	return env.With(groupVariable + "=" + strconv.FormatUint(uint64(id), 10))
}

func groupIn(env Env) groupID {
	id, _ := strconv.ParseUint(env.Get(groupVariable), 10, 64)
	return groupID(id)
}

func (g Group) members() []int {
	if g.isTracked() {
		return g.tracker.refresh(g.id)
	}
	return slices.DeleteFunc(allProcesses(), func(pid int) bool {
		return pid == os.Getpid() || !g.id.includes(groupOf(pid)) || isZombie(pid)
	})
}

// Stop sends SIGTERM to every member, and SIGKILL after the grace period. It returns once none is left.
func (g Group) Stop(grace time.Duration, hurry <-chan struct{}) error {
	_, err := g.stop(g.members, 0, grace, hurry)
	return err
}

// exitAllowance is how long a process may take to follow its parent out, as Erlang's helper and the tee of a
// shell's >(tee log) do.
const exitAllowance = 100 * time.Millisecond

// StopAndName is Stop for what does not exit by itself within a moment. It names the programs that it had to stop,
// sorted and each name once. A program chooses its own name, so that is untrusted text.
// It leaves those running for which spare, if set, is true.
func (g Group) StopAndName(grace time.Duration, hurry <-chan struct{}, spare func(pid int) bool) ([]string, error) {
	list := g.members
	if spare != nil {
		list = func() []int { return slices.DeleteFunc(g.members(), spare) }
	}
	return g.stop(list, min(grace, exitAllowance), grace, hurry)
}

func (g Group) stop(list func() []int, allowance, grace time.Duration, hurry <-chan struct{}) ([]string, error) {
	var members []int
	if g.id&validBit == 0 || await(func() bool { members = list(); return len(members) == 0 }, allowance, hurry) {
		return nil, nil
	}
	names := namesOf(members)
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
	if await(killAll, killTimeout, nil) {
		return names, nil
	}
	return names, fmt.Errorf("processes %v of the task could not be killed", members)
}

// IsDaemon reports whether a process has left the sessions of the commands that were started here,
// and works outside a directory.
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
	return syscall.Kill(-group, 0) == nil && slices.ContainsFunc(allProcesses(), func(pid int) bool {
		theirs, err := syscall.Getpgid(pid)
		return err == nil && theirs == group && !isZombie(pid)
	})
}
