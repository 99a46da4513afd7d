package expand

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/proc"
)

// A dependency runs once per run, however many tasks need it. So its stages do not get the prefix of the task
// that needs it. Their names start with sharedMark until the graph is complete.
const sharedMark = "\x00"

func isShared(name string) bool { return strings.HasPrefix(name, sharedMark) }

// dependencies expands those of a task's dependencies that the run lacks so far.
func (x *expansion) dependencies(t config.Task, outer config.Stage, values proc.Env) (all subgraph, err error) {
	for _, written := range t.Deps {
		deps, globErr := written.Namespace.Match(written)
		if globErr != nil {
			return subgraph{}, globErr
		}
		for _, dep := range deps {
			needed, findErr := dep.Namespace.Resolve(dep)
			if findErr != nil {
				return subgraph{}, findErr
			}
			use := config.Stage{Name: dep.Name, Task: dep, At: dep.At, Dependency: true, Finally: outer.Finally}
			one, expandErr := x.expandOnce(needed, use, outer.Via, values)
			if expandErr != nil {
				return subgraph{}, expandErr
			}
			all.stages = append(all.stages, one.stages...)
			all.awaits = union(all.awaits, one.awaits)
			if err = x.checkCount(use, all.stages); err != nil {
				return subgraph{}, err
			}
		}
	}
	return all, nil
}

// sharedDep is a dependency that is in the graph.
type sharedDep struct {
	// reads names the parameters of the dependency and of the tasks that it runs. values holds what they were given.
	reads  []string
	values proc.Env
	ends   []string
}

func (d sharedDep) hasSameValues(values proc.Env) bool {
	return !slices.ContainsFunc(d.reads, func(name string) bool {
		was, wasSet := d.values.Lookup(name)
		now, isSet := values.Lookup(name)
		return was != now || wasSet != isSet
	})
}

// expandOnce expands a task unless the graph already has it with the same values. Either way, the result
// awaits the task's last stages. A task that the call names is always expanded.
func (x *expansion) expandOnce(t config.Task, use config.Stage, via *config.Use, values proc.Env) (subgraph, error) {
	firstRead := len(x.reads)
	b, err := x.bind(t, use, values)
	if err != nil {
		return subgraph{}, err
	}
	getsArgs := !use.Dependency && len(x.given.Args) > 0
	key := fmt.Sprintf("%q %q %t %t", t.Address(), b.own, use.Finally, getsArgs)
	for _, earlier := range x.shared[key] {
		if !isNamedByCall(use) && earlier.hasSameValues(b.passed) {
			x.reads = append(x.reads, earlier.reads...)
			return subgraph{awaits: earlier.ends}, x.spend(use, sizeOf(earlier.ends)+sizeOf(earlier.reads))
		}
	}
	use.Name = sharedMark + x.sharedNames.Claim(use.Name)
	use.Dotenv = x.ownDotenv(t)
	// It inherits nothing from the task that needs it, since another may need it too.
	outer := x.project.Shared.Defaults
	outer.Via = via
	expanded, err := x.splice(t, use, outer, b)
	if err != nil {
		return subgraph{}, err
	}
	for _, s := range expanded.stages {
		isOwn := s.Name == use.Name || strings.HasPrefix(s.Name, use.Name+"/")
		if isOwn && (!s.Finally || use.Finally) {
			expanded.awaits = append(expanded.awaits, s.Name)
		}
	}
	reads := union(nil, x.reads[firstRead:])
	x.reads = append(x.reads[:firstRead], reads...)
	x.shared[key] = append(x.shared[key], sharedDep{reads: reads, values: b.passed, ends: expanded.awaits})
	x.dependedOn = append(x.dependedOn, t)
	return expanded, nil
}

// ownDotenv returns nil if the task has only the files that every stage gets. A check may run untrusted code,
// so it never gets more.
func (x *expansion) ownDotenv(t config.Task) []string {
	if x.inCheck || len(t.Dotenv) <= len(x.project.Shared.Dotenv) {
		return nil
	}
	return t.Dotenv
}

// inOrder expands the members of a serial task, each in its own turn. A member that ends with a service
// shares its turn with the next, so that the service is still up.
func (x *expansion) inOrder(members []config.Task) (stages []config.Stage, err error) {
	var before []string
	turn, first := 0, 0
	for _, t := range members {
		one, err := x.expandOnce(t, config.Stage{Name: t.Address()}, nil, x.given.Variables)
		if err != nil {
			return nil, err
		}
		stages = append(stages, runAfter(before, one.stages)...)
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
	return stages, x.checkCount(config.Stage{}, stages)
}

// runAfter makes the first stages of a subgraph, those that need no other stage in it, wait for needs.
func runAfter(needs []string, stages []config.Stage) []config.Stage {
	if len(needs) == 0 {
		return stages
	}
	shared := map[string]bool{}
	isAmong := func(need string) bool { return !isShared(need) || shared[need] }
	for i, s := range stages {
		if !slices.ContainsFunc(s.Needs, isAmong) {
			stages[i].Needs = config.Join(needs, s.Needs)
		}
		if isShared(s.Name) {
			shared[s.Name] = true
		}
	}
	return stages
}

// unmark gives the shared stages the names that they will have in the run.
func unmark(stages []config.Stage) []config.Stage {
	taken, renamed := config.NameSet{}, map[string]string{}
	for _, s := range stages {
		if !isShared(s.Name) {
			taken[s.Name] = 1
		}
	}
	for i := range stages {
		s := &stages[i]
		if isShared(s.Name) {
			renamed[s.Name] = taken.Claim(strings.TrimPrefix(s.Name, sharedMark))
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
