package live

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/task/stage"
)

// drain closes an outbox, and returns what its client reads.
func drain(t *testing.T, o *outbox) (responses []response) {
	t.Helper()
	var sent bytes.Buffer
	o.close()
	o.writeTo(&sent)
	for line := range bytes.Lines(sent.Bytes()) {
		var r response
		require.NoError(t, json.Unmarshal(line, &r))
		responses = append(responses, r)
	}
	return responses
}

func warning() run.Update {
	return run.EventUpdate(record.Event{Run: "a", Type: record.Warned, Message: "careful"})
}

func TestAnOutboxGrowsOnlyWithEventsAndNotes(t *testing.T) {
	progress, note := run.ProgressUpdate, run.Update{Note: "note"}
	draw := func(screen *stage.Screen) run.Update {
		return run.Update{Run: "a", Screens: map[string]*stage.Screen{"ask": screen}}
	}
	for name, c := range map[string]struct {
		updates []run.Update
		sent    int
	}{
		"events and notes stay": {[]run.Update{warning(), note, warning(), note}, 4},
		"progress of two runs":  {[]run.Update{progress("a", "1"), progress("b", "2"), progress("a", "3")}, 2},
		"progress, then event":  {[]run.Update{progress("a", "1"), warning()}, 2},
		"event, then progress":  {[]run.Update{warning(), progress("a", "1"), draw(&stage.Screen{})}, 1},
		"a stage that ends":     {[]run.Update{draw(&stage.Screen{Asking: true}), draw(nil)}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			o, want, got := newOutbox(), map[record.ID]State{}, map[record.ID]State{}
			for _, u := range c.updates {
				o.add(response{Update: u})
				want[u.Run] = want[u.Run].With(u)
			}
			sent := drain(t, o)
			for _, r := range sent {
				got[r.Run] = got[r.Run].With(r.Update)
			}
			require.Len(t, sent, c.sent)
			require.Equal(t, want, got)
		})
	}
}

func controlOfOneRun(t *testing.T) (*Control, *ownedRun) {
	t.Helper()
	control := NewControl()
	control.track(t.Context(), []plan.Plan{{ID: "a"}}, run.NoConsole{})
	return control, control.runs["a"]
}

func TestAViewerThatFallsBehindGetsTheWholeState(t *testing.T) {
	control, owned := controlOfOneRun(t)
	viewer := newOutbox()
	require.True(t, owned.subscribe(request{Version: protocolVersion}, viewer))
	for range 10 * maxViewerLag {
		control.publish(warning())
	}
	sent := drain(t, viewer)
	require.LessOrEqual(t, len(sent), maxViewerLag)
	var state State
	for _, r := range sent {
		state = state.With(r.Update)
	}
	require.Len(t, state.Warnings, 10*maxViewerLag)
}

func TestWhichViewersAreRefused(t *testing.T) {
	viewer := request{Version: protocolVersion}
	for name, c := range map[string]struct {
		earlier int
		first   request
		refusal string
	}{
		"the last that fits": {maxViewers - 1, viewer, "^$"},
		"one too many":       {maxViewers, viewer, "already has 64 viewers"},
		"stop always fits":   {maxViewers, request{Version: protocolVersion, IsStop: true}, "^$"},
		"another version":    {0, request{Version: protocolVersion + 1}, "another version"},
	} {
		t.Run(name, func(t *testing.T) {
			_, owned := controlOfOneRun(t)
			for range c.earlier {
				owned.subscribe(viewer, newOutbox())
			}
			responses := newOutbox()
			owned.subscribe(c.first, responses)
			require.Regexp(t, c.refusal, drain(t, responses)[0].Refusal)
		})
	}
}

// A detached run may outlive an upgrade, so its viewer may be of another release.
func TestTheLinesOfVersion1AreUnderstood(t *testing.T) {
	r, ok := requestReader(strings.NewReader(`{"version":1,"run":"a","isStop":true,"cancel":true}`), maxRequest)()
	require.True(t, ok)
	require.Equal(t, request{Version: protocolVersion, Run: "a", IsStop: true, Cancel: true}, r)

	var first response
	require.NoError(t, json.Unmarshal([]byte(`{"events":[{"run":"a","record":{"id":"a","status":"running"}}],
		"progress":"fetching","screens":{"ask":{"asking":true}}}`), &first))
	state := State{}.With(first.Update)
	require.Equal(t, "fetching", state.Progress)
	require.True(t, state.Screen("ask").Asking)
}
