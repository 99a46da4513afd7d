package client

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/config"
	"devtask/task/history"
	"devtask/task/record"
	"devtask/task/run/runstate"
)

func TestWhichVerdictsOfAWorkerAreAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		stage  record.Status
		theirs record.Run
		want   record.Status
	}{
		"a pass":                 {record.Pass, record.Run{Status: record.Pass}, record.Pass},
		"a pass with no stage":   {record.Pending, record.Run{Status: record.Pass}, record.Error},
		"a failure":              {record.Pass, record.Run{Status: record.Fail}, record.Fail},
		"a shutdown of the host": {record.Pass, record.Run{Status: record.Interrupted}, record.Error},
		"an unknown status":      {record.Pass, record.Run{Status: "new"}, record.Error},
		"Ctrl-C in a stage": {
			record.Interrupted, record.Run{Status: record.Interrupted, Signal: int(syscall.SIGINT)}, record.Interrupted,
		},
	} {
		local := record.Run{Stages: []record.Stage{{Name: "test", Status: c.stage}}}
		r := Run{Feed: runstate.NewFeed(local, history.Store{}, nil, nil)}
		r.Plan.Runner = &config.Runner{Name: "box"}
		require.Equal(t, c.want, r.verdictOf(t.Context(), c.theirs, &session{}).Status, name)
	}
}

func TestPathsOfARemoteStageBecomeLocal(t *testing.T) {
	run := record.Run{Stages: []record.Stage{{Name: "test"}}}
	paths := pathMap{dir: "/local/run", checkout: "/local/app"}
	for _, c := range []struct{ theirs, want record.Stage }{
		{record.Stage{Log: "/w/logs/01-a.log", Cwd: "sub"}, record.Stage{Log: "/local/run/logs/01-a.log", Cwd: "sub"}},
		{record.Stage{Log: "/w/run.json", Cwd: "../up"}, record.Stage{Cwd: "."}},
		{record.Stage{Checkout: "/w/app", Cwd: "."}, record.Stage{Checkout: "/local/app", Cwd: "."}},
	} {
		c.theirs.Name, c.want.Name = "test", "test"
		got, isKnown := paths.stage(run, c.theirs, record.StageChanged)
		require.True(t, isKnown)
		require.Equal(t, c.want, got)
	}
	_, isKnown := paths.stage(run, record.Stage{Name: "other"}, record.StageChanged)
	require.False(t, isKnown)
}
