package config

import (
	"fmt"
	"slices"
	"strings"

	"devtask/internal/proc"
	"devtask/internal/text"
)

// Param is a value that a call gives a task by name. It arrives as a variable.
type Param struct {
	Name string `json:"name"`
	Desc string `json:"desc,omitempty"`
	// Default is nil if there is none.
	Default *string `json:"default,omitempty"`
	// Choices, if set, are the only values that it takes.
	Choices  []string `json:"choices,omitempty"`
	Required bool     `json:"required,omitempty"`
}

// Usage is the parameter as a call would give it, in brackets if it can be left out.
func (p Param) Usage() string {
	switch {
	case p.Required:
		return p.example()
	case p.Default != nil && p.Choices == nil:
		return "[" + text.MaskSecrets([]string{p.Name + "=" + text.Quote(*p.Default)})[0] + "]"
	default:
		return "[" + p.example() + "]"
	}
}

func (p Param) example() string {
	if p.Choices != nil {
		return p.Name + "=" + strings.Join(p.Choices, "|")
	}
	return p.Name + "=" + strings.ToUpper(p.Name)
}

func (p Param) check(value string) error {
	if p.Choices != nil && !slices.Contains(p.Choices, value) {
		return &Error{Message: fmt.Sprintf("%s is one of %s, and not %q.%s",
			p.Name, strings.Join(p.Choices, ", "), value, text.Suggest(value, p.Choices))}
	}
	return nil
}

// ParamNames lists the names of parameters.
func ParamNames(params []Param) []string {
	names := make([]string, len(params))
	for i, param := range params {
		names[i] = param.Name
	}
	return names
}

// IsVariable reports whether a word of a call has the form NAME=value.
func IsVariable(word string) bool {
	name, _, found := strings.Cut(word, "=")
	// The tools allow more in a name than a shell does.
	return found && isIdentifier(name[:min(1, len(name))]) &&
		isIdentifier(strings.NewReplacer("-", "_", ".", "_").Replace(name))
}

// nameOf is the NAME of NAME=value.
func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

func isIdentifier(name string) bool { return name != "" && nameAt(name) == name }

func parseParamName(value string) (string, error) {
	switch {
	case !isIdentifier(value):
		return "", fmt.Errorf("the parameter %q arrives as a variable, so its name must be letters, digits and _, "+
			"with no digit first", value)
	case strings.HasPrefix(value, "DEVTASK_"):
		return "", fmt.Errorf("names such as %s are devtask's own; choose another", value)
	}
	return value, nil
}

// resolve gives each of a task's parameters its value, or else its default. It lists those
// that have neither as unset.
func (t Task) resolve(values proc.Env) (set proc.Env, unset []Param, err error) {
	for _, param := range t.Params {
		value, isGiven := values.Lookup(param.Name)
		if !isGiven && param.Default != nil {
			value, isGiven = *param.Default, true
		}
		// An empty value is what a shell makes of a variable that nobody set.
		if !isGiven || value == "" && param.Required {
			unset = append(unset, param)
			continue
		}
		if err = param.check(value); err != nil {
			return nil, nil, err
		}
		set = append(set, param.Name+"="+value)
	}
	return set, unset, nil
}

// UnknownParam is the error for a name that is none of a task's parameters.
func UnknownParam(task, name string, params []Param) error {
	names := ParamNames(params)
	advice := text.Suggest(name, names)
	switch {
	case len(names) == 0:
		advice = " It has none; declare them under params in " + FileName + "."
	case advice == "":
		advice = " It has " + text.List(names) + "."
	}
	return &Error{Message: fmt.Sprintf("task %q has no parameter %q.%s", task, name, advice)}
}
