package live

import (
	"context"
	"fmt"
	"sync"

	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// machine is the name of a runner. The runs of each machine share its slots.
type machine string

const thisMachine machine = ""

func machineOf(p plan.Planned) machine {
	if p.Runner == nil {
		return thisMachine
	}
	return machine(p.Runner.Name)
}

// slotsFor is how many runs of a call go at once, on each machine.
func slotsFor(proj *project.Project, planned []plan.Planned) map[machine]int {
	counts := map[machine]int{thisMachine: 1}
	for _, p := range planned {
		if p.Runner != nil {
			counts[machineOf(p)] = p.Runner.Jobs
		} else if p.Place.Isolated || p.Place.IsShared {
			counts[thisMachine] = proj.Settings().Jobs
		}
	}
	return counts
}

// needsSlot is false for a run that mostly waits for its user or may be a server, unless the user has chosen
// the number of slots.
func needsSlot(p plan.Planned, hasPanes bool) bool {
	waitsInPane := p.HasInteractiveStage() && hasPanes
	isSingleRunHere := p.Place.Isolated && p.Runner == nil && p.Kind != record.KindEach
	return !p.HasDefaultJobs() || !p.MayNeverEnd() && (!waitsInPane || !isSingleRunHere)
}

// startingAtOnce are the plans that wait for no other, in a call with panes.
func startingAtOnce(proj *project.Project, planned []plan.Planned) (first []plan.Planned) {
	free := slotsFor(proj, planned)
	for _, p := range planned {
		if p.Turn > 0 {
			break
		}
		if needsSlot(p, true) {
			if free[machineOf(p)] == 0 {
				continue
			}
			free[machineOf(p)]--
		}
		first = append(first, p)
	}
	return first
}

// sideBySide starts the plans of each machine in their order, so many at a time, and each only
// when those of the earlier turns have passed. One that is cancelled while it waits ends at once.
func sideBySide(
	contexts []context.Context,
	planned []plan.Planned,
	counts map[machine]int,
	hasPanes bool,
	cancel func(record.ID, error),
	run func(i int) record.Run,
) []record.Run {
	runs := make([]record.Run, len(planned))
	var group sync.WaitGroup
	ended := make([]chan struct{}, len(planned))
	// Each waits in a queue until the one before it has a slot, or has given up.
	slotsOf, tails := map[machine]chan struct{}{}, map[machine]chan struct{}{}
	for m, count := range counts {
		slotsOf[m] = make(chan struct{}, count)
		tails[m] = make(chan struct{})
		close(tails[m])
	}
	for i, p := range planned {
		slots := slotsOf[machineOf(p)]
		myTurn, next := tails[machineOf(p)], make(chan struct{})
		tails[machineOf(p)] = next
		ended[i] = make(chan struct{})
		group.Go(func() {
			defer close(ended[i])
			cancelled := contexts[i].Done()
			for j := 0; planned[j].Turn < p.Turn && contexts[i].Err() == nil; j++ {
				select {
				case <-ended[j]:
					if runs[j].Exit() != record.ExitPassed {
						cancel(p.ID, fmt.Errorf("%s did not succeed", runs[j].Called()))
					}
				case <-cancelled:
				}
			}
			select {
			case <-myTurn:
			case <-cancelled:
				runs[i] = run(i)
				<-myTurn
				close(next)
				return
			}
			if needsSlot(p, hasPanes) {
				select {
				case slots <- struct{}{}:
					defer func() { <-slots }()
				case <-cancelled:
				}
			}
			close(next)
			runs[i] = run(i)
		})
	}
	group.Wait()
	return runs
}
