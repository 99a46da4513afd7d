package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"devtask/internal/proc"
)

const (
	// maxStages bounds what tasks that include tasks can multiply into.
	maxStages = 5000
	// maxNesting bounds task: stages, and merge keys, that lead to more of them.
	maxNesting = 100
	// maxExpansion bounds the bytes that expanding every task of a config makes. A
	// stage counts as stageSize and its text, once for each task that it passes through.
	maxExpansion = 256 << 20
	stageSize    = 1 << 10
	stringSize   = 16
)

// expansion splices tasks into each other, and counts what that makes.
type expansion struct {
	project *Project
	size    int
	// trail names the tasks that are being expanded, from the outermost.
	trail   []string
	inCheck bool
	// isCall is set when the stages will run, with what the call has given.
	isCall bool
	given  Given
	gathered
}

// gathered is what the expansion of one task comes across.
type gathered struct {
	shared map[string][]placed
	// reads lists the parameters that were looked for, and defaults those that were not given, by task.
	reads    []string
	defaults map[string][]string
	// idle are the uses of tasks that gave no stage.
	idle        []*inclusion
	sharedNames names
	brought     []Task
	params      []Param
	// takesAny is set when a tool gets the call's variables, whatever their names.
	takesAny bool
	notices  []string
}

// piece is a part of a graph. What follows it also awaits some stages of dependencies.
type piece struct {
	stages []Stage
	awaits []string
}

// Stages returns a task's stages as they will run: other tasks' stages are
// spliced in, everything inherited is filled in, and Needs is explicit. A stage
// never needs one that comes after it.
func (p *Project) Stages(t Task) ([]Stage, error) {
	return (&expansion{project: p}).ofTask(t)
}

// begin forgets the last task or check, but not its size.
func (x *expansion) begin(name string) {
	x.trail, x.inCheck = []string{name}, false
	x.gathered = gathered{shared: map[string][]placed{}, sharedNames: names{}}
}

func (x *expansion) finish(stages []Stage) []Stage {
	if len(stages) > 0 {
		stages[0].idle = x.idle
	}
	return unmark(stages)
}

func (x *expansion) ofTask(t Task) ([]Stage, error) {
	x.begin(t.Address())
	if t.members != nil {
		stages, err := x.inOrder(t.members)
		return x.finish(stages), err
	}
	b, err := x.bind(t, Stage{isCalled: true, at: t.at}, x.given.Variables)
	if err != nil {
		return nil, err
	}
	whole, err := x.body(t, inherit(x.project.shared.defaults, t.defaults), b, true)
	return x.finish(whole.stages), err
}

func (x *expansion) ofCheck(check Check) ([]Stage, error) {
	x.begin("")
	x.inCheck = true
	whole, err := x.expand(check.Stages, x.project.shared.defaults, nil)
	stages := x.finish(whole.stages)
	for i, s := range stages {
		// Without the paths, such a stage would pass having checked nothing.
		stages[i].Borrowed = s.Borrowed && !s.idlesWithoutArgs()
	}
	return stages, err
}

// spend counts bytes that the written stage s gives rise to.
func (x *expansion) spend(s Stage, size int) error {
	x.size += size
	if x.size > maxExpansion {
		return s.at.errorf("here the tasks expand to over %d MiB; use fewer task: stages", maxExpansion>>20)
	}
	return nil
}

func (x *expansion) sizeOfStage(s Stage) int {
	size := stageSize + len(s.Name) + len(s.Run) + len(s.Dir) + sizeOf(s.Needs)
	if len(s.Env) > len(x.project.shared.defaults.Env) { // or else it is shared
		size += stringSize * len(s.Env)
	}
	return size
}

func sizeOf(texts []string) int {
	size := stringSize * len(texts)
	for _, one := range texts {
		size += len(one)
	}
	return size
}

// inherit fills in what inner leaves open.
func inherit(outer, inner Stage) Stage {
	inner.Env = joined(outer.Env, inner.Env)
	inner.via = cmp.Or(inner.via, outer.via)
	inner.Kind = cmp.Or(inner.Kind, outer.Kind)
	inner.Timeout = cmp.Or(inner.Timeout, outer.Timeout)
	inner.Interactive = inner.Interactive || outer.Interactive && inner.Ready == nil
	inner.Finally = inner.Finally || outer.Finally
	inner.Dependency = inner.Dependency || outer.Dependency
	if inner.dotenv == nil {
		inner.dotenv = outer.dotenv
	}
	inner.Dir = path.Join(outer.Dir, inner.Dir)
	if inner.Dir == "." {
		inner.Dir = ""
	}
	if inner.Shell == nil && inner.Tool == "" {
		inner.Shell = outer.Shell
	}
	return inner
}

func (x *expansion) checkCount(s Stage, stages []Stage) error {
	if len(stages) > maxStages {
		return s.at.errorf("task %q expands to more than %d stages; split it", x.trail[0], maxStages)
	}
	return nil
}

