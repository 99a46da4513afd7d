package live

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"devtask/config"
	"devtask/task/plan"
	"devtask/task/project"
	"devtask/task/record"
)

// lane is the runs that take turns: those of this machine, or of one runner.
type lane string

const thisMachine lane = ""

func laneOf(p plan.Planned) lane {
	if p.Runner == nil {
		return thisMachine
	}
	return lane(p.Runner.Name)
}

// widthsOf is how many runs of a call go at once, in each lane.
func widthsOf(proj *project.Project, planned []plan.Planned) map[lane]int {
	widths := map[lane]int{thisMachine: 1}
	for _, p := range planned {
		if p.Runner != nil {
			widths[laneOf(p)] = p.Runner.Jobs
		} else if p.Place.Isolated {
			widths[thisMachine] = proj.Settings().Jobs
		}
	}
	return widths
}

// needsSlot is false for a run that mostly waits for its user, while the width is only the
// count of processors.
func needsSlot(p plan.Planned, hasPanes bool) bool {
	isInteractive := slices.ContainsFunc(p.Stages(), func(s config.Stage) bool { return s.Interactive })
	isDefault := p.Project.Settings().Jobs == runtime.NumCPU() && p.Project.Flags["jobs"] == ""
	waitsInPane := isInteractive && hasPanes
	isSingleRunHere := p.Place.Isolated && p.Runner == nil && p.Kind != record.KindEach
	return !waitsInPane || !isDefault || !isSingleRunHere
}

// startingAtOnce are the plans that wait for no other, in a call with panes.
func startingAtOnce(proj *project.Project, planned []plan.Planned) (first []plan.Planned) {
	free := widthsOf(proj, planned)
	for _, p := range planned {
		if p.Turn > 0 {
			break
		}
		if needsSlot(p, true) {
			if free[laneOf(p)] == 0 {
				continue
			}
			free[laneOf(p)]--
		}
		first = append(first, p)
	}
	return first
}

// sideBySide starts the plans of each lane in their order, so many at a time, and each only
// when those of the earlier turns have passed. One that is cancelled while it waits ends at once.
func sideBySide(
	contexts []context.Context,
	planned []plan.Planned,
	widths map[lane]int,
	hasPanes bool,
	cancel func(record.ID, error),
	run func(i int) record.Run,
) []record.Run {
	runs := make([]record.Run, len(planned))
	var group sync.WaitGroup
	ended := make([]chan struct{}, len(planned))
	// Each waits in line until the one before it has a slot, or has given up.
	slotsOf, lines := map[lane]chan struct{}{}, map[lane]chan struct{}{}
	for l, width := range widths {
		slotsOf[l] = make(chan struct{}, width)
		lines[l] = make(chan struct{})
		close(lines[l])
	}
	for i, p := range planned {
		slots := slotsOf[laneOf(p)]
		mine, next := lines[laneOf(p)], make(chan struct{})
		lines[laneOf(p)] = next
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
			case <-mine:
			case <-cancelled:
				runs[i] = run(i)
				<-mine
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
