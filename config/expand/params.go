package expand

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/proc"
	"devtask/internal/text"
)

// binding is the values with which one task runs.
type binding struct {
	// own are the values for its own commands, and unset the parameters that have none.
	own   proc.Env
	unset []config.Param
	// passed are the values for the tasks that it runs.
	passed proc.Env
}

// bind gives a task its values: those that its use names, or else those of the tasks
// around it, or else its defaults.
func (x *expansion) bind(t config.Task, use config.Stage, around proc.Env) (b binding, err error) {
	named := proc.Env(use.Task.Params)
	b.passed = around
	if len(named) > 0 {
		b.passed = around.With(named...)
	}
	if t.Found && t.Params == nil { // its tool accepts any variable
		b.own = named
		if isNamedByCall(use) {
			b.own, x.takesAny = x.given.Variables, true
		}
		return b, nil
	}
	for _, pair := range named {
		if name := nameOf(pair); !slices.Contains(config.ParamNames(t.Params), name) {
			return b, use.At.Locate(config.UnknownParam(t.Name, name, t.Params))
		}
	}
	if len(t.Params) == 0 {
		return b, nil
	}
	x.reads = append(x.reads, config.ParamNames(t.Params)...)
	earlier := proc.Env(x.given.Defaults[t.Address()])
	b.own, b.unset, err = paramValues(t, slices.Concat(earlier, b.passed))
	if err != nil {
		return b, x.wrongValue(t, use, err)
	}
	x.noteDefaults(t, b)
	b.passed = b.passed.With(b.own...)
	for _, param := range t.Params {
		_, isFixed := named.Lookup(param.Name)
		if !isFixed && !slices.Contains(config.ParamNames(x.params), param.Name) {
			x.params = append(x.params, param)
		}
	}
	return b, x.checkRequired(t, use, b.unset)
}

// noteDefaults records the default values that a task other than the called one used.
func (x *expansion) noteDefaults(t config.Task, b binding) {
	if !x.isCall || t.Address() == x.stack[0] {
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

func (x *expansion) wrongValue(t config.Task, use config.Stage, cause error) error {
	at := use.At
	if x.isCall { // the config's own values were checked when it was read
		at = config.Position{}
	}
	return at.Errorf("in task %q, %v", t.Name, cause)
}

func (x *expansion) checkRequired(t config.Task, use config.Stage, unset []config.Param) error {
	var missing []string
	for _, param := range unset {
		if param.Required {
			missing = append(missing, param.Example())
		}
	}
	switch {
	case len(missing) > 0 && x.inCheck:
		return use.At.Errorf("task %q needs %s, which no call gives a check. Add params here",
			t.Name, strings.Join(missing, " "))
	case len(missing) > 0 && x.isCall:
		message := fmt.Sprintf("task %q needs %s. To see its parameters: devtask help %s",
			t.Name, strings.Join(missing, " "), text.Quote(t.Name))
		return &config.Error{Message: message, Kind: config.ErrMissingParam}
	}
	return nil
}

// stagesWith returns a task's stages as written, and what they inherit, with its values.
func (x *expansion) stagesWith(
	t config.Task, outer config.Stage, b binding, isCalled bool,
) ([]config.Stage, config.Stage) {
	if t.Tool == nil {
		outer.Env = config.Join(outer.Env, b.own)
		for _, param := range b.unset { // so that it does not come from the environment
			outer.Env = config.Join(outer.Env, []string{param.Name + "="})
		}
		return t.Body, outer
	}
	var args []string
	if !outer.Dependency {
		args = x.given.Args
	}
	if isCalled {
		x.notices = append(x.notices, t.Tool.Notices(t.Name, args)...)
	}
	s := t.Body[0]
	s.Run, s.Env = t.Tool.CalledFrom(cmp.Or(x.given.Dir, x.project.StartDir)).CommandFor(b.own, args)
	return []config.Stage{s}, outer
}

// paramValues gives each of a task's parameters its value, or else its default. It lists those
// that have neither as unset.
func paramValues(t config.Task, values proc.Env) (set proc.Env, unset []config.Param, err error) {
	for _, param := range t.Params {
		value, isGiven := values.Lookup(param.Name)
		if !isGiven && param.Default != nil {
			value, isGiven = *param.Default, true
		}
		// An empty value usually comes from an unset shell variable.
		if !isGiven || value == "" && param.Required {
			unset = append(unset, param)
			continue
		}
		if err = param.Check(value); err != nil {
			return nil, nil, err
		}
		set = append(set, param.Name+"="+value)
	}
	return set, unset, nil
}

// nameOf is the NAME of NAME=value.
func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}
