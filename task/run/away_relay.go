package run

import (
	"context"
	"io"
	"slices"
	"sync"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/task/plan"
	"devtask/task/record"
	"devtask/task/remote"
	"devtask/task/stage"
)

// mostMessages bounds the notices and warnings of a far end, and mostSetups its commands.
const mostMessages, mostSetups = 200, 200

// relay shows a run of the far end as if it were here. It believes nothing that names a file.
type relay struct {
	run
	ctx     context.Context //nolint:containedctx // the life of the run
	load    load
	channel *remote.ClientChannel
	naming  naming

	hasStarted bool
	messages   int
	// outlets are by stage.
	outlets map[string]*outlet
	logs    []io.Closer
	// panes are the stages whose screens are shown.
	panes map[string]bool

	memoKey    string
	remembered *hit

	input  input
	glance glancing
	// helpers forward input and ask for glances, until stop.
	helpers sync.WaitGroup
	life    context.Context //nolint:containedctx // as said
	stop    context.CancelFunc
}

// outlet is where one stage's output goes.
type outlet struct {
	path    string
	log     io.Writer
	streams [remote.Raw + 1]io.Writer
}

func (r run) newRelay(ctx context.Context, l load, home homecoming) *relay {
	show := &relay{
		run:     r,
		ctx:     ctx,
		load:    l,
		naming:  home.naming,
		outlets: map[string]*outlet{},
		panes:   map[string]bool{},
	}
	show.life, show.stop = context.WithCancel(context.WithoutCancel(ctx))
	show.input.fed = make(chan struct{}, 1)
	return show
}

// close may be repeated.
func (s *relay) close() {
	s.stop()
	s.helpers.Wait()
	s.glance.drop()
	for name := range s.panes {
		s.call.Panes.Drawn(s.plan.ID, name, nil)
	}
	for _, log := range s.logs {
		if err := log.Close(); err != nil {
			s.feed.warn("A log is incomplete: %v.", err)
		}
	}
	s.panes, s.logs = nil, nil
}

func (s *relay) untilEnd() (*remote.End, error) {
	s.helpers.Go(s.watchForGlances)
	for {
		report, data, err := s.channel.Receive()
		switch {
		case err != nil:
			return nil, err
		case report.Problem != nil:
			return nil, remote.Told(report.Problem)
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
		case report.Glance != nil:
			s.takeGlance(*report.Glance, data)
		case report.Fed:
			s.wasFed()
		case report.GivenBack:
			s.input.giveBack()
		default:
			s.feed.console.Show(ProgressUpdate(s.plan.ID, report.Progress))
		}
	}
}

func (s *relay) event(e record.Event) {
	switch {
	case e.Type == record.RunStarted && e.Record != nil:
		s.hasStarted, s.naming.farFolder = true, e.Record.Dir
	case e.Step != nil && isFarStep(e.Step.Name):
		s.feed.emit(record.Event{Type: record.StepChanged, Step: e.Step})
	case e.Stage != nil:
		s.stageChanged(e.Type, *e.Stage)
	case (e.Type == record.Noticed || e.Type == record.Warned) && s.messages < mostMessages:
		s.messages++
		s.feed.emit(record.Event{Type: e.Type, Message: s.naming.message(e.Message)})
	}
}

func (s *relay) stageChanged(kind record.EventType, theirs record.Stage) {
	state, isKnown := s.naming.stage(s.feed.state(), theirs, kind)
	if !isKnown {
		return
	}
	known := s.outlets[state.Name]
	hasNewLog := state.Log != "" && (known == nil || known.path != state.Log)
	if hasNewLog && len(s.logs) < len(s.plan.Stages())+mostSetups {
		log := stage.Record(state.Log)
		s.outlets[state.Name] = &outlet{path: state.Log, log: log}
		s.logs = append(s.logs, log)
	}
	if state.Status != record.Running && state.Input && s.call.Panes == nil {
		s.input.giveBack()
	}
	s.feed.emit(record.Event{Type: kind, Stage: &state})
}

func isFarStep(name record.StepName) bool {
	steps := []record.StepName{record.StepCheckout, record.StepSetup, record.StepSave, record.StepTeardown}
	return slices.Contains(steps, name)
}

func (s *relay) print(o remote.Output, data []byte) {
	to := s.outlets[o.Stage]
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

func (s *relay) drawn(d remote.Drawn) {
	if s.call.Panes == nil || s.outlets[d.Stage] == nil {
		return
	}
	if !s.panes[d.Stage] {
		s.panes[d.Stage] = true
		s.call.Panes.Opened(s.plan.ID, d.Stage, s.keyboardOf(d.Stage))
	}
	s.call.Panes.Drawn(s.plan.ID, d.Stage, d.Screen.Bounded())
}

func (s *relay) answer(q remote.Question) {
	reply := func(a remote.Answer) {
		a.Number = q.Number
		_ = s.channel.Send(remote.Order{Answer: &a}) // Receive tells of a loss
	}
	isInteractive := func(c config.Stage) bool { return c.Name == q.Stage && c.Interactive }
	switch to := s.outlets[q.Stage]; {
	case q.MemoKey != "":
		reply(remote.Answer{Yes: s.recallFor(q.MemoKey)})
	case q.Borrow:
		s.lendStdin(reply)
	case to == nil:
		reply(remote.Answer{})
	case s.call.Panes == nil && s.input.hasScreen && slices.ContainsFunc(s.plan.Stages(), isInteractive):
		s.lendTerminal(q.Stage, to, reply)
	default:
		streams := s.call.console.Streams(s.plan.ID, q.Stage)
		to.streams[remote.Stdout], to.streams[remote.Stderr] = streams.Stdout, streams.Stderr
		a := remote.Answer{Size: proc.Size{Columns: streams.Columns, Rows: streams.Rows}}
		// One terminal over there stands for one here, and keeps the tools' colours.
		if screen, isScreen := streams.Stdout.(proc.Screen); isScreen && streams.Stdout == streams.Stderr {
			a.Size = screen.Size()
		}
		a.Yes = s.plan.Provided.Stdin && streams.Stdin != nil
		if a.Yes {
			s.input.stdin = streams.Stdin
		}
		reply(a)
	}
}

// recallFor looks here for a pass, under a key that the far end has made of what it has.
func (s *relay) recallFor(farKey string) bool {
	s.memoKey = plan.Hash([]string{plan.Hash(s.plan.Runner.Words), plan.Hash(s.plan.Runner.Kubernetes), farKey})
	found, isFound := s.recall(s.ctx, memoKey{digest: s.memoKey}, s.load.base, nil)
	if isFound {
		s.remembered = &found
	}
	return isFound
}
