package output

import (
	"testing"

	"github.com/stretchr/testify/require"

	"devtask/task/live"
	"devtask/task/record"
	"devtask/task/stage"
	"devtask/ui/board"
	"devtask/ui/logview"
	"devtask/ui/screen"
	"devtask/ui/theme"
)

// busyBeside is a state with a stage that only prints, and another.
func busyBeside(other record.Stage) *board.State {
	busy := record.Stage{Name: "busy", Status: record.Running, Log: "busy.log"}
	run := record.Run{ID: "run", Status: record.Running, Stages: []record.Stage{busy, other}}
	state := live.State{Run: run, Screens: map[string]*stage.Screen{other.Name: {Asking: true}}}
	return &board.State{Runs: map[record.ID]*board.Run{run.ID: {State: state}}}
}

func TestAStageThatWaitsGetsTheFocusButNotTheKeys(t *testing.T) {
	scrolled := &pane{View: logview.NewView(false)}
	scrolled.Follow = false
	for name, c := range map[string]struct {
		user  func(*Page)
		focus string
	}{
		"the user does nothing": {func(*Page) {}, "ask"},
		"they have chosen":      {func(p *Page) { p.selectNode(0) }, "busy"},
		"they have zoomed":      {func(p *Page) { p.isZoomed = true }, "busy"},
		"they have scrolled":    {func(p *Page) { p.panes["busy.log"] = scrolled }, "busy"},
	} {
		t.Run(name, func(t *testing.T) {
			p := New(t.Context(), theme.New(false, false), true, screen.At(screen.Output, "run"))
			p.Update(busyBeside(record.Stage{Name: "ask", Status: record.Pending}))
			p.Update(screen.Focus(true))
			c.user(p)
			waiting := record.Stage{Name: "ask", Status: record.Running, Log: "ask.log", Input: true, Waiting: true}
			p.Update(busyBeside(waiting))

			require.Equal(t, c.focus, p.current().name)
			_, isTyping := p.TypingTo()
			require.False(t, isTyping)
		})
	}
}
