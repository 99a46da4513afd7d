package stage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"devtask/config"
	"devtask/task/record"
)

// finallyTimeout bounds all the finally stages of a run that was interrupted.
const finallyTimeout = 30 * time.Second

// Graph is a set of stages, each of which starts after those that it needs.
type Graph struct {
	Stages []config.Stage
	// Done are stages that count as passed without running.
	Done map[string]bool
	// Report is called for every change, by one goroutine at a time.
	Report func(record.Stage)
	// Adapt, if set, may change how a stage starts. It is called just before that.
	Adapt func(config.Stage, Start) Start
	// Between is called when a stage has passed, none is running, none has failed,
	// and more are to come. Returning false skips those.
	Between func(passed []string) bool
}

// schedule is the state of a graph. Only the goroutine in Host.RunGraph touches it.
type schedule struct {
	Graph
	host     *Host
	status   map[string]record.Status
	running  int
	updates  chan record.Stage
	services []*service
}

// RunGraph runs the stages and reports whether all passed.
//
// A stage starts when all that it needs have passed and fewer than Jobs are running, in the order given. A
// stage that depends on a failed one is skipped, and the others still run. The finally stages then run one
// by one whatever happened, and last the services are stopped. Each turn runs like that, and after a turn
// that did not pass the later ones are skipped.
func (h *Host) RunGraph(ctx context.Context, g Graph) bool {
	// A service reports up to three times, and no report may block.
	updates := make(chan record.Stage, 3*len(g.Stages))
	s := &schedule{Graph: g, host: h, status: map[string]record.Status{}, updates: updates}
	proceed := true
	for rest := g.Stages; len(rest) > 0; {
		count := slices.IndexFunc(rest, func(stage config.Stage) bool { return stage.Turn != rest[0].Turn })
		if count < 0 {
			count = len(rest)
		}
		turn := rest[:count]
		rest = rest[count:]
		if !proceed {
			for _, stage := range turn {
				s.skip(stage)
			}
			continue
		}
		hasRun := s.runTurn(ctx, turn)
		passed, clean := s.passed()
		proceed = clean && ctx.Err() == nil && (!hasRun || len(rest) == 0 || g.Between == nil || g.Between(passed))
	}
	return !slices.ContainsFunc(g.Stages, func(stage config.Stage) bool { return s.status[stage.Name] != record.Pass })
}

// runTurn reports whether any stage was left to run.
func (s *schedule) runTurn(ctx context.Context, stages []config.Stage) bool {
	var main, last []config.Stage
	for _, stage := range stages {
		switch {
		case s.Done[stage.Name]:
			s.status[stage.Name] = record.Pass
		case stage.Finally:
			last = append(last, stage)
		default:
			main = append(main, stage)
		}
	}
	s.runMain(ctx, main)
	s.runFinally(ctx, last)
	for _, service := range slices.Backward(s.services) {
		service.stop()
	}
	s.services = nil
	s.drain()
	return len(main)+len(last) > 0
}

func (s *schedule) runMain(ctx context.Context, waiting []config.Stage) {
	proceed := true
	for {
		s.drain()
		waiting = slices.DeleteFunc(waiting, func(stage config.Stage) bool {
			switch needs := s.needs(stage); {
			case needs == record.Skipped || ctx.Err() != nil || !proceed:
				s.skip(stage)
			case needs == record.Pass && s.running < s.host.Limits.Jobs:
				s.start(ctx, stage)
			default:
				return false
			}
			return true
		})
		if s.running == 0 {
			return
		}
		for before := s.running; s.running == before; {
			s.apply(<-s.updates)
		}
		passed, clean := s.passed()
		moreToCome := len(waiting) > 0 && ctx.Err() == nil
		if s.running == 0 && clean && moreToCome && s.Between != nil {
			proceed = s.Between(passed)
		}
	}
}

// needs is Pass if a stage can start, Skipped if it never can, and else Pending.
func (s *schedule) needs(stage config.Stage) record.Status {
	verdict := record.Pass
	for _, need := range stage.Needs {
		switch s.status[need] {
		case record.Pass:
		case "", record.Running:
			verdict = record.Pending
		default:
			return record.Skipped
		}
	}
	return verdict
}

func (s *schedule) passed() (names []string, clean bool) {
	for _, stage := range s.Stages {
		if s.status[stage.Name] == record.Pass {
			names = append(names, stage.Name)
		}
	}
	return names, len(names) == len(s.status)
}

func (s *schedule) runFinally(ctx context.Context, stages []config.Stage) {
	if len(stages) == 0 {
		return
	}
	bounded, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(finallyTimeout):
		case <-s.host.Hurry:
		case <-bounded.Done():
		}
		cancel()
	})()
	for _, stage := range stages {
		if bounded.Err() != nil {
			s.skip(stage)
			continue
		}
		s.start(bounded, stage)
		for s.running > 0 {
			s.apply(<-s.updates)
		}
	}
}

func (s *schedule) skip(stage config.Stage) {
	state := Describe(stage, s.host.Limits, s.host.Args)
	state.Status = record.Skipped
	s.apply(state)
}

func (s *schedule) start(ctx context.Context, stage config.Stage) {
	s.running++
	s.status[stage.Name] = record.Running
	var up *service
	if stage.Ready != nil {
		up = newService(ctx)
		s.services = append(s.services, up)
	}
	go func() {
		state := Describe(stage, s.host.Limits, s.host.Args)
		defer up.ended()
		defer func() {
			if cause := recover(); cause != nil {
				state.Status = record.Error
				state.Category = record.CategoryInfra
				state.Reason = fmt.Sprint("devtask panicked: ", cause)
				s.updates <- state
			}
		}()
		if stage.Interactive && s.host.Panes == nil {
			select {
			case s.host.Keyboard <- struct{}{}:
				defer func() { <-s.host.Keyboard }()
			case <-ctx.Done():
				state.Status = record.Skipped
				s.updates <- state
				return
			}
		}
		a := s.host.newAttempt(stage, s.Adapt)
		// The console must get the start event before any output.
		s.announce(a.state)
		a.announce = s.announce
		if up != nil {
			up.run(a, s.updates)
		} else {
			s.updates <- a.run(ctx)
		}
	}()
}

func (s *schedule) announce(state record.Stage) {
	s.host.reporting.Lock()
	defer s.host.reporting.Unlock()
	s.Report(state)
}

func (s *schedule) apply(state record.Stage) {
	if s.status[state.Name] == record.Running {
		s.running--
	}
	s.status[state.Name] = state.Status
	s.announce(state)
	if (state.Status == record.Fail || state.Status == record.Error) && s.host.Failed != nil {
		s.host.Failed(state)
	}
}

func (s *schedule) drain() {
	for len(s.updates) > 0 {
		s.apply(<-s.updates)
	}
}
