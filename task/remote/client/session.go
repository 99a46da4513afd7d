package client

import (
	"context"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/internal/text"
	"devtask/task/memo"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/stage"
)

// The most notices and warnings, and the most setup commands, that are accepted from a worker.
const maxMessages, maxSetups = 200, 200

// session shows a remote run as if it were local. It trusts no path that the worker sends.
type session struct {
	Run
	ctx     context.Context //nolint:containedctx // the life of the run
	channel *remote.ClientChannel
	paths   pathMap

	hasStarted bool
	messages   int
	// sinks is keyed by stage.
	sinks map[string]*sink
	logs  []io.Closer
	// panes are the stages whose screens are shown.
	panes map[string]bool

	memoKey    string
	remembered *memo.Hit

	input input
	diffs diffQueue
	// helpers are the goroutines that send to the worker. They end when open is cancelled.
	helpers   sync.WaitGroup
	open      context.Context //nolint:containedctx // cancelled by close
	closeOpen context.CancelFunc
}

// sink is where one stage's output goes.
type sink struct {
	path    string
	log     io.Writer
	streams [remote.Raw + 1]io.Writer
}

func (r Run) newSession(ctx context.Context, paths pathMap) *session {
	s := &session{
		Run:   r,
		ctx:   ctx,
		paths: paths,
		sinks: map[string]*sink{},
		panes: map[string]bool{},
	}
	s.open, s.closeOpen = context.WithCancel(context.WithoutCancel(ctx))
	s.input.ready = make(chan struct{}, 1)
	return s
}

// close may be called more than once.
func (s *session) close() {
	s.closeOpen()
	s.helpers.Wait()
	for name := range s.panes {
		s.Panes.Drawn(s.Plan.ID, name, nil)
	}
	for _, log := range s.logs {
		if err := log.Close(); err != nil {
			s.Feed.Warn("A log is incomplete: %v.", err)
		}
	}
	s.panes, s.logs = nil, nil
}

func (s *session) untilEnd() (*remote.End, error) {
	if s.OfferDiff != nil {
		s.OfferDiff(s.Plan.ID, s.liveDiff)
	}
	for {
		report, data, err := s.channel.Receive()
		switch {
		case err != nil:
			return nil, err
		case report.Problem != nil:
			return nil, remote.WorkerProblem(report.Problem)
		case report.End != nil:
			return report.End, nil
		case report.Output != nil:
			s.print(*report.Output, data)
		case report.Event != nil:
			s.event(*report.Event)
		case report.Drawn != nil:
			s.drawn(*report.Drawn)
		case report.Question != nil:
			s.answer(*report.Question)
		case report.LiveDiff != nil:
			s.diffs.receive(*report.LiveDiff, data)
		case report.StdinReady:
			s.stdinWasRead()
		case report.TerminalReleased:
			s.input.release()
		default:
			s.Feed.Progress(report.Progress)
		}
	}
}

func (s *session) event(e record.Event) {
	switch {
	case e.Type == record.RunStarted && e.Record != nil:
		s.hasStarted, s.paths.workerDir = true, e.Record.Dir
	case e.Step != nil && isWorkerStep(e.Step.Name):
		s.Feed.Emit(record.Event{Type: record.StepChanged, Step: e.Step})
	case e.Type == record.WorktreeMade && s.Feed.State().Path == "":
		s.Feed.Emit(record.Event{Type: e.Type, Path: e.Path})
	case e.Stage != nil:
		s.stageChanged(e.Type, *e.Stage)
	case (e.Type == record.Noticed || e.Type == record.Warned) && s.messages < maxMessages:
		s.messages++
		s.Feed.Emit(record.Event{Type: e.Type, Message: s.paths.message(e.Message)})
	}
}

func (s *session) stageChanged(kind record.EventType, theirs record.Stage) {
	state, isKnown := s.paths.stage(s.Feed.State(), theirs, kind)
	if !isKnown {
		return
	}
	known := s.sinks[state.Name]
	hasNewLog := state.Log != "" && (known == nil || known.path != state.Log)
	if hasNewLog && len(s.logs) < len(s.Plan.Stages())+maxSetups {
		log := stage.Record(state.Log)
		s.sinks[state.Name] = &sink{path: state.Log, log: log}
		s.logs = append(s.logs, log)
	}
	if state.Status != record.Running && state.Input && s.Panes == nil {
		s.input.release()
	}
	s.Feed.Emit(record.Event{Type: kind, Stage: &state})
}

