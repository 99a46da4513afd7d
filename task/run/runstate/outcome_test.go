package runstate

import (
	"context"
	"errors"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/internal/proc"
	"devtask/preserve"
	"devtask/task/record"
)

func TestVerdict(t *testing.T) {
	type stages = []record.Stage
	failed := record.Stage{Name: "test", Status: record.Fail, Category: record.CategoryUnknown}
	missing := record.Stage{Name: "test", Status: record.Error, Code: record.CodeToolMissing}
	ctrlC, failFast := proc.Interrupt{Signal: syscall.SIGINT}, errors.New("another task failed")
	for name, c := range map[string]struct {
		setup, stages stages
		cancel, err   error
		status        record.Status
		code          record.Code
	}{
		"no error":                {status: record.Pass},
		"a failed stage":          {stages: stages{failed}, err: Stopped{}, status: record.Fail},
		"a timeout":               {stages: stages{{Status: record.Timeout}}, err: Stopped{}, status: record.Timeout},
		"stopped without a cause": {err: Stopped{}, status: record.Fail},
		"Ctrl-C after a failure":  {stages: stages{failed}, cancel: ctrlC, err: Stopped{}, status: record.Interrupted},
		"--fail-fast":             {cancel: failFast, err: Stopped{}, status: record.Interrupted},
		"--fail-fast, and failed": {stages: stages{failed}, cancel: failFast, err: Stopped{}, status: record.Fail},
		"an error of devtask":     {err: errors.New("disk"), status: record.Error, code: record.CodeInfra},
		"a failed setup command": {
			setup: stages{failed}, err: Stopped{}, status: record.Error, code: record.CodeSetupFailed,
		},
		"a missing tool": {stages: stages{missing}, err: Stopped{}, status: record.Error, code: record.CodeToolMissing},
		"out of scope": {
			err: Stopped{record.CodeOutOfScope.Errorf("x")}, status: record.Halted, code: record.CodeOutOfScope,
		},
		"a check that wrote": {
			err: Stopped{record.CodeCheckWrote.Errorf("x")}, status: record.Fail, code: record.CodeCheckWrote,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			if c.cancel != nil {
				cancel(c.cancel)
			}
			f := &Feed{onEvent: func(record.Event) {}, current: record.Run{Setup: c.setup, Stages: c.stages}}
			got := f.Verdict(ctx, c.err)
			require.Equal(t, c.status, got.Status)
			if c.code == "" {
				require.Nil(t, got.Problem)
			} else {
				require.Equal(t, c.code, got.Problem.Code)
			}
		})
	}
}

func TestLabel(t *testing.T) {
	one := record.Run{Task: "ci", Stages: []record.Stage{{Name: "test", Status: record.Fail}}}
	two := record.Run{Task: "ci", Stages: append([]record.Stage{{Name: "build", Status: record.Pass}}, one.Stages...)}
	followUp := record.Run{Task: "ci", FollowUpOf: "abc123", Origin: &record.Origin{Commit: "1234"}}
	for _, c := range []struct {
		status record.Status
		run    record.Run
		want   preserve.Label
	}{
		{record.Pass, one, preserve.Label{Passed: true, Subject: one.Subject()}},
		{record.Pass, followUp, preserve.Label{Subject: "wip(devtask): ci, on work that did not pass"}},
		{record.Fail, one, preserve.Label{Subject: "wip(devtask): ci failed"}},
		{record.Fail, two, preserve.Label{Subject: "wip(devtask): ci failed at test"}},
		{record.Timeout, one, preserve.Label{Subject: "wip(devtask): ci timed out"}},
		{record.Interrupted, one, preserve.Label{Subject: "wip(devtask): ci interrupted"}},
	} {
		require.Equal(t, c.want, Outcome{Status: c.status}.Label(c.run))
	}
}

func TestWhichOutcomesAreStoredUnderTheMemoKey(t *testing.T) {
	for name, c := range map[string]struct {
		o    Outcome
		want string
	}{
		"a pass":                {Outcome{Status: record.Pass}, "key"},
		"a pass with changes":   {Outcome{Status: record.Pass, Result: &record.Result{}}, ""},
		"changes to outputs":    {Outcome{Status: record.Pass, Result: &record.Result{}, OnlyOutputs: true}, "key"},
		"a failure":             {Outcome{Status: record.Fail, Result: &record.Result{}}, "key"},
		"a timeout":             {Outcome{Status: record.Timeout}, "key"},
		"an interrupt":          {Outcome{Status: record.Interrupted}, ""},
		"an error of devtask's": {Outcome{Status: record.Error}, ""},
	} {
		c.o.MemoKey = "key"
		require.Equal(t, c.want, c.o.applyTo(record.Run{}).MemoKey, name)
	}
}
