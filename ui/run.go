package ui

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/record"
	"devtask/ui/logview"
	"devtask/ui/plain"
)

const (
	// The least that is worth a pane.
	paneRows, paneColumns = 5, 60
	// pollEvery is how many ticks lie between two looks at another process's run.
	pollEvery = 3
)

// runScreen shows runs as a tree, beside the output of their stages.
type runScreen struct {
	*app
	cursor
	calls []*call
	// stored is a run that is shown by its id, and may be another process's.
	stored record.ID

	nodes []node
	focus string
	// entered is the node that gets the keys, and left the one that the user took them from.
	entered, left string
	sizes         map[string]proc.Size
	// steered is set once the user has moved, and failureShown once a failure has had the focus.
	steered, failureShown, zoomed bool
}

func newRunScreen(a *app, c *call, stored record.ID) *runScreen {
	s := &runScreen{app: a, stored: stored, sizes: map[string]proc.Size{}}
	if c != nil {
		s.add(c)
	}
	return s
}

func (s *runScreen) add(c *call) {
	s.calls = append(s.calls, c)
	s.followAgain()
}

// followAgain lets the focus follow the action, as it does at the start.
func (s *runScreen) followAgain() {
	s.steered = false
	s.failureShown = false
}

// ids leaves out a run that has been run again on this screen.
func (s *runScreen) ids() []record.ID {
	var ids []record.ID
	if s.stored != "" {
		ids = append(ids, s.stored)
	}
	for _, c := range s.calls {
		for _, id := range c.runIDs() {
			if i := slices.Index(ids, s.board.run(id).RetryOf); i >= 0 {
				ids[i] = id
			} else {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func (s *runScreen) refresh() (live bool) {
	elsewhere := s.stored != "" && !s.board.owns(s.stored) && s.board.run(s.stored).Status == record.Running
	if elsewhere && s.board.feed(s.stored) == nil && s.frame%pollEvery == 0 {
		if run, err := s.Engine.Load(s.stored); err == nil {
			s.board.store(run)
		}
	}
	s.nodes = s.nodes[:0]
	for _, id := range s.ids() {
		run := s.board.run(id)
		s.nodes = append(s.nodes, nodesOf(&run)...)
		live = live || run.Status == record.Running
		if takesKeys := func(s record.Stage) bool { return s.Input }; run.Status == record.Running &&
			(id == s.stored || slices.ContainsFunc(run.AllStages(), takesKeys)) {
			s.follow(id)
		}
	}
	if s.entered == "" || s.screenOf(s.current()) == nil || s.current().key() != s.entered {
		s.refocus()
	}
	s.enterIfAsked()
	return live
}

// refocus follows the action until the user steers, and goes to the first failure
// even then, unless they are reading in zoom.
func (s *runScreen) refocus() {
	find := func(matches func(node) bool) int { return slices.IndexFunc(s.nodes, matches) }
	at := find(func(n node) bool { return n.key() == s.focus })
	failed := find(func(n node) bool { return n.stage != nil && n.stage.Failed() })
	if at < 0 { // a new round of --watch
		s.followAgain()
	}
	switch running := find(func(n node) bool { return n.live() && n.stage.Status == record.Running }); {
	case failed >= 0 && !s.failureShown && !s.zoomed:
		at = failed
		s.failureShown = true
		s.steered = true
	case s.steered || at >= 0 && s.nodes[at].hasLog() && s.nodes[at].stage.Status == record.Running:
	case running >= 0:
		at = running
	default:
		for i, n := range s.nodes {
			if n.hasLog() && (at < 0 || !s.nodes[at].hasLog() || n.stage.StartedAt.After(s.nodes[at].stage.StartedAt)) {
				at = i
			}
		}
	}
	s.at = max(0, at)
	s.focus = s.current().key()
}

func (s *runScreen) current() node {
	if s.at >= len(s.nodes) {
		return node{run: &record.Run{}}
	}
	return s.nodes[s.at]
}

func (s *runScreen) view() *logview.View {
	if n := s.current(); n.hasLog() {
		return s.pane(*n.stage).View
	}
	return nil
}

func (s *runScreen) log() string {
	if n := s.current(); n.hasLog() {
		return n.stage.Log
	}
	return ""
}

func (s *runScreen) steer(by int) {
	if v := s.view(); s.zoomed && v != nil {
		v.Scroll(by)
		return
	}
	s.move(by, len(s.nodes))
	s.focus = s.current().key()
	s.steered = true
}

func (s *runScreen) nextLog(direction int) {
	for step := 1; step <= len(s.nodes); step++ {
		if at := (s.at + direction*step + len(s.nodes)) % len(s.nodes); s.nodes[at].hasLog() {
			s.at = at
			s.focus = s.nodes[at].key()
			s.steered = true
			return
		}
	}
}

func (s *runScreen) wheel(rows int) {
	if v := s.view(); v != nil {
		atEnd := v.Scroll(rows)
		v.Follow = atEnd && rows > 0
	}
}

func (s *runScreen) title() string {
	run := s.current().run
	where := plain.Where(*run)
	if !run.Isolated {
		where = s.Theme.Selected(" " + where + " ")
	}
	return fmt.Sprintf(
		"%s %s %s",
		s.Theme.Bold(text.Safe(cmp.Or(run.Name, run.Task))),
		where,
		s.Theme.Dim("run "+string(run.ID)),
	)
}

func (s *runScreen) toggleFollow(v *logview.View) {
	v.Follow = !v.Follow
	s.steered = !v.Follow
}

func (s *runScreen) bindings() []binding {
	run := s.current().run
	onView := func(change func(*logview.View)) func() tea.Cmd {
		return does(func() {
			if v := s.view(); v != nil {
				change(v)
			}
		})
	}
	var own []binding
	if s.screenOf(s.current()) != nil {
		own = append(own, binding{"enter", "type to this stage", "type", does(s.enter)})
	}
	if run.Status == record.Running {
		own = append(own, binding{"c", "cancel this task", "cancel", does(func() { s.cancel(run.ID) })})
	} else if run.Dir != "" {
		own = append(own, binding{"enter", "open the result", "result", func() tea.Cmd { return s.showResult(run.ID) }})
		if run.Repeatable() {
			own = append(own, binding{"r", "run this task again", "again", func() tea.Cmd { return s.again(*run) }})
		}
	}
	if s.zoomed {
		own = append(own, binding{"esc", "leave the zoom", "", does(func() { s.zoomed = false })})
	}
	return slices.Concat(own, []binding{
		{"up k", "up; scroll in zoom", "", does(func() { s.steer(-1) })},
		{"down j", "down; scroll in zoom", "", does(func() { s.steer(1) })},
		{"tab", "next pane", "pane", does(func() { s.nextLog(1) })},
		{"shift+tab", "previous pane", "", does(func() { s.nextLog(-1) })},
		{"z", "zoom this pane", "zoom", does(func() { s.zoomed = !s.zoomed })},
		{"f", "follow, or stop", "follow", onView(s.toggleFollow)},
		{"left h", "scroll left", "", onView(func(v *logview.View) { v.Pan(-8) })},
		{"right l", "scroll right", "", onView(func(v *logview.View) { v.Pan(8) })},
	}, s.viewBindings(s.view), []binding{
		{"o", "read the log in $PAGER", "pager", func() tea.Cmd { return s.openLog(s.log(), "PAGER", "less") }},
		{"e", "open the log in $EDITOR", "", func() tea.Cmd { return s.openLog(s.log(), "EDITOR", "vi") }},
	})
}

func (s *runScreen) cancel(id record.ID) {
	s.flash = "Stopping, then saving."
	if feed := s.board.feed(id); feed != nil && !s.board.owns(id) {
		feed.Cancel()
	} else if !s.board.owns(id) {
		s.flash = "That run cannot be reached; stop it in its own terminal."
	}
	s.board.each(func(c *call) { c.control.Cancel(id) })
}

// showResult goes back to the result if that is where the user came from.
func (s *runScreen) showResult(id record.ID) tea.Cmd {
	if n := len(s.screens); n > 1 {
		if below, ok := s.screens[n-2].(*resultScreen); ok && below.id == id {
			return s.back()
		}
	}
	return s.push(newResult(s.app, id))
}

func (s *runScreen) again(run record.Run) tea.Cmd {
	if !run.Isolated && s.board.busy() {
		s.flash = "Tasks in place run one after another. Wait for the others."
		return nil
	}
	return s.launch(func(ctx context.Context, e *task.Engine) ([]task.Job, error) {
		if run.Isolated {
			return oneJob(e.PlanRetry(ctx, run.ID, nil))
		}
		if run.Call.IsCommand() {
			return e.PlanExec(ctx, run.Call.Argv)
		}
		return e.Plan(ctx, run.Call.Words(run.Task), run.Call.Args)
	})
}

func oneJob(job task.Job, err error) ([]task.Job, error) { return []task.Job{job}, err }
