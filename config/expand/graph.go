package expand

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"devtask/config"
	"devtask/config/settings"
	"devtask/config/shell"
	"devtask/internal/proc"
)

const (
	// maxExpansion bounds the bytes that expanding every task of a config makes. A
	// stage counts as stageSize and its text, once for each task that it passes through.
	maxExpansion = 256 << 20
	stageSize    = 1 << 10
	stringSize   = 16
)

// expansion splices tasks into each other, and bounds the size of the result.
type expansion struct {
	project *config.Project
	size    int
	// stack names the tasks that are being expanded, from the outermost.
	stack   []string
	inCheck bool
	// isCall is set when the stages will run, with what the call has given.
	isCall bool
	given  Given
	taskState
}

// taskState is the state of expanding one task or check.
type taskState struct {
	shared map[string][]sharedDep
	// reads lists the parameters that were looked for, and defaults those that were not given, by task.
	reads    []string
	defaults map[string][]string
	// emptyUses are the uses of tasks that gave no stage.
	emptyUses   []*config.Use
	sharedNames config.NameSet
	dependedOn  []config.Task
	params      []config.Param
	// takesAny is set when a tool gets the call's variables, whatever their names.
	takesAny bool
	notices  []string
}

// subgraph is a part of a graph. Stages that follow it must also wait for awaits, which are stages of dependencies.
type subgraph struct {
	stages []config.Stage
	awaits []string
}

// begin starts a new task or check. The size keeps counting across all of them.
func (x *expansion) begin(name string) {
	x.stack, x.inCheck = []string{name}, false
	x.taskState = taskState{shared: map[string][]sharedDep{}, sharedNames: config.NameSet{}}
}

func (x *expansion) finish(stages []config.Stage) []config.Stage {
	if len(stages) > 0 {
		stages[0].EmptyUses = x.emptyUses
	}
	return unmark(stages)
}

func (x *expansion) ofTask(t config.Task) ([]config.Stage, error) {
	x.begin(t.Address())
	if t.Members != nil {
		stages, err := x.inOrder(t.Members)
		return x.finish(stages), err
	}
	b, err := x.bind(t, config.Stage{At: t.At}, x.given.Variables)
	if err != nil {
		return nil, err
	}
	whole, err := x.body(t, config.Inherit(x.project.Shared.Defaults, t.Defaults), b, true)
	return x.finish(whole.stages), err
}

func (x *expansion) ofCheck(check config.Check) ([]config.Stage, error) {
	x.begin("")
	x.inCheck = true
	whole, err := x.expand(check.Stages, x.project.Shared.Defaults, nil)
	stages := x.finish(whole.stages)
	for i, s := range stages {
		// Without the paths, such a stage would pass having checked nothing.
		stages[i].Borrowed = s.Borrowed && !shell.NeedsArgs(s)
	}
	return stages, err
}

// spend counts size against maxExpansion, and reports an excess at the position of s.
func (x *expansion) spend(s config.Stage, size int) error {
	x.size += size
	if x.size > maxExpansion {
		return s.At.Errorf("here the tasks expand to over %d MiB; use fewer task: stages", maxExpansion>>20)
	}
	return nil
}

