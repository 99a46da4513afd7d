package ui

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/internal/crash"
	"devtask/task/record"
	"devtask/ui/board"
	"devtask/ui/runs"
	"devtask/ui/screen"
	"devtask/ui/tasks"
)

const tickInterval = 80 * time.Millisecond

// area is a part of the screen that can have the keys.
type area int

const (
	onTasks area = iota
	onRuns
	onPage
)

// The app's own messages.
type (
	boardChanged struct{}
	signalled    struct{}
	// handedBack follows a time in which another program had the terminal.
	handedBack struct{ complaint string }
	// loanReturned is the same for a call that had borrowed it.
	loanReturned struct{}
	// answer is what a child's Work returned.
	answer struct{ msg tea.Msg }
)

// app lays out the child models, feeds them, and carries out what they ask for.
type app struct {
	Options
	ctx   context.Context //nolint:containedctx // ends with a signal
	board *board.Board
	state *board.State

	// The panels are nil when the interface shows one call or one run.
	tasks *tasks.Panel
	runs  *runs.Panel
	// trail is the pages that esc goes back through. The last is shown.
	trail []screen.Page
	// cameFrom is the panel that esc leads to from the first page.
	focus, cameFrom area
	dialog          screen.Dialog
	// flash stands in the footer until the next key.
	flash string

	calls       []*ownCall
	noticesSeen int
	notifier    notifier
	// typedAt is when a stage was last sent a key. cutOffAt is when it stopped taking them, and moves
	// on with each key that is dropped for that.
	typedAt, cutOffAt time.Time

	width, height int
	// frame is the screen as it was last drawn, and zones are its parts that take the mouse.
	frame string
	zones screen.Zones
	ticks int

	isTicking, isLeaving bool
	// cmds are those that the present message has led to.
	cmds []tea.Cmd
}

func newApp(ctx context.Context, options Options) *app {
	a := &app{Options: options, ctx: ctx, board: board.New(ctx, options.Engine, options.Stdin), focus: onPage}
	a.notifier = notifier{to: options.Stdout}
	switch {
	case options.Attached != nil:
		a.board.Attach(options.Attached)
		a.board.Estimate()
		a.state = a.board.State()
		a.show(screen.At(screen.Output, options.Attached.Run().ID))
	case options.Call != nil:
		a.board.Estimate()
		a.state = a.board.State()
	default:
		a.board.Poll()
		a.state = a.board.State()
		a.tasks, a.runs, a.focus = tasks.New(ctx, a.state), runs.New(a.state), onTasks
	}
	return a
}

func (a *app) isDashboard() bool { return a.tasks != nil }

func (a *app) Init() tea.Cmd {
	if a.Call != nil {
		a.start(&ownCall{isFirst: true}, a.Call)
	}
	awaitSignal := func() tea.Msg {
		<-a.ctx.Done()
		return signalled{}
	}
	return tea.Batch(a.listen, awaitSignal, a.settle())
}

// listen waits for the board.
func (a *app) listen() tea.Msg {
	select {
	case <-a.board.Changed:
		return boardChanged{}
	case loan := <-a.board.Loans:
		return loan
	case <-a.board.Closed():
		return nil
	}
}

// View only hands over the frame. That is drawn when something has changed.
func (a *app) View() string { return a.frame }

func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.KeyMsg:
		crash.Panic("ui")
		a.keys(msg)
	case tea.MouseMsg:
		a.mouse(msg)
	case tea.WindowSizeMsg:
		a.resize(msg.Width, msg.Height)
	case boardChanged:
		a.refresh()
		a.cmds = append(a.cmds, tea.Tick(a.pause(), func(time.Time) tea.Msg { return a.listen() }))
	case *board.Loan:
		a.lend(msg)
	case handedBack:
		a.takeBack(msg.complaint)
	case loanReturned:
		a.takeBack("")
		a.cmds = append(a.cmds, a.listen)
	case signalled:
		a.leave()
	case screen.Tick:
		hasChanged := a.tick()
		if !hasChanged {
			return a, a.flush()
		}
	case answer:
		a.tell(msg.msg)
		if held, ok := msg.msg.(screen.Holder); ok {
			held.ReleaseIfUnclaimed()
		}
	default:
		a.passUnknown(msg)
	}
	return a, a.settle()
}

