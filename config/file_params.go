package config

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxParams bounds the parameters of one task.
const maxParams = 100

// params reads a mapping of parameters, or a list of the names of required ones.
func (r *reader) params(n *yaml.Node) []Param {
	var params []Param
	if n.Kind == yaml.MappingNode {
		for _, e := range r.entries(n, "parameter", "in params") {
			params = append(params, r.param(e))
		}
	} else {
		for _, name := range list(r, n, parseParamName) {
			params = append(params, Param{Name: name, Required: true})
		}
	}
	if len(params) > maxParams {
		r.fail(n, "this task has more than %d parameters; keep such data in a file that it reads", maxParams)
		return nil
	}
	return params
}

// param reads a mapping, or only a default.
func (r *reader) param(e entry) Param {
	param := Param{Name: value(r, e.key, parseParamName)}
	readDefault := func(n *yaml.Node) {
		if !isNull(n) {
			param.Default = new(r.scalar(n))
		}
	}
	if e.value.Kind != yaml.MappingNode {
		readDefault(e.value)
		return param
	}
	r.mapping(e.value, fmt.Sprintf("in parameter %q", param.Name), fields{
		"default":  readDefault,
		"desc":     func(n *yaml.Node) { param.Desc = r.oneLine(n) },
		"required": func(n *yaml.Node) { param.Required = value(r, n, parseBool) },
		"choices": func(n *yaml.Node) {
			param.Choices = list(r, n, asWritten)
			if len(param.Choices) == 0 {
				r.fail(n, "choices is empty; list the values, or remove the key")
			}
		},
	})
	if param.Default == nil {
		return param
	}
	if param.Required {
		r.fail(e.key, "parameter %q is required and has a default; keep one", param.Name)
	} else if err := param.check(*param.Default); err != nil {
		r.fail(e.key, "the default is wrong: %v", err)
	}
	return param
}

func (r *reader) oneLine(n *yaml.Node) string { return strings.Join(strings.Fields(r.scalar(n)), " ") }

// deps reads the names of tasks, each of which may be a mapping with params.
func (r *reader) deps(n *yaml.Node) []mention {
	var deps []mention
	for _, item := range items(n) {
		dep := mention{space: r.space, at: r.atNode(item)}
		if item.Kind == yaml.MappingNode {
			r.mapping(item, "in a dependency", r.mentionFields(&dep))
		} else {
			dep.name = value(r, item, parseName)
		}
		if dep.name == "" {
			r.fail(item, "this dependency names no task; give it task")
		}
		deps = append(deps, dep)
	}
	return deps
}

func (r *reader) mentionFields(to *mention) fields {
	return fields{
		"task":   func(n *yaml.Node) { to.name = value(r, n, parseName) },
		"params": func(n *yaml.Node) { to.params = r.values(n) },
	}
}

// values reads what a task gives another, as NAME=value.
func (r *reader) values(n *yaml.Node) []string {
	var pairs []string
	for _, e := range r.entries(n, "parameter", "in params") {
		name := r.scalar(e.key)
		if strings.Contains(name, "=") || !IsVariable(name+"=") {
			r.fail(e.key, "%q is not a parameter's name; write NAME: value", name)
		}
		pairs = append(pairs, name+"="+r.scalar(e.value))
	}
	return pairs
}

// isTemplate reports whether a command names a parameter as go-task or just would.
func isTemplate(command, name string) bool {
	if !strings.Contains(command, "{{") {
		return false
	}
	compact := strings.ReplaceAll(command, " ", "")
	return strings.Contains(compact, "{{"+name+"}}") || strings.Contains(compact, "{{."+name+"}}")
}
