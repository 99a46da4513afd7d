package ui

import (
	"context"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/stretchr/testify/require"

	"devtask/internal/gittest"
	"devtask/task"
	"devtask/task/live"
	"devtask/task/record"
	"devtask/task/run"
	"devtask/ui/theme"
)

// dashboard is the interface without a terminal. A test takes Bubble Tea's part.
func dashboard(t *testing.T) *app {
	t.Helper()
	sandbox := gittest.New(t)
	sandbox.Write(sandbox.Path("project/devtask.yaml"), "tasks: {t: 'true'}")
	engine, err := task.Open(t.Context(), task.Options{Dir: sandbox.Path("project"), Env: sandbox.Env})
	require.NoError(t, err)
	a := newApp(t.Context(), Options{Engine: engine, Theme: theme.New(false, false), Hurry: t.Context()})
	t.Cleanup(a.board.Close)
	a.resize(100, 24)
	return a
}

// drawUntil follows the board until a condition holds.
func drawUntil(t *testing.T, a *app, holds func() bool) {
	t.Helper()
	for !holds() {
		select {
		case <-a.board.Changed:
			a.Update(boardChanged{})
		case <-time.After(time.Minute):
			require.FailNow(t, "the board has no more news", a.View())
		}
	}
}

func TestTheFooterHasAllNotesButAnOperationsOwnLines(t *testing.T) {
	a := dashboard(t)
	finish := make(chan struct{})
	apply := func(ctx context.Context, _ *task.Engine, _ run.Console, _ *live.Control) ([]string, error) {
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return []string{"Applied 2 files."}, nil
	}
	a.perform(&ownCall{heading: "Applied"}, apply)
	watch := func(_ context.Context, console run.Console, _ *live.Control) ([]record.Run, error) {
		console.Show(run.Update{Note: "Run k3f9a2 is superseded."})
		return nil, nil
	}
	a.start(&ownCall{}, watch)
	drawUntil(t, a, func() bool { return a.calls[1].isOver })
	require.Contains(t, a.View(), "Run k3f9a2 is superseded.")

	close(finish)
	drawUntil(t, a, func() bool { return a.dialog != nil })
	require.Contains(t, a.View(), "Applied 2 files.")
	require.NotContains(t, a.statusLine, "Applied")
	require.Equal(t, []string{"Run k3f9a2 is superseded.", "Applied 2 files."}, a.state.Notes)
}

func TestCtrlCQuitsWhileACallWhoseRunsAreOverWindsUp(t *testing.T) {
	a := dashboard(t)
	inPlace, err := a.Engine.With(map[string]string{"in-place": "true"})
	require.NoError(t, err)
	jobs, err := inPlace.Plan(t.Context(), []string{"t"}, nil)
	require.NoError(t, err)
	over := jobs[0].Record()
	over.Status = record.Interrupted
	windUp := func(ctx context.Context, console run.Console, _ *live.Control) ([]record.Run, error) {
		console.Show(run.Update{Plans: jobs})
		console.Show(run.EventUpdate(record.Event{Run: over.ID, Record: &over}))
		<-ctx.Done()
		return nil, nil
	}
	a.start(&ownCall{}, windUp)
	drawUntil(t, a, func() bool { return a.shown() != nil && a.state.Run(over.ID).Status == record.Interrupted })

	a.Update(tea.KeyMsg{Type: tea.KeyCtrlC})
	require.True(t, a.isLeaving)
}
