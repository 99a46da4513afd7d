package file

import (
	"fmt"
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/config"
	"devtask/config/settings"
)

func (r *reader) tasks(n *yaml.Node, c *Contents) []config.Task {
	entries := r.entries(n, "task", "in tasks")
	tasks := make([]config.Task, len(entries))
	// The fields are costly to make, so they all fill in this one task.
	var t config.Task
	own := settings.Layer{}
	known := r.taskFields(&t, c)
	maps.Copy(known, r.settings(own, settings.TopAndTask, &t))
	maps.Copy(known, r.inheritable(&t.Defaults))
	for i, e := range entries {
		t = config.Task{Name: value(r, e.key, parseName), Source: r.Relative, At: r.atNode(e.key)}
		if e.value.Kind == yaml.MappingNode {
			r.mapping(e.value, fmt.Sprintf("in task %q", t.Name), known)
		} else {
			r.body(e.value, &t)
		}
		if len(own) > 0 {
			t.Settings = maps.Clone(own)
			clear(own)
		}
		tasks[i] = r.checkTask(e, t)
	}
	return tasks
}

func (r *reader) checkTask(e entry, t config.Task) config.Task {
	if settings.Layer(t.Settings).MirrorsAnotherBase() {
		r.fail(e.key, "task %q has mirror: true, which runs on your work, and another from; keep one", t.Name)
	}
	// A mapping with no command is for a found task, or has dependencies.
	if len(t.Body) == 0 && (t.Body != nil || e.value.Kind != yaml.MappingNode) {
		r.fail(e.key, "task %q has no command; give it run or stages", t.Name)
	}
	for _, param := range t.Params {
		for _, s := range t.Body {
			if isTemplate(s.Run, param.Name) {
				r.fail(e.key, `there are no templates, so the command of %q would keep its braces; write "$%s"`,
					t.Name, param.Name)
			}
		}
	}
	t.HasFrom = t.Settings["from"] != ""
	t.HasDirShellOrRepo = t.Defaults.Dir != "" || t.Defaults.Shell != nil || t.Repo != ""
	return t
}

// taskFields are the keys of a task that are neither settings nor inherited by its stages.
func (r *reader) taskFields(t *config.Task, c *Contents) fields {
	return fields{
		"run":       func(n *yaml.Node) { r.body(n, t) },
		"stages":    func(n *yaml.Node) { r.body(n, t) },
		"desc":      func(n *yaml.Node) { t.Desc = r.oneLine(n) },
		"params":    func(n *yaml.Node) { t.Params = r.params(n) },
		"deps":      func(n *yaml.Node) { t.Deps = r.deps(n) },
		"artifacts": func(n *yaml.Node) { t.Artifacts = list(r, n, config.ParseGlob) },
		"outputs":   func(n *yaml.Node) { t.Outputs = list(r, n, config.ParseGlob) },
		"dotenv":    func(n *yaml.Node) { t.Dotenv = r.paths(n) },
		"repo":      func(n *yaml.Node) { t.Repo = settings.Absolute(value(r, n, settings.ParsePath), r.Dir, r.Home) },
		"inputs":    func(n *yaml.Node) { t.Inputs = r.inputs(n) },
		"memo":      func(n *yaml.Node) { t.Memo = r.memo(n) },
		"scope":     func(n *yaml.Node) { t.Scope = r.scope(n) },
		"aliases": func(n *yaml.Node) {
			for _, name := range list(r, n, parseName) {
				c.Aliases = append(c.Aliases, Alias{name, t.Name, r.atNode(n)})
			}
		},
	}
}

func (r *reader) body(n *yaml.Node, t *config.Task) {
	if t.Body != nil {
		r.fail(n, "task %q has both run and stages; keep one", t.Name)
	}
	t.Body = r.stages(n, t.Name)
}

func (r *reader) scope(n *yaml.Node) []string {
	scope := list(r, n, config.ParseGlob)
	if len(scope) == 0 {
		r.fail(n, "scope is empty; list the paths that the task may change, or remove the key")
	}
	return scope
}

func (r *reader) inputs(n *yaml.Node) []config.Input {
	if isNull(n) {
		return nil
	}
	inputs := []config.Input{}
	for _, item := range items(n) {
		var input config.Input
		if item.Kind == yaml.MappingNode {
			r.mapping(item, "in an input", fields{
				"path":   func(n *yaml.Node) { input.Path = r.scalar(n) },
				"sha256": func(n *yaml.Node) { input.SHA256 = r.scalar(n) },
			})
		} else {
			input.Path = r.scalar(item)
		}
		if input.Path == "" {
			r.fail(item, "this input has no path; write {path: FILE, sha256: HASH}")
		}
		inputs = append(inputs, input)
	}
	return inputs
}

func (r *reader) memo(n *yaml.Node) *config.Memo {
	var memo config.Memo
	if n.Kind == yaml.MappingNode {
		r.mapping(n, "in memo", fields{
			"key": func(n *yaml.Node) { memo.Key = list(r, n, parseCommand) },
			"sources": func(n *yaml.Node) {
				memo.Sources = list(r, n, config.ParseGlob)
				if len(memo.Sources) == 0 {
					r.fail(n, "sources is empty; list the files that the task reads, or remove the key")
				}
			},
		})
	} else if !value(r, n, settings.ParseBool) {
		return nil
	}
	return &memo
}

// maxParams bounds the parameters of one task.
const maxParams = 100

// params reads a mapping of parameters, or a list of the names of required ones.
func (r *reader) params(n *yaml.Node) []config.Param {
	var params []config.Param
	if n.Kind == yaml.MappingNode {
		for _, e := range r.entries(n, "parameter", "in params") {
			params = append(params, r.param(e))
		}
	} else {
		for _, name := range list(r, n, parseParamName) {
			params = append(params, config.Param{Name: name, Required: true})
		}
	}
	if len(params) > maxParams {
		r.fail(n, "this task has more than %d parameters; keep such data in a file that it reads", maxParams)
		return nil
	}
	return params
}

// param reads a mapping, or only a default.
func (r *reader) param(e entry) config.Param {
	param := config.Param{Name: value(r, e.key, parseParamName)}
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
		"required": func(n *yaml.Node) { param.Required = value(r, n, settings.ParseBool) },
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
	} else if err := param.Check(*param.Default); err != nil {
		r.fail(e.key, "the default is wrong: %v", err)
	}
	return param
}

func (r *reader) oneLine(n *yaml.Node) string { return strings.Join(strings.Fields(r.scalar(n)), " ") }

// deps reads the names of tasks, each of which may be a mapping with params.
func (r *reader) deps(n *yaml.Node) []config.Ref {
	var deps []config.Ref
	for _, item := range items(n) {
		dep := config.Ref{Namespace: r.Namespace, At: r.atNode(item)}
		if item.Kind == yaml.MappingNode {
			r.mapping(item, "in a dependency", r.refFields(&dep))
		} else {
			dep.Name = value(r, item, parseName)
		}
		if dep.Name == "" {
			r.fail(item, "this dependency names no task; give it task")
		}
		deps = append(deps, dep)
	}
	return deps
}

func (r *reader) refFields(to *config.Ref) fields {
	return fields{
		"task":   func(n *yaml.Node) { to.Name = value(r, n, parseName) },
		"params": func(n *yaml.Node) { to.Params = r.values(n) },
	}
}

// values reads what a task gives another, as NAME=value.
func (r *reader) values(n *yaml.Node) []string {
	var pairs []string
	for _, e := range r.entries(n, "parameter", "in params") {
		name := r.scalar(e.key)
		if strings.Contains(name, "=") || !config.IsVariable(name+"=") {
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
