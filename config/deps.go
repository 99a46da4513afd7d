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
			all.awaits = append(all.awaits, one.awaits...)
			if err = x.checkCount(use, all.stages); err != nil {
				return piece{}, err
			}
		}
	}
	return all, nil
}

// once expands a task unless the run has it already, with the same values. Either way
// the piece awaits its end.
func (x *expansion) once(t Task, use Stage, via *inclusion, values proc.Env) (piece, error) {
	b, err := x.bind(t, use, values)
	if err != nil {
		return piece{}, err
	}
	getsArgs := !use.Dependency && len(x.given.Args) > 0
	key := fmt.Sprintf("%q %q %t %t", t.Address(), b.own, use.Finally, getsArgs)
	if ends, has := x.shared[key]; has {
		return piece{awaits: ends}, x.spend(use, sizeOf(ends))
	}
	use.Name = sharedMark + x.sharedNames.claim(use.Name)
	if !x.inCheck && len(t.Dotenv) > len(x.project.shared.Dotenv) {
		use.dotenv = t.Dotenv
	}
	// It takes nothing from the task that needs it, since another may need it too.
	outer := x.project.shared.defaults
	outer.via = via
	expanded, err := x.splice(t, use, outer, b)
	for _, s := range expanded.stages {
		isOwn := s.Name == use.Name || strings.HasPrefix(s.Name, use.Name+"/")
		if isOwn && (!s.Finally || use.Finally) {
			expanded.awaits = append(expanded.awaits, s.Name)
		}
	}
	x.shared[key] = expanded.awaits
	x.brought = append(x.brought, t)
	return expanded, err
}

// inOrder expands the members of a serial task, each behind those before it.
func (x *expansion) inOrder(members []Task) (stages []Stage, err error) {
	var before []string
	for _, t := range members {
		one, err := x.once(t, Stage{Name: t.Address(), isCalled: true}, nil, x.given.Variables)
		if err != nil {
			return nil, err
		}
		stages = append(stages, behind(before, one.stages)...)
		if len(one.stages) > 0 {
			before = nil
		}
		before = slices.Concat(before, one.awaits)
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
		var needs []string
		has := map[string]bool{}
		for _, need := range s.Needs {
			if !has[need] {
				has[need], needs = true, append(needs, cmp.Or(renamed[need], need))
			}
		}
		s.Needs = needs
	}
	return stages
}
