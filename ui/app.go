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
	// terminalRestored is sent when another program has given the terminal back.
	terminalRestored struct {
		complaint string
		then      continuation
	}
	// continuation is what the app goes on with, on the screen's goroutine, after work of its own.
	continuation func() screen.Intent
	// loanReturned is the same for a call that had borrowed it.
	loanReturned struct{}
	// workResult is what a child's Work returned.
	workResult struct{ msg tea.Msg }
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
	// pageStack is the pages that esc goes back through. The last is shown.
	pageStack []screen.Page
	// cameFrom is the panel that esc leads to from the first page.
	focus, cameFrom area
	dialog          screen.Dialog
	// statusLine is shown in the footer until the next key.
	statusLine string

	calls       []*ownCall
	noticesSeen int
	// awaited are the runs that are being stopped, with what is to follow.
	awaited  map[record.ID]continuation
	notifier notifier
	// typedAt is when a stage was last sent a key. inputClosedAt is when it stopped taking them, and
	// is renewed by each key that is dropped because of that.
	typedAt, inputClosedAt time.Time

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
		a.show(screen.At(screen.Output, options.Attached.State().ID))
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
	return tea.Batch(a.listen, awaitSignal, a.finishUpdate())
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

// View returns the last frame, which draw renders only after a change.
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
	case terminalRestored:
		a.restoreTerminal(msg.complaint)
		if msg.then != nil {
			a.handleIntent(msg.then())
		}
	case loanReturned:
		a.restoreTerminal("")
		a.cmds = append(a.cmds, a.listen)
	case signalled:
		a.leave()
	case screen.Tick:
		hasChanged := a.tick()
		if !hasChanged {
			return a, a.pendingCmds()
		}
	case workResult:
		if then, ok := msg.msg.(continuation); ok {
			a.handleIntent(then())
			break
		}
		a.broadcast(msg.msg)
		if held, ok := msg.msg.(screen.Releaser); ok {
			held.ReleaseIfUnclaimed()
		}
	default:
		a.passUnknown(msg)
	}
	return a, a.finishUpdate()
}

// pause lets a burst of events become one frame. It is short while the user waits for an echo.
func (a *app) pause() time.Duration {
	if a.typingPage() != nil {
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
	a.handleIntent(intent)
	return intent != nil || a.isAnimated()
}

// isAnimated is for a call that has the screen to itself. A dashboard is left open all day, and
// repaints only when something changes.
func (a *app) isAnimated() bool {
	isAtWork := func(run *board.Run) bool { return !run.Waiting }
	return !a.isDashboard() && slices.ContainsFunc(a.state.Live(), isAtWork)
}

// broadcast gives a message to every model.
func (a *app) broadcast(msg tea.Msg) {
	var intents screen.All
	if a.isDashboard() {
		intents = append(intents, a.tasks.Update(msg), a.runs.Update(msg))
	}
	for _, page := range a.pageStack {
		intents = append(intents, page.Update(msg))
	}
	a.handleIntent(intents)
}

// refresh brings the models up to date with the board.
func (a *app) refresh() {
	before := a.state
	a.state = a.board.State()
	a.broadcast(a.state)
	if notice := a.state.Notice; notice.Count > a.noticesSeen {
		a.statusLine, a.noticesSeen = screen.InKeys(notice.Text), notice.Count
	}
	a.showConfigErr(before.ConfigErr, a.state.ConfigErr)
	a.followCalls()
	a.followAwaited()
	for _, id := range a.inView() {
		if !a.state.IsOwn(id) && a.isDashboard() && before.Run(id).IsLive() {
			a.offerResult(a.state.Run(id).Run)
		}
	}
}

// showConfigErr shows the error of a config that has just broken, and clears it once that is fixed.
func (a *app) showConfigErr(before, now error) {
	switch {
	case before == nil && now != nil && a.isDashboard():
		a.statusLine = now.Error()
	case before != nil && now == nil && a.statusLine == before.Error():
		a.statusLine = ""
	}
}

// finishUpdate ends each update: it draws the frame, and starts the work that this has shown to be due.
func (a *app) finishUpdate() tea.Cmd {
	if a.isOver() {
		return tea.Quit
	}
	a.arrange()
	a.noteInputClosed()
	a.draw()
	if a.isDashboard() {
		a.board.Review(a.inSight())
	}
	if a.focus == onTasks {
		a.handleIntent(a.tasks.Update(screen.Drawn{}))
	} else if a.shown() != nil {
		a.handleIntent(a.shown().Update(screen.Drawn{}))
	}
	a.notify()
	return a.pendingCmds()
}

// pendingCmds keeps the clock going only while a page is live.
func (a *app) pendingCmds() tea.Cmd {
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
	attachedIsOver := a.Attached != nil && a.state.Run(a.Attached.State().ID).Status != record.Running
	return a.isLeaving || (attachedIsOver || a.Call != nil) && len(a.pageStack) <= 1
}