// pause lets a burst of events become one frame. It is short while the user waits for an echo.
func (a *app) pause() time.Duration {
	if a.typist() != nil {
		return time.Millisecond
	}
	return time.Second / 30
}

// tick reports whether it has changed anything.
func (a *app) tick() bool {
	a.isTicking = false
	a.ticks++
	if a.shown() == nil {
		return false
	}
	intent := a.shown().Update(screen.Tick{})
	a.carryOut(intent)
	return intent != nil || a.isAnimated()
}

// isAnimated is for a call that has the screen to itself. A dashboard is left open all day, and
// repaints only for news.
func (a *app) isAnimated() bool {
	isAtWork := func(run *board.Run) bool { return !run.Waiting }
	return !a.isDashboard() && slices.ContainsFunc(a.state.Live(), isAtWork)
}

// tell gives a message to every model.
func (a *app) tell(msg tea.Msg) {
	var intents screen.All
	if a.isDashboard() {
		intents = append(intents, a.tasks.Update(msg), a.runs.Update(msg))
	}
	for _, page := range a.trail {
		intents = append(intents, page.Update(msg))
	}
	a.carryOut(intents)
}

// refresh brings the models up to date with the board.
func (a *app) refresh() {
	before := a.state
	a.state = a.board.State()
	a.tell(a.state)
	if notice := a.state.Notice; notice.Count > a.noticesSeen {
		a.flash, a.noticesSeen = notice.Text, notice.Count
	}
	a.flashConfigErr(before.ConfigErr, a.state.ConfigErr)
	a.followCalls()
	for _, id := range a.inView() {
		if !a.state.IsOwn(id) && a.isDashboard() && before.Run(id).IsLive() {
			a.offerResult(a.state.Run(id).Run)
		}
	}
}

// flashConfigErr tells of a config that has just broken, and takes that back once it is mended.
func (a *app) flashConfigErr(before, now error) {
	switch {
	case before == nil && now != nil && a.isDashboard():
		a.flash = now.Error()
	case before != nil && now == nil && a.flash == before.Error():
		a.flash = ""
	}
}

// settle ends each update: it draws the frame, and starts the work that this has shown to be due.
func (a *app) settle() tea.Cmd {
	if a.isOver() {
		return tea.Quit
	}
	a.arrange()
	a.noteCutOff()
	a.draw()
	if a.isDashboard() {
		a.board.Count(a.runs.InSight())
	}
	if a.focus == onTasks {
		a.carryOut(a.tasks.Update(screen.Drawn{}))
	} else if a.shown() != nil {
		a.carryOut(a.shown().Update(screen.Drawn{}))
	}
	a.notify()
	return a.flush()
}

// flush keeps the clock going only while a page is live.
func (a *app) flush() tea.Cmd {
	if !a.isTicking && a.shown() != nil && a.shown().IsLive() {
		a.isTicking = true
		a.cmds = append(a.cmds, tea.Tick(tickInterval, func(time.Time) tea.Msg { return screen.Tick{} }))
	}
	cmds := a.cmds
	a.cmds = nil
	return tea.Batch(cmds...)
}

// isOver is true once every call has saved or been left, if the interface is to close then. That
// of one call stays while the user reads another page, such as a cell of its grid.
func (a *app) isOver() bool {
	if slices.ContainsFunc(a.calls, func(c *ownCall) bool { return !c.isOver }) {
		return false
	}
	attachedIsOver := a.Attached != nil && a.state.Run(a.Attached.Run().ID).Status != record.Running
	return a.isLeaving || (attachedIsOver || a.Call != nil) && len(a.trail) <= 1
}
