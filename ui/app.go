package ui

import (
	"context"
	"io"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/crash"
	"devtask/internal/proc"
	"devtask/task/history"
	"devtask/task/record"
)

const tickInterval = 80 * time.Millisecond

// wheelRows is how far a notch of the wheel scrolls.
var wheelRows = map[tea.MouseButton]int{tea.MouseButtonWheelUp: -3, tea.MouseButtonWheelDown: 3}

// screen is one page of the interface.
type screen interface {
	title() string
	bindings() []binding
	// body returns at most height lines.
	body(width, height int) []string
	// wheel scrolls by rows, down if positive.
	wheel(rows int)
	// refresh is called on every tick and change. It reports whether more are needed.
	refresh() (live bool)
}

// action is a message that carries its own handling, so that the code which
// starts some work and the code which shows its result stand together.
type action func() tea.Cmd

type app struct {
	Options
	ctx context.Context //nolint:containedctx // the life of the interface
	// life ends only with the interface itself.
	life     context.Context //nolint:containedctx // as said
	followed map[record.ID]bool
	board    *board
	first    *call

	width, height int
	screens       []screen
	dialog        *dialog
	flash         string
	panes         map[string]*pane
	history       []history.Summary

	paneClock int
	frame     int
	ticking   bool
	leaving   bool
	// watching is set between two rounds of --watch.
	watching bool
	// shown are the calls that have a screen, and handled those whose end was dealt with.
	shown, handled map[*call]bool
	notesSeen      int
}

func newApp(ctx context.Context, options Options) *app {
	a := &app{
		Options:  options,
		ctx:      ctx,
		life:     context.WithoutCancel(ctx),
		followed: map[record.ID]bool{},
		board:    newBoard(options.Stdin),
		panes:    map[string]*pane{},
		shown:    map[*call]bool{},
		handled:  map[*call]bool{},
	}
	a.history, _ = a.Engine.Runs()
	if feed := options.Attached; feed != nil {
		run := feed.Run()
		a.followed[run.ID] = true
		a.board.store(run)
		a.screens = []screen{newRunScreen(a, nil, run.ID)}
		go a.board.relay(run.ID, feed, true)
	} else if options.Call == nil {
		a.screens = []screen{newPicker(a)}
	}
	return a
}

func (a *app) Init() tea.Cmd {
	if a.Call != nil {
		a.first = a.board.start(a.ctx, a.Hurry, a.Call)
	}
	signalled := func() tea.Msg {
		<-a.ctx.Done()
		return action(a.leave)
	}
	return tea.Batch(a.listen, signalled, func() tea.Msg { return action(a.sync) })
}

// listen waits for the engine.
func (a *app) listen() tea.Msg {
	select {
	case <-a.board.bell:
		return action(func() tea.Cmd {
			// A pause lets a burst of events become one frame.
			listenLater := func(time.Time) tea.Msg { return a.listen() }
			return tea.Batch(a.sync(), tea.Tick(a.pause(), listenLater))
		})
	case l := <-a.board.loans:
		return action(func() tea.Cmd {
			return a.handOver(func() {
				if l.banner != "" {
					_, _ = io.WriteString(a.Stdout, l.banner+"\n")
				}
				close(l.lent)
				<-l.returned
			}, a.listen)
		})
	case <-a.board.closed:
		return nil
	}
}

// pause is short while the user waits for the echo of their keys.
func (a *app) pause() time.Duration {
	if s, ok := a.top().(*runScreen); ok && s.entered != "" {
		return time.Millisecond
	}
	return time.Second / 30
}

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case action:
		cmd = msg()
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
		a.resized()
	case tea.KeyMsg:
		crash.Panic("ui")
		cmd = tea.Batch(a.keys(msg), a.sync())
	case tea.MouseMsg:
		rows := wheelRows[msg.Button]
		if a.dialog != nil {
			a.dialog.scroll(rows)
		} else if rows != 0 && a.top() != nil {
			a.top().wheel(rows)
		}
	}
	return a, cmd
}

func (a *app) resized() {
	if a.width <= 0 || a.height <= 0 { // a terminal that does not know its size
		a.width, a.height = 80, 24
	}
	a.board.change(func() {
		a.board.pane = proc.Size{Columns: max(20, a.width-sideWidth(a.width)-2), Rows: max(5, a.height-chromeRows-2)}
	})
}

func (a *app) top() screen {
	if len(a.screens) == 0 {
		return nil
	}
	return a.screens[len(a.screens)-1]
}

func (a *app) push(s screen) tea.Cmd {
	a.screens = append(a.screens, s)
	return nil
}

func (a *app) back() tea.Cmd {
	if len(a.screens) > 1 {
		a.screens = a.screens[:len(a.screens)-1]
	}
	return nil
}

// leave closes the interface as soon as every call has saved its results.
func (a *app) leave() tea.Cmd {
	a.leaving = true
	a.dialog = nil
	return a.sync()
}

// sync brings the screens up to date with the board. It keeps the clock
// ticking only while something moves, so that an idle interface draws nothing.
func (a *app) sync() tea.Cmd {
	var begun, ended []*call
	a.board.each(func(c *call) {
		if len(c.ids) > 0 && !a.shown[c] {
			a.shown[c] = true
			begun = append(begun, c)
		}
		if c.over && !a.handled[c] {
			a.handled[c] = true
			ended = append(ended, c)
		}
		if notes := a.board.notes; len(notes) > a.notesSeen {
			a.flash = notes[len(notes)-1]
			a.notesSeen = len(notes)
		}
	})
	a.watching = a.board.waiting()
	for _, c := range begun {
		a.show(c)
	}
	for _, c := range ended {
		a.callEnded(c)
	}
	busy := a.board.busy()
	// A call from the command line ends the interface, unless a cell of its grid is open.
	attachedEnded := a.Attached != nil && a.Attached.Run().Status != record.Running
	if !busy && (a.leaving || attachedEnded || a.first != nil && len(a.screens) <= 1) {
		return tea.Quit
	}
	live := false
	if top := a.top(); top != nil {
		live = top.refresh()
	}
	moving := live || busy && !a.watching
	if a.ticking || !moving {
		return nil
	}
	a.ticking = true
	return tea.Tick(tickInterval, func(time.Time) tea.Msg {
		return action(func() tea.Cmd {
			a.ticking = false
			a.frame++
			return a.sync()
		})
	})
}

// handOver leaves the full screen for as long as use takes.
func (a *app) handOver(use func(), then tea.Cmd) tea.Cmd {
	return tea.Exec(borrower(use), func(error) tea.Msg {
		return action(func() tea.Cmd { return tea.Batch(tea.EnableMouseCellMotion, then) })
	})
}

type borrower func()

func (b borrower) Run() error {
	b()
	return nil
}

func (borrower) SetStdin(io.Reader)  {}
func (borrower) SetStdout(io.Writer) {}
func (borrower) SetStderr(io.Writer) {}

// lastRun is a task's latest run that is over and matches.
func (a *app) lastRun(name string, matches func(history.Summary) bool) (history.Summary, bool) {
	i := slices.IndexFunc(a.history, func(s history.Summary) bool {
		return s.Task == name && s.Status != record.Running && matches(s)
	})
	if i < 0 {
		return history.Summary{}, false
	}
	return a.history[i], true
}
