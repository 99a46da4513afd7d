package record

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func failedWith(code int, passOn bool) Run {
	return Run{
		Status: Fail,
		Call:   Call{OwnExitCode: passOn},
		Stages: []Stage{{Status: Pass, ExitCode: new(0)}, {Status: Fail, ExitCode: &code}},
	}
}

func TestTheExitCodeOfARun(t *testing.T) {
	halted := func(code Code) Run { return Run{Status: Halted, Error: &Problem{Code: code}} }
	for name, c := range map[string]struct {
		run  Run
		want Exit
	}{
		"passed":                       {Run{Status: Pass}, 0},
		"failed":                       {failedWith(7, false), 1},
		"failed, with its own code":    {failedWith(7, true), 7},
		"failed, though it exited 0":   {failedWith(0, true), 1},
		"failed, with no stage":        {Run{Status: Fail, Call: Call{OwnExitCode: true}}, 1},
		"timed out":                    {Run{Status: Timeout}, 124},
		"got a signal":                 {Run{Status: Interrupted, Signal: 15}, 143},
		"a signal outranks a timeout":  {Run{Status: Timeout, Signal: 2}, 130},
		"unsaved outranks a signal":    {Run{Status: Interrupted, Signal: 2, Worktree: "kept"}, 5},
		"stopped for another's fault":  {Run{Status: Interrupted}, 1},
		"a bad config":                 {halted(CodeConfig), 2},
		"out of scope":                 {halted(CodeOutOfScope), 4},
		"a check that wrote":           {halted(CodeCheckWrote), 1},
		"a problem of a later version": {halted("later"), 3},
		"orphaned":                     {Run{Status: Orphaned}, 3},
		"still running":                {Run{Status: Running}, 3},
	} {
		require.Equal(t, c.want, c.run.Exit(), name)
	}
}

func TestTheExitCodeOfSeveralRuns(t *testing.T) {
	var (
		passed    = Run{Status: Pass}
		stopped   = Run{Status: Interrupted}
		timedOut  = Run{Status: Timeout}
		signalled = Run{Status: Interrupted, Signal: 2}
		unsaved   = Run{Status: Error, Worktree: "kept"}
	)
	for name, c := range map[string]struct {
		runs []Run
		want Exit
	}{
		"all passed":                {[]Run{passed, passed}, 0},
		"the first failure":         {[]Run{passed, failedWith(7, true), timedOut}, 7},
		"a stopped run counts last": {[]Run{stopped, timedOut}, 124},
		"but it is no pass":         {[]Run{passed, stopped}, 1},
		"a signal before a failure": {[]Run{timedOut, signalled}, 130},
		"unsaved work before all":   {[]Run{signalled, unsaved, timedOut}, 5},
	} {
		require.Equal(t, c.want, Overall(c.runs), name)
	}
}
