package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"devtask/internal/proc"
	"devtask/internal/text"
)

// Given is what a call hands to its tasks.
type Given struct {
	// Variables are the words of the form NAME=value, and Args those after "--".
	Variables, Args []string
	// Dir is where the arguments were typed, if not in the current folder.
	Dir string
	// Defaults are those of an earlier Bound, which hold in place of today's.
	Defaults map[string][]string
}

// Bound is a task with what a call gave it.
type Bound struct {
	// Task also has the artifacts and the outputs of its dependencies.
	Task   Task
	Stages []Stage
	// Params are the task's own and those of the tasks that it runs.
	Params []Param
	// Values are the variables that it took, and its own defaults, as NAME=value.
	Values []string
	// Defaults are those that the tasks which it runs fell back on, by their addresses.
	Defaults map[string][]string
	Notices  []string

	takesAny bool
}

// Takes reports whether the task has a use for a variable.
func (b Bound) Takes(name string) bool { return b.takesAny || b.hasParam(name) }

func (b Bound) hasParam(name string) bool { return slices.Contains(ParamNames(b.Params), name) }

// Bind expands a task for a call. A variable that it does not take is left out of Values.
func (p *Project) Bind(t Task, given Given) (Bound, error) {
	return (&expansion{project: p, given: given, isCall: true}).bound(t)
}

// Describe is Bind for no call: a required parameter stays empty.
func (p *Project) Describe(t Task) (Bound, error) { return (&expansion{project: p}).bound(t) }

func (x *expansion) bound(t Task) (Bound, error) {
	stages, err := x.ofTask(t)
	if err != nil {
		return Bound{}, err
	}
	b := Bound{Stages: stages, Params: x.params, Defaults: x.defaults, Notices: x.notices, takesAny: x.takesAny}
	values, _, _ := t.resolve(x.given.Variables)
	for _, pair := range x.given.Variables {
		if b.Takes(nameOf(pair)) {
			values = values.With(pair)
		}
	}
	for _, arg := range x.given.Args {
		name := nameOf(arg)
		if !IsVariable(arg) || !b.hasParam(name) {
			continue
		}
		// A found task's tool may take it as the variable, unchecked. Any other would run with the default.
		if _, isSet := proc.Env(x.given.Variables).Lookup(name); t.Found || !isSet {
			return Bound{}, &Error{Message: fmt.Sprintf("%s is a parameter of task %q; put it before --", name, t.Name)}
		}
	}
	b.Task, b.Values = x.withBrought(t), values
	return b, nil
}

// withBrought gives a task what its dependencies, or its members, say that they read and make.
func (x *expansion) withBrought(t Task) Task {
	// Outputs narrow what is applied, so a task that names none keeps all.
	keepsAll := func(other Task) bool { return other.stages != nil && len(other.Outputs) == 0 }
	narrowsNothing := func(other Task) bool { return len(other.Outputs) == 0 || other.OutputsAreFound }
	allIsKept := keepsAll(t) || len(t.Outputs) == 0 && slices.ContainsFunc(x.brought, keepsAll)
	for _, other := range x.brought {
		t.Artifacts = union(t.Artifacts, other.Artifacts)
		t.Products = union(t.Products, other.Products)
		if !allIsKept {
			t.OutputsAreFound = narrowsNothing(t) && narrowsNothing(other)
			t.Outputs = union(t.Outputs, other.Outputs)
		}
		if t.Memo == nil || other.Memo == nil && other.stages == nil {
			continue
		}
		// A dependency that names no sources may read any file.
		theirs := cmp.Or(other.Memo, &Memo{})
		memo := Memo{Key: union(t.Memo.Key, theirs.Key)}
		if t.Memo.Sources != nil && theirs.Sources != nil {
			memo.Sources = union(t.Memo.Sources, theirs.Sources)
		}
		t.Memo = &memo
	}
	return t
}

// union is a, and then what else b has.
func union[T comparable](a, b []T) []T {
	if len(b) == 0 {
		return a
	}
	has := make(map[T]bool, len(a))
	for _, one := range a {
		has[one] = true
	}
	a = slices.Clip(a)
	for _, one := range b {
		if !has[one] {
			has[one] = true
			a = append(a, one)
		}
	}
	return a
}

