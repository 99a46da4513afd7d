// Package expand turns a task into the graph of stages that runs: the stages of its dependencies and of its
// task: stages are spliced in, parameters become variables, everything inherited is filled in, and Needs is
// explicit. A stage never needs one that comes after it.
package expand

import (
	"cmp"
	"slices"

	"devtask/config"
	"devtask/internal/proc"
)

// Given is what a call hands to its tasks.
type Given struct {
	// Variables are the words of the form NAME=value, and Args those after "--".
	Variables, Args []string
	// Dir is where the arguments were typed, if not in the current directory.
	Dir string
	// Defaults come from an earlier run's Bound, and override those in the config.
	Defaults map[string][]string
}

// Bind expands a task for a call. A variable that it does not take is left out of Values.
func Bind(p *config.Project, t config.Task, given Given) (config.Bound, error) {
	return (&expansion{project: p, given: given, isCall: true}).bound(t)
}

// Describe is Bind without a call, for help and listings: a required parameter stays empty.
func Describe(p *config.Project, t config.Task) (config.Bound, error) {
	return (&expansion{project: p}).bound(t)
}

// All expands every task once, so that a mistake is reported when the config is loaded. It also replaces
// the stages of the setup steps and of the checks with those that will run.
func All(p *config.Project) error {
	x := &expansion{project: p}
	for _, t := range p.Tasks {
		if isOneCommand(t) {
			continue
		}
		if _, err := x.ofTask(t); err != nil {
			return err
		}
	}
	for i, setup := range p.Workspace.Setup {
		p.Workspace.Setup[i].Stage = p.Inherit(setup.Stage)
	}
	return x.expandChecks()
}

// expandChecks replaces the stages of each check with those that will run.
func (x *expansion) expandChecks() error {
	p := x.project
	groups := []map[config.Kind]config.Check{p.Policy.Fallback}
	for _, rule := range p.Policy.Rules {
		groups = append(groups, rule.Checks)
	}
	for _, checks := range groups {
		for _, kind := range config.Kinds() {
			check, declared := checks[kind]
			if !declared {
				continue
			}
			stages, err := x.ofCheck(check)
			if err != nil {
				return err
			}
			check.Stages = stages
			checks[kind] = check
		}
	}
	return nil
}

// isOneCommand reports whether a task refers to no other task or stage, and so cannot fail to expand.
func isOneCommand(t config.Task) bool {
	return len(t.Deps) == 0 && len(t.Body) == 1 && t.Body[0].Task.Name == "" && len(t.Body[0].Needs) == 0
}

func (x *expansion) bound(t config.Task) (config.Bound, error) {
	stages, err := x.ofTask(t)
	if err != nil {
		return config.Bound{}, err
	}
	b := config.Bound{Stages: stages, Params: x.params, Defaults: x.defaults, Notices: x.notices, TakesAny: x.takesAny}
	values, _, _ := paramValues(t, x.given.Variables)
	for _, pair := range x.given.Variables {
		if b.Takes(nameOf(pair)) {
			values = values.With(pair)
		}
	}
	for _, arg := range x.given.Args {
		name := nameOf(arg)
		if !config.IsVariable(arg) || !slices.Contains(config.ParamNames(b.Params), name) {
			continue
		}
		// A found task's tool may take it as the variable, unchecked. Any other would run with the default.
		if _, isSet := proc.Env(x.given.Variables).Lookup(name); t.Found || !isSet {
			return config.Bound{}, config.Errorf("%s is a parameter of task %q; put it before --", name, t.Name)
		}
	}
	b.Task, b.Values = x.withDependencies(t), values
	return b, nil
}

// withDependencies adds to a task the artifacts, outputs and memo sources of its dependencies or members.
func (x *expansion) withDependencies(t config.Task) config.Task {
	// Outputs narrow what is applied, so a task that names none keeps all.
	keepsAll := func(other config.Task) bool { return other.Body != nil && len(other.Outputs) == 0 }
	narrowsNothing := func(other config.Task) bool { return len(other.Outputs) == 0 || other.OutputsAreFound }
	allIsKept := keepsAll(t) || len(t.Outputs) == 0 && slices.ContainsFunc(x.dependedOn, keepsAll)
	for _, other := range x.dependedOn {
		t.Artifacts = union(t.Artifacts, other.Artifacts)
		t.Products = union(t.Products, other.Products)
		if !allIsKept {
			t.OutputsAreFound = narrowsNothing(t) && narrowsNothing(other)
			t.Outputs = union(t.Outputs, other.Outputs)
		}
		if t.Memo == nil || other.Memo == nil && other.Body == nil {
			continue
		}
		// A dependency that names no sources may read any file.
		theirs := cmp.Or(other.Memo, &config.Memo{})
		memo := config.Memo{Key: union(t.Memo.Key, theirs.Key)}
		if t.Memo.Sources != nil && theirs.Sources != nil {
			memo.Sources = union(t.Memo.Sources, theirs.Sources)
		}
		t.Memo = &memo
	}
	return t
}

// union returns a, followed by the elements of b that a lacks.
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
