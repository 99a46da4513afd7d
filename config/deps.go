package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"devtask/internal/proc"
)

// A dependency runs once in a run, whichever tasks need it. So the names of its stages
// belong to no task that includes it, and they carry a mark until the graph is whole.
const sharedMark = "\x00"

func isShared(name string) bool { return strings.HasPrefix(name, sharedMark) }

// dependencies expands those of a task's dependencies that the run lacks so far.
func (x *expansion) dependencies(t Task, outer Stage, values proc.Env) (all piece, err error) {
	for _, written := range t.deps {
		deps, globErr := written.tasks()
		if globErr != nil {
			return piece{}, globErr
		}
		for _, dep := range deps {
			needed, findErr := dep.task()
			if findErr != nil {
				return piece{}, findErr
			}
			use := Stage{Name: dep.name, task: dep, at: dep.at, Dependency: true, Finally: outer.Finally}
			one, expandErr := x.once(needed, use, outer.via, values)
			if expandErr != nil {
				return piece{}, expandErr
			}
			all.stages = append(all.stages, one.stages...)
			all.awaits = union(all.awaits, one.awaits)
			if err = x.checkCount(use, all.stages); err != nil {
				return piece{}, err
			}
		}
	}
	return all, nil
}

// placed is a dependency that is in the graph.
type placed struct {
	// reads are the parameters of it and of all that it runs, and values what they were given.
	reads  []string
	values proc.Env
	ends   []string
}

func (d placed) isLike(values proc.Env) bool {
	return !slices.ContainsFunc(d.reads, func(name string) bool {
		was, wasSet := d.values.Lookup(name)
		now, isSet := values.Lookup(name)
		return was != now || wasSet != isSet
	})
}

// once expands a task unless the run has it already, with the same values. Either way
// the piece awaits its end. A task that the call names is always expanded.
func (x *expansion) once(t Task, use Stage, via *inclusion, values proc.Env) (piece, error) {
	firstRead := len(x.reads)
	b, err := x.bind(t, use, values)
	if err != nil {
		return piece{}, err
	}
	getsArgs := !use.Dependency && len(x.given.Args) > 0
	key := fmt.Sprintf("%q %q %t %t", t.Address(), b.own, use.Finally, getsArgs)
	for _, earlier := range x.shared[key] {
		if !use.isCalled && earlier.isLike(b.passed) {
			x.reads = append(x.reads, earlier.reads...)
			return piece{awaits: earlier.ends}, x.spend(use, sizeOf(earlier.ends)+sizeOf(earlier.reads))
		}
	}
	use.Name = sharedMark + x.sharedNames.claim(use.Name)
	use.dotenv = x.ownDotenv(t)
	// It takes nothing from the task that needs it, since another may need it too.
	outer := x.project.shared.defaults
	outer.via = via
	expanded, err := x.splice(t, use, outer, b)
	if err != nil {
		return piece{}, err
	}
	for _, s := range expanded.stages {
		isOwn := s.Name == use.Name || strings.HasPrefix(s.Name, use.Name+"/")
		if isOwn && (!s.Finally || use.Finally) {
			expanded.awaits = append(expanded.awaits, s.Name)
		}
	}
	reads := union(nil, x.reads[firstRead:])
	x.reads = append(x.reads[:firstRead], reads...)
	x.shared[key] = append(x.shared[key], placed{reads: reads, values: b.passed, ends: expanded.awaits})
	x.brought = append(x.brought, t)
	return expanded, nil
}

// ownDotenv is nil for a task with only the files that every stage gets. A check, which may
// run a stranger's code, gets no others.
func (x *expansion) ownDotenv(t Task) []string {
	if x.inCheck || len(t.Dotenv) <= len(x.project.shared.Dotenv) {
		return nil
	}
	return t.Dotenv
}

// inOrder expands the members of a serial task, each in a turn of its own. A member that ends with
// a service is there for the next one, and shares its turn.
func (x *expansion) inOrder(members []Task) (stages []Stage, err error) {
	var before []string
	turn, first := 0, 0
	for _, t := range members {
		one, err := x.once(t, Stage{Name: t.Address(), isCalled: true}, nil, x.given.Variables)
		if err != nil {
			return nil, err
		}
		stages = append(stages, behind(before, one.stages)...)
		if len(one.stages) > 0 {
			before = nil
		}
		before = union(before, one.awaits)
		lastsUntilEnd, endsWithService := false, false
		for i := first; i < len(stages); i++ {
			stages[i].Turn = turn
			lastsUntilEnd = lastsUntilEnd || stages[i].Finally || stages[i].Ready != nil
			endsWithService = stages[i].Ready != nil || endsWithService && stages[i].Finally
		}
		if endsWithService {
			continue
		}
		if turn, first = turn+1, len(stages); lastsUntilEnd {
			clear(x.shared) // what a dependency has set up is gone, so it runs again
		}
	}
	return stages, x.checkCount(Stage{}, stages)
}

// behind makes the stages that wait for none of the others wait for needs.
func behind(needs []string, stages []Stage) []Stage {
	if len(needs) == 0 {
		return stages
	}
	shared := map[string]bool{}
	isAmong := func(need string) bool { return !isShared(need) || shared[need] }
	for i, s := range stages {
		if !slices.ContainsFunc(s.Needs, isAmong) {
			stages[i].Needs = joined(needs, s.Needs)
		}
		if isShared(s.Name) {
			shared[s.Name] = true
		}
	}
	return stages
}

// unmark gives the shared stages the names that they will have in the run.
func unmark(stages []Stage) []Stage {
	taken, renamed := names{}, map[string]string{}
	for _, s := range stages {
		if !isShared(s.Name) {
			taken[s.Name] = 1
		}
	}
	for i := range stages {
		s := &stages[i]
		if isShared(s.Name) {
			renamed[s.Name] = taken.claim(strings.TrimPrefix(s.Name, sharedMark))
			s.Name = renamed[s.Name]
		}
		if !slices.ContainsFunc(s.Needs, isShared) {
			continue
		}
		s.Needs = union(nil, s.Needs) // a copy, with each need once
		for j, need := range s.Needs {
			s.Needs[j] = cmp.Or(renamed[need], need)
		}
	}
	return stages
}