// binding is the values with which one task runs.
type binding struct {
	// own are for its commands. Unset are the parameters that have no value.
	own   proc.Env
	unset []Param
	// passed are for the tasks that it runs in its turn.
	passed proc.Env
}

// bind gives a task its values: those that its use names, or else those of the tasks
// around it, or else its defaults.
func (x *expansion) bind(t Task, use Stage, around proc.Env) (b binding, err error) {
	named := proc.Env(use.task.params)
	b.passed = around
	if len(named) > 0 {
		b.passed = around.With(named...)
	}
	if t.Found && t.Params == nil { // its tool takes any
		b.own = named
		if use.isCalled {
			b.own, x.takesAny = x.given.Variables, true
		}
		return b, nil
	}
	for _, pair := range named {
		if name := nameOf(pair); !slices.Contains(ParamNames(t.Params), name) {
			return b, use.at.locate(UnknownParam(t.Name, name, t.Params))
		}
	}
	if len(t.Params) == 0 {
		return b, nil
	}
	x.reads = append(x.reads, ParamNames(t.Params)...)
	earlier := proc.Env(x.given.Defaults[t.Address()])
	b.own, b.unset, err = t.resolve(slices.Concat(earlier, b.passed))
	if err != nil {
		return b, x.wrongValue(t, use, err)
	}
	x.noteDefaults(t, b)
	b.passed = b.passed.With(b.own...)
	for _, param := range t.Params {
		_, isFixed := named.Lookup(param.Name)
		if !isFixed && !slices.Contains(ParamNames(x.params), param.Name) {
			x.params = append(x.params, param)
		}
	}
	return b, x.checkRequired(t, use, b.unset)
}

// noteDefaults keeps those that a task below the called one fell back on.
func (x *expansion) noteDefaults(t Task, b binding) {
	if !x.isCall || t.Address() == x.trail[0] {
		return
	}
	for _, pair := range b.own {
		if _, isGiven := b.passed.Lookup(nameOf(pair)); isGiven {
			continue
		}
		if x.defaults == nil {
			x.defaults = map[string][]string{}
		}
		x.defaults[t.Address()] = union(x.defaults[t.Address()], []string{pair})
	}
}

func (x *expansion) wrongValue(t Task, use Stage, cause error) error {
	at := use.at
	if x.isCall { // the config's own values were checked when it was read
		at = position{}
	}
	return at.errorf("in task %q, %v", t.Name, cause)
}

func (x *expansion) checkRequired(t Task, use Stage, unset []Param) error {
	var missing []string
	for _, param := range unset {
		if param.Required {
			missing = append(missing, param.example())
		}
	}
	switch {
	case len(missing) > 0 && x.inCheck:
		return use.at.errorf("task %q needs %s, which no call gives a check. Add params here",
			t.Name, strings.Join(missing, " "))
	case len(missing) > 0 && x.isCall:
		message := fmt.Sprintf("task %q needs %s. To see its parameters: devtask help %s",
			t.Name, strings.Join(missing, " "), text.Quote(t.Name))
		return &Error{Message: message, lack: missingParam}
	}
	return nil
}

// stagesWith returns a task's stages as written, and what they inherit, with its values.
func (x *expansion) stagesWith(t Task, outer Stage, b binding, isCalled bool) ([]Stage, Stage) {
	if t.tool == nil {
		outer.Env = joined(outer.Env, b.own)
		for _, param := range b.unset { // so that it does not come from the environment
			outer.Env = joined(outer.Env, []string{param.Name + "="})
		}
		return t.stages, outer
	}
	var args []string
	if !outer.Dependency {
		args = x.given.Args
	}
	if isCalled {
		x.notices = append(x.notices, t.tool.Notices(t.Name, args)...)
	}
	s := t.stages[0]
	s.Run, s.Env = t.tool.CalledFrom(cmp.Or(x.given.Dir, x.project.Start())).Given(b.own, args)
	return []Stage{s}, outer
}