func isWorkerStep(name record.StepName) bool {
	steps := []record.StepName{record.StepCheckout, record.StepSetup, record.StepSave, record.StepTeardown}
	return slices.Contains(steps, name)
}

func (s *session) print(o remote.Output, data []byte) {
	to := s.sinks[o.Stage]
	if to == nil || o.Stream < remote.Stdout || o.Stream > remote.Raw {
		return
	}
	if o.Stream != remote.Raw {
		_, _ = to.log.Write(data)
	}
	if w := to.streams[o.Stream]; w != nil {
		_, _ = w.Write(data) // the console deals with a reader that has gone
	}
}

func (s *session) drawn(d remote.Drawn) {
	if s.Panes == nil || s.sinks[d.Stage] == nil {
		return
	}
	if !s.panes[d.Stage] {
		s.panes[d.Stage] = true
		s.Panes.Opened(s.Plan.ID, d.Stage, s.keyboardOf(d.Stage))
	}
	s.Panes.Drawn(s.Plan.ID, d.Stage, d.Screen.Bounded())
}

func (s *session) answer(q remote.Question) {
	reply := func(a remote.Answer) {
		a.Number = q.Number
		_ = s.channel.Send(remote.Request{Answer: &a}) // Receive reports a lost connection
	}
	isInteractive := func(c config.Stage) bool { return c.Name == q.Stage && c.Interactive }
	switch to := s.sinks[q.Stage]; {
	case q.MemoKey != "":
		reply(remote.Answer{Yes: s.recallFor(q.MemoKey)})
	case q.Borrow:
		s.connectStdin(reply)
	case to == nil:
		reply(remote.Answer{})
	case s.Panes == nil && s.input.hasScreen && slices.ContainsFunc(s.Plan.Stages(), isInteractive):
		s.connectTerminal(q.Stage, to, reply)
	default:
		streams := s.Streams(s.Plan.ID, q.Stage)
		to.streams[remote.Stdout], to.streams[remote.Stderr] = streams.Stdout, streams.Stderr
		a := remote.Answer{Size: proc.Size{Columns: streams.Columns, Rows: streams.Rows}}
		// A local terminal gets a remote one of its size, so that tools keep their colours.
		if screen, isScreen := streams.Stdout.(proc.Screen); isScreen && streams.Stdout == streams.Stderr {
			a.Size = screen.Size()
		}
		a.Yes = s.Plan.Provided.Stdin && streams.Stdin != nil
		if a.Yes {
			s.input.stdin = streams.Stdin
		}
		reply(a)
	}
}

// recallFor looks in the local history for a pass, under a key that the worker has computed.
func (s *session) recallFor(workerKey string) bool {
	s.memoKey = plan.Hash([]string{plan.Hash(s.Plan.Runner.Words), plan.Hash(s.Plan.Runner.Kubernetes), workerKey})
	s.remembered = s.Memo.RecallKey(s.ctx, s.memoKey)
	return s.remembered != nil
}

// pathMap translates the worker's paths to local ones.
type pathMap struct {
	dir, workerDir string
	// checkout is the root of the user's files.
	checkout string
}

func (m pathMap) message(message string) string {
	const longest = 8 << 10
	if m.workerDir != "" {
		message = strings.ReplaceAll(message, m.workerDir, m.dir)
	}
	return text.SafeLines(message[:min(len(message), longest)])
}

var logName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+-[^/\x00]+\.log$`) })

// stage translates a stage's record, and rejects a stage that the run does not have. One carried over from
// an earlier run keeps its local record.
func (m pathMap) stage(run record.Run, state record.Stage, kind record.EventType) (_ record.Stage, isKnown bool) {
	isSetup := kind == record.SetupChanged
	at := slices.IndexFunc(run.Stages, func(s record.Stage) bool { return s.Name == state.Name })
	switch {
	case isSetup && len(run.Setup) >= maxSetups, !isSetup && at < 0:
		return state, false
	case state.CarriedFrom != "" && !isSetup:
		return run.Stages[at], true
	}
	if name := filepath.Base(state.Log); logName().MatchString(name) {
		state.Log = filepath.Join(m.dir, "logs", name)
	} else {
		state.Log = ""
	}
	if state.Checkout != "" {
		state.Checkout = m.checkout
	}
	if !filepath.IsLocal(state.Cwd) {
		state.Cwd = "."
	}
	return state, true
}
