package live

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/stage"
)

// eventsKept is how far a viewer may fall behind and still get each event. Further
// behind, it gets the whole record.
const eventsKept = 64

// hub has the latest state of a call's runs, for viewers to take at their own pace. A
// run never waits for one.
type hub struct {
	mu   sync.Mutex
	runs map[record.ID]*shown
}

// shown is one run in the hub.
type shown struct {
	record   record.Run
	seq      int
	recent   []record.Event
	progress string
	panes    map[string]stage.Keyboard
	screens  map[string]*stage.Screen
	// changed is closed, and replaced, at each change.
	changed chan struct{}
	isOver  bool
	viewers atomic.Int32
}

// seen is what one viewer has of a run.
type seen struct {
	started bool
	seq     int
	screens map[string]*stage.Screen
}

func (h *hub) begin(plans []plan.Plan) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.runs == nil {
		h.runs = map[record.ID]*shown{}
	}
	// Those of an earlier round of --watch are forgotten.
	maps.DeleteFunc(h.runs, func(_ record.ID, run *shown) bool { return run.isOver })
	for _, p := range plans {
		h.runs[p.ID] = &shown{
			record: p.Record(), changed: make(chan struct{}),
			panes: map[string]stage.Keyboard{}, screens: map[string]*stage.Screen{},
		}
	}
}

func (h *hub) change(id record.ID, do func(*shown)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if run := h.runs[id]; run != nil {
		do(run)
		close(run.changed)
		run.changed = make(chan struct{})
	}
}

func (h *hub) find(id record.ID) *shown {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.runs[id]
}

func (h *hub) event(e record.Event) {
	h.change(e.Run, func(run *shown) {
		run.record = run.record.After(e)
		run.seq = e.Seq
		run.progress = ""
		run.recent = append(run.recent[max(0, len(run.recent)-eventsKept):], e)
		if e.Type == record.RunEnded {
			run.recent = []record.Event{e}
		}
	})
}

// over follows the last event, once the run's lease is given up.
func (h *hub) over(id record.ID) { h.change(id, func(run *shown) { run.isOver = true }) }

// Opened implements stage.Panes.
func (h *hub) Opened(id record.ID, name string, pane stage.Keyboard) {
	h.change(id, func(run *shown) { run.panes[name] = pane })
}

// Drawn implements stage.Panes.
func (h *hub) Drawn(id record.ID, name string, screen *stage.Screen) {
	h.change(id, func(run *shown) {
		run.screens[name] = screen
		if screen == nil {
			delete(run.panes, name)
		}
	})
}

func (h *hub) pane(run *shown, name string) stage.Keyboard {
	h.mu.Lock()
	defer h.mu.Unlock()
	return run.panes[name]
}

// since returns what a viewer lacks, and a channel that closes when there is more. That is
// nil once the run is over.
func (h *hub) since(run *shown, has *seen) (news, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	latest := news{Progress: run.progress, Screens: map[string]*stage.Screen{}}
	next := slices.IndexFunc(run.recent, func(e record.Event) bool { return e.Seq == has.seq+1 })
	if has.started && next >= 0 {
		latest.Events = run.recent[next:]
	} else if !has.started || has.seq < run.seq {
		latest.Events = []record.Event{
			{Version: record.Version, Seq: run.seq, Run: run.record.ID, Record: new(run.record)},
		}
	}
	has.started, has.seq = true, run.seq
	for name, screen := range run.screens {
		if has.screens[name] != screen {
			has.screens[name], latest.Screens[name] = screen, screen
		}
	}
	if run.isOver {
		return latest, nil
	}
	return latest, run.changed
}

// hubConsole tells the hub all that it tells a console.
type hubConsole struct {
	Console
	hub *hub
}

func (c hubConsole) Event(e record.Event) {
	c.hub.event(e)
	c.Console.Event(e)
}

func (c hubConsole) Progress(id record.ID, line string) {
	c.hub.change(id, func(run *shown) { run.progress = line })
	c.Console.Progress(id, line)
}