func (x *expansion) sizeOfStage(s config.Stage) int {
	size := stageSize + len(s.Name) + len(s.Run) + len(s.Dir) + sizeOf(s.Needs)
	if len(s.Env) > len(x.project.Shared.Defaults.Env) { // or else it is shared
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

func (x *expansion) checkCount(s config.Stage, stages []config.Stage) error {
	if len(stages) > config.MaxStages {
		return s.At.Errorf("task %q expands to more than %d stages; split it", x.stack[0], config.MaxStages)
	}
	return nil
}

// body expands a task's dependencies, followed by its own stages.
func (x *expansion) body(t config.Task, outer config.Stage, b binding, isCalled bool) (subgraph, error) {
	deps, err := x.dependencies(t, outer, b.passed)
	if err != nil || t.Body == nil {
		return deps, err
	}
	written, outer := x.stagesWith(t, outer, b, isCalled)
	own, err := x.expand(written, outer, b.passed)
	if err != nil || len(t.Deps) == 0 {
		return own, err
	}
	use := config.Stage{At: t.At}
	if err = x.spend(use, len(own.stages)*sizeOf(deps.awaits)); err != nil {
		return subgraph{}, err
	}
	// What follows waits for the task's own stages, and so for these too, if it has any.
	if !slices.ContainsFunc(own.stages, func(s config.Stage) bool { return !s.Finally && !isShared(s.Name) }) {
		own.awaits = union(own.awaits, deps.awaits)
	}
	own.stages = slices.Concat(deps.stages, runAfter(deps.awaits, own.stages))
	return own, x.checkCount(use, own.stages)
}

// expand puts a task's written stages in order, and replaces each task: stage by what it names.
func (x *expansion) expand(written []config.Stage, outer config.Stage, values proc.Env) (all subgraph, err error) {
	ordered, err := order(written)
	if err != nil {
		return subgraph{}, err
	}
	// became names, for each written stage, the stages that a need of it waits for.
	became := map[string][]string{}
	taken := map[string]bool{}
	for _, s := range ordered {
		var needs []string
		for _, need := range s.Needs {
			needs = append(needs, became[need]...)
			if err = x.spend(s, sizeOf(became[need])); err != nil {
				return subgraph{}, err
			}
		}
		s.Needs = nil
		one := subgraph{stages: []config.Stage{config.Inherit(outer, s)}}
		if s.Task.Name != "" {
			if one, err = x.include(s, outer, values); err != nil {
				return subgraph{}, err
			}
		}
		for _, part := range runAfter(needs, one.stages) {
			if err = x.spend(s, x.sizeOfStage(part)); err != nil {
				return subgraph{}, err
			}
			if taken[part.Name] {
				return subgraph{}, s.At.Errorf("two stages end up named %q; rename one", part.Name)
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
			return subgraph{}, err
		}
	}
	return all, nil
}

// include returns the stages of the task that a task: stage names.
func (x *expansion) include(s, outer config.Stage, values proc.Env) (subgraph, error) {
	t, err := s.Task.Namespace.Resolve(s.Task)
	if err != nil {
		return subgraph{}, err
	}
	b, err := x.bind(t, s, values)
	if err != nil {
		return subgraph{}, err
	}
	if t.IsIncluded { // only an included task adds dotenv files here
		s.Dotenv = x.ownDotenv(t)
	}
	return x.splice(t, s, outer, b)
}

// splice returns the stages of a task, with the name of its use as the prefix of those that are not shared.
func (x *expansion) splice(t config.Task, use, outer config.Stage, b binding) (subgraph, error) {
	if slices.Contains(x.stack, t.Address()) {
		cycle := strings.Join(append(x.stack, t.Address()), " → ")
		verb := "include"
		if use.Dependency {
			verb = "depend on"
		}
		return subgraph{}, use.At.Errorf("tasks %s each other in a cycle: %s. Remove one of these", verb, cycle)
	}
	if len(x.stack) > config.MaxNesting {
		return subgraph{}, use.At.Errorf("task: stages and deps are nested more than %d deep; list them side by side",
			config.MaxNesting)
	}
	x.stack = append(x.stack, t.Address())
	defer func() { x.stack = x.stack[:len(x.stack)-1] }()
	use.Via = &config.Use{Task: &t, IsDependency: use.Dependency, At: use.At, Outer: outer.Via, InCheck: x.inCheck}
	defaults := t.Defaults
	if limit, err := settings.ParseTimeout(t.Settings["timeout"]); err == nil {
		defaults.Timeout = &limit
	}
	outer.Dir = "" // a task's directory does not depend on who includes it
	whole, err := x.body(t, config.Inherit(config.Inherit(outer, defaults), use), b, isNamedByCall(use))
	if err != nil {
		return subgraph{}, err
	}
	if len(whole.stages) == 0 {
		x.emptyUses = append(x.emptyUses, use.Via)
	}
	if len(whole.stages) == 0 && !use.Dependency {
		x.notices = append(x.notices, fmt.Sprintf(
			"%s runs nothing at its place: a dependency runs once, and all of its own have run by then.", t.Name))
	}
	return whole, x.prefixNames(use, whole.stages)
}

// prefixNames puts the stages that are not shared under the name of their task's use.
func (x *expansion) prefixNames(use config.Stage, stages []config.Stage) error {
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

// isNamedByCall reports whether a use of a task comes from the command line, and so has no Ref.
func isNamedByCall(use config.Stage) bool { return use.Task.Name == "" }
