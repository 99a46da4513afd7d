package board

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/live"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/task/stage"
)

// stateWithCall has one own call, which has begun with some runs.
func stateWithCall(kind record.Kind, ids ...record.ID) *State {
	s := &State{
		Runs: map[record.ID]*Run{}, Reviews: map[record.ID]Review{}, rounds: map[record.ID]position{},
		Calls: []Call{{control: live.NewControl()}},
	}
	beginRound(s, kind, ids...)
	return s
}

func beginRound(s *State, kind record.Kind, ids ...record.ID) {
	var plans []plan.Planned
	for _, id := range ids {
		plans = append(plans, plan.Planned{Plan: plan.Plan{ID: id, Kind: kind, IsAlone: true}})
	}
	s.beginRound(&s.Calls[0], plans)
}

func TestUpdate(t *testing.T) {
	ends := func(kind record.Kind, status record.Status) run.Update {
		return live.State{Run: record.Run{ID: "a", Kind: kind, Status: status}}.AsUpdate()
	}
	asks := func(isWaiting bool) run.Update {
		return run.EventUpdate(record.Event{Run: "a", Stage: &record.Stage{Name: "ask", Waiting: isWaiting}})
	}
	passes, fetching := ends(record.KindRun, record.Pass), run.ProgressUpdate("a", "fetching")
	draws := run.Update{Run: "a", Screens: map[string]*stage.Screen{"ask": {}}}
	for name, c := range map[string]struct {
		isStopping bool
		updates    []run.Update
		// The status is Running if it is left out.
		status    record.Status
		progress  string
		hasScreen bool
		alerts    int
	}{
		"progress is shown":        {updates: []run.Update{fetching}, progress: "fetching"},
		"an event clears progress": {updates: []run.Update{fetching, asks(false)}},
		"a screen leaves progress": {updates: []run.Update{fetching, draws}, progress: "fetching", hasScreen: true},
		"the end alerts once":      {updates: []run.Update{passes, passes}, status: record.Pass, alerts: 1},
		"the end hides screens":    {updates: []run.Update{draws, passes}, status: record.Pass, alerts: 1},
		"each question alerts":     {updates: []run.Update{asks(true), asks(true), asks(false), asks(true)}, alerts: 2},
		"a stopped run is silent":  {isStopping: true, updates: []run.Update{passes}, status: record.Pass},
		"an interrupted run is silent": {
			updates: []run.Update{ends(record.KindRun, record.Interrupted)}, status: record.Interrupted,
		},
		"one run of --each is silent": {updates: []run.Update{ends(record.KindEach, record.Fail)}, status: record.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			s := stateWithCall(record.KindRun, "a")
			if c.isStopping {
				s.markStopping("a")
			}
			shared := s.Run("a")
			before := *shared
			for _, u := range c.updates {
				s.update(u)
			}
			after := s.Run("a")
			require.Equal(t, cmp.Or(c.status, record.Running), after.Status)
			require.Equal(t, c.progress, after.Progress)
			require.Equal(t, c.hasScreen, after.Screen("ask") != nil)
			require.Equal(t, c.alerts, s.Alert.Count)
			require.False(t, after.Stopping)
			require.Equal(t, before, *shared, "an earlier state has changed")
		})
	}
}

func TestARunThatIsFirstSeenAfterItsEndRaisesNoAlert(t *testing.T) {
	s := stateWithCall(record.KindRun)
	s.updateRecord(record.Run{ID: "stored", Status: record.Fail})
	require.Equal(t, record.Fail, s.Run("stored").Status)
	require.Zero(t, s.Alert.Count)
}

func TestNotesAreBounded(t *testing.T) {
	s := stateWithCall(record.KindRun)
	for range notesKept {
		s.update(run.Update{Note: "earlier"})
	}
	s.update(run.Update{Note: "last"})
	require.Len(t, s.Notes, notesKept)
	require.Equal(t, Notice{notesKept + 1, "last"}, s.Notice)
	require.Empty(t, s.Runs)
}

func TestANewRoundReplacesTheRunsOfTheLast(t *testing.T) {
	s := stateWithCall(record.KindWatch, "a1", "b1", "c1")
	beginRound(s, record.KindWatch, "a2", "b2")
	for earlier, latest := range map[record.ID]record.ID{"a1": "a2", "b1": "b2", "c1": "b2", "a2": "a2", "x": "x"} {
		require.Equal(t, latest, s.Latest(earlier), earlier)
	}
	require.Len(t, s.Runs, 2)
	require.True(t, s.IsWatched("a2"))

	for range roundsKept + 1 {
		beginRound(s, record.KindWatch, "later")
	}
	require.Equal(t, record.ID("a1"), s.Latest("a1"))
}

func TestTheEndOfAnEachAlertsWithItsFirstFailure(t *testing.T) {
	for name, c := range map[string]struct {
		second     record.Status
		isStopping bool
		alerted    record.ID
	}{
		"all pass":  {second: record.Pass, alerted: "a"},
		"one fails": {second: record.Fail, alerted: "b"},
		"stopped":   {second: record.Fail, isStopping: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := stateWithCall(record.KindEach, "a", "b")
			s.Calls[0].Stopping = c.isStopping
			s.endCall(&s.Calls[0], []record.Run{
				{ID: "a", Kind: record.KindEach, Status: record.Pass},
				{ID: "b", Kind: record.KindEach, Status: c.second},
			}, nil)
			require.Equal(t, c.alerted, cmp.Or(s.Alert.Run, &Run{}).ID)
			require.Empty(t, s.Open())
		})
	}
}

func TestARunThatWasLeftRunningHasNoScreenToTypeTo(t *testing.T) {
	s := stateWithCall(record.KindRun, "a")
	s.update(run.Update{Run: "a", Screens: map[string]*stage.Screen{"ask": {}}})
	require.NotNil(t, s.Run("a").Input)
	s.endCall(&s.Calls[0], nil, nil)
	require.Nil(t, s.Run("a").Input)
	require.Nil(t, s.Run("a").Screen("ask"))
}
