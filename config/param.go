package config

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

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
		return p.Example()
	case p.Default != nil && p.Choices == nil:
		return "[" + text.MaskSecrets([]string{p.Name + "=" + text.Quote(*p.Default)})[0] + "]"
	default:
		return "[" + p.Example() + "]"
	}
}

// Example is the parameter as a call would give it.
func (p Param) Example() string {
	if p.Choices != nil {
		return p.Name + "=" + strings.Join(p.Choices, "|")
	}
	return p.Name + "=" + strings.ToUpper(p.Name)
}

// Check refuses a value that is not among the choices.
func (p Param) Check(value string) error {
	if p.Choices != nil && !slices.Contains(p.Choices, value) {
		return Errorf("%s is one of %s, and not %q.%s",
			p.Name, strings.Join(p.Choices, ", "), value, text.Suggest(value, p.Choices))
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
	return found && syntax.ValidName(name[:min(1, len(name))]) &&
		syntax.ValidName(strings.NewReplacer("-", "_", ".", "_").Replace(name))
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
	return Errorf("task %q has no parameter %q.%s", task, name, advice)
}