// body expands a task's dependencies, and behind them its own stages.
func (x *expansion) body(t Task, outer Stage, b binding, isCalled bool) (piece, error) {
	deps, err := x.dependencies(t, outer, b.passed)
	if err != nil || t.stages == nil {
		return deps, err
	}
	written, outer := x.stagesWith(t, outer, b, isCalled)
	own, err := x.expand(written, outer, b.passed)
	if err != nil || len(t.deps) == 0 {
		return own, err
	}
	use := Stage{at: t.at}
	if err = x.spend(use, len(own.stages)*sizeOf(deps.awaits)); err != nil {
		return piece{}, err
	}
	// What follows waits for the task's own stages, and so for these too, if it has any.
	if !slices.ContainsFunc(own.stages, func(s Stage) bool { return !s.Finally && !isShared(s.Name) }) {
		own.awaits = union(own.awaits, deps.awaits)
	}
	own.stages = slices.Concat(deps.stages, behind(deps.awaits, own.stages))
	return own, x.checkCount(use, own.stages)
}

// expand puts a task's written stages in order, and replaces each task: stage by what it names.
func (x *expansion) expand(written []Stage, outer Stage, values proc.Env) (all piece, err error) {
	ordered, err := order(written)
	if err != nil {
		return piece{}, err
	}
	// became names, for each written stage, the stages that a need of it waits for.
	became := map[string][]string{}
	taken := map[string]bool{}
	for _, s := range ordered {
		var needs []string
		for _, need := range s.Needs {
			needs = append(needs, became[need]...)
			if err = x.spend(s, sizeOf(became[need])); err != nil {
				return piece{}, err
			}
		}
		s.Needs = nil
		one := piece{stages: []Stage{inherit(outer, s)}}
		if s.task.name != "" {
			if one, err = x.include(s, outer, values); err != nil {
				return piece{}, err
			}
		}
		for _, part := range behind(needs, one.stages) {
			if err = x.spend(s, x.sizeOfStage(part)); err != nil {
				return piece{}, err
			}
			if taken[part.Name] {
				return piece{}, s.at.errorf("two stages end up named %q; rename one", part.Name)
			}
			taken[part.Name] = true
			if !isShared(part.Name) && (!part.Finally || s.Finally) {
				became[s.Name] = append(became[s.Name], part.Name)
			}
			all.stages = append(all.stages, part)
		}
		if len(became[s.Name]) == 0 && len(one.awaits) > 0 { // it is all dependencies
			became[s.Name] = needs
		}
		became[s.Name] = union(became[s.Name], one.awaits)
		if !s.Finally {
			all.awaits = union(all.awaits, one.awaits)
		}
		if err = x.checkCount(s, all.stages); err != nil {
			return piece{}, err
		}
	}
	return all, nil
}

// include returns the stages of the task that a task: stage names.
func (x *expansion) include(s, outer Stage, values proc.Env) (piece, error) {
	t, err := s.task.task()
	if err != nil {
		return piece{}, err
	}
	b, err := x.bind(t, s, values)
	if err != nil {
		return piece{}, err
	}
	if t.isIncluded { // the main config's own tasks bring none
		s.dotenv = x.ownDotenv(t)
	}
	return x.splice(t, s, outer, b)
}

// splice returns the stages of a task, with its own under the name of its use.
func (x *expansion) splice(t Task, use, outer Stage, b binding) (piece, error) {
	if slices.Contains(x.trail, t.Address()) {
		cycle := strings.Join(append(x.trail, t.Address()), " → ")
		verb := "include"
		if use.Dependency {
			verb = "depend on"
		}
		return piece{}, use.at.errorf("tasks %s each other in a cycle: %s. Remove one of these", verb, cycle)
	}
	if len(x.trail) > maxNesting {
		return piece{}, use.at.errorf("task: stages and deps are nested more than %d deep; list them side by side",
			maxNesting)
	}
	x.trail = append(x.trail, t.Address())
	defer func() { x.trail = x.trail[:len(x.trail)-1] }()
	use.via = &inclusion{task: &t, isDependency: use.Dependency, at: use.at, outer: outer.via, inCheck: x.inCheck}
	defaults := t.defaults
	if limit, err := parseTimeout(t.settings["timeout"]); err == nil {
		defaults.Timeout = &limit
	}
	outer.Dir = "" // a task's folder does not depend on who includes it
	whole, err := x.body(t, inherit(inherit(outer, defaults), use), b, use.isCalled)
	if err != nil {
		return piece{}, err
	}
	if len(whole.stages) == 0 {
		x.idle = append(x.idle, use.via)
	}
	if len(whole.stages) == 0 && !use.Dependency {
		x.notices = append(x.notices, fmt.Sprintf(
			"%s runs nothing at its place: a dependency runs once, and all of its own have run by then.", t.Name))
	}
	return whole, x.nameAfter(use, whole.stages)
}

// nameAfter puts the stages that are not shared under the name of their task's use.
func (x *expansion) nameAfter(use Stage, stages []Stage) error {
	renamed, own := map[string]string{}, 0
	for _, s := range stages {
		if !isShared(s.Name) {
			own++
			renamed[s.Name] = use.Name + "/" + s.Name
		}
	}
	for i := range stages {
		s := &stages[i]
		s.Borrowed = true
		if err := x.spend(use, len(use.Name)*(1+len(s.Needs))); err != nil {
			return err
		}
		if own == 1 && !isShared(s.Name) {
			renamed[s.Name] = use.Name
		}
		s.Name = cmp.Or(renamed[s.Name], s.Name)
		s.Needs = slices.Clone(s.Needs)
		for j, need := range s.Needs {
			s.Needs[j] = cmp.Or(renamed[need], need)
		}
	}
	return nil
}
