package proc

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAReusedSessionIDIsNotAMember(t *testing.T) {
	const hour, inside = clockTime(time.Hour), 12
	ours := session{ID: 7, Started: hour, Seen: 2 * hour}
	for name, tc := range map[string]struct {
		table    []processInfo
		persists bool
	}{
		"its leader lives": {[]processInfo{{pid: 7, session: 7, started: hour}}, true},
		"its pid is another's": {
			[]processInfo{{pid: 7, session: 7, started: 3 * hour}, {pid: inside, session: 7, started: 3 * hour}},
			false,
		},
		"an early child lives":      {[]processInfo{{pid: 8, session: 7, started: hour + 1}}, true},
		"an early child of a group": {[]processInfo{{pid: 8, session: 2, group: 7, started: hour + 1}}, true},
		"an unrelated daemon":       {[]processInfo{{pid: 8, session: 7, started: 3 * hour}}, false},
		"a late child in the tree":  {[]processInfo{{pid: inside, session: 7, started: 3 * hour}}, true},
		"one older than its leader": {[]processInfo{{pid: 3, group: 7, started: 1}}, false},
		"it is empty":               {[]processInfo{{pid: inside, session: 9, started: hour}}, false},
	} {
		require.Equal(t, tc.persists, ours.persists(tc.table, func(pid int) bool { return pid == inside }), name)
	}
}

func TestAMachineIsKnownUnderAnotherName(t *testing.T) {
	here := Machine{Host: "laptop.home", ID: "one", Boot: "today"}
	for there, same := range map[Machine]bool{
		{Host: "laptop.office", ID: "one", Boot: "yesterday"}: true,
		{Host: "laptop.office", Boot: "today"}:                true,
		{Host: "laptop.home"}:                                 true,
		{Host: "laptop.home", ID: "two", Boot: "other"}:       false,
		{Host: "laptop.office"}:                               false,
		{}:                                                    false,
	} {
		require.Equal(t, same, here.Same(there), there)
	}
	require.NotEmpty(t, ThisMachine().Boot)
	require.True(t, Self().Alive())
	require.False(t, (Self() + "0").Alive())
}

func TestProcessesAreNamed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "tree"), 0o700))
	spec := Spec{
		Argv: []string{"sleep", "999"}, Dir: filepath.Join(dir, "tree"), Env: os.Environ(), Group: NewGroup(),
	}
	p, err := NewRunner().Start(t.Context(), spec)
	require.NoError(t, err)
	defer p.Close()
	require.Eventually(t, func() bool { return nameOf(p.pid) == "sleep" }, time.Minute, time.Millisecond)
	inside, beside := UsersOf(dir), UsersOf(filepath.Join(dir, "tr"))
	stopped, err := spec.Group.StopAndName(time.Second, nil, nil)
	require.NoError(t, err)
	require.Equal(t, []string{"sleep"}, inside)
	require.Empty(t, beside)
	require.Equal(t, []string{"sleep"}, stopped)
	require.Empty(t, UsersOf(dir))
}

func TestLaterChildrenDoNotIgnoreSIGTTOU(t *testing.T) {
	if signal.Ignored(syscall.SIGTTOU) {
		t.Skip("the test itself was started so")
	}
	traps := func() string {
		out, err := exec.CommandContext(t.Context(), "bash", "-c", "trap : TTOU; trap -p TTOU").Output()
		require.NoError(t, err)
		return string(out)
	}
	before := traps()
	withoutSIGTTOU(func() {})
	require.Equal(t, before, traps(), "a shell cannot trap what it was told to ignore")
}

func TestAStoredGroupFindsItsMembers(t *testing.T) {
	for name, tracked := range map[string]bool{"by id": false, "by session": true} {
		t.Run(name, func(t *testing.T) {
			spec := shell("exec sleep 999")
			spec.Group = NewGroup()
			spec.Group.tracker.enabled = spec.Group.tracker.enabled || tracked
			var sessions atomic.Value
			spec.Group.StoreMembers(func(data []byte) { sessions.Store(data) })
			p, err := NewRunner().Start(t.Context(), spec)
			require.NoError(t, err)
			defer p.Close()
			defer spec.Group.Stop(time.Second, nil) //nolint:errcheck // only after a failure

			stored, err := json.Marshal(spec.Group)
			require.NoError(t, err)
			require.Equal(t, fmt.Sprint(spec.Group.id), string(stored))
			restored := NewGroup() // with another id, only the sessions lead to the process
			if !tracked {
				require.NoError(t, json.Unmarshal(stored, &restored))
			}
			if data, isStored := sessions.Load().([]byte); isStored {
				restored.RestoreMembers(data, "")
			}
			require.Equal(t, []int{p.pid}, restored.members())
		})
	}
}
