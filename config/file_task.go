package config

import (
	"fmt"
	"maps"

	"go.yaml.in/yaml/v3"
)

func (r *reader) tasks(n *yaml.Node, c *contents) []Task {
	entries := r.entries(n, "task", "in tasks")
	tasks := make([]Task, len(entries))
	// The fields are costly to make, so they all fill in this one task.
	var t Task
	settings := layer{}
	known := r.taskFields(&t, c)
	maps.Copy(known, r.settings(settings, topAndTask, &t))
	maps.Copy(known, r.inheritable(&t.defaults))
	for i, e := range entries {
		t = Task{Name: value(r, e.key, parseName), Source: r.source, at: r.atNode(e.key)}
		if e.value.Kind == yaml.MappingNode {
			r.mapping(e.value, fmt.Sprintf("in task %q", t.Name), known)
		} else {
			r.body(e.value, &t)
		}
		if len(settings) > 0 {
			t.settings = maps.Clone(settings)
			clear(settings)
		}
		tasks[i] = r.checkTask(e, t)
	}
	return tasks
}

func (r *reader) checkTask(e entry, t Task) Task {
	if t.settings.mirrorsAnotherBase() {
		r.fail(e.key, "task %q has mirror: true, which runs on your work, and another from; keep one", t.Name)
	}
	// A mapping with no command is for a found task, or has dependencies.
	if len(t.stages) == 0 && (t.stages != nil || e.value.Kind != yaml.MappingNode) {
		r.fail(e.key, "task %q has no command; give it run or stages", t.Name)
	}
	for _, param := range t.Params {
		for _, s := range t.stages {
			if isTemplate(s.Run, param.Name) {
				r.fail(e.key, `there are no templates, so the command of %q would keep its braces; write "$%s"`,
					t.Name, param.Name)
			}
		}
	}
	t.namesBase = t.settings["from"] != ""
	t.startsElsewhere = t.defaults.Dir != "" || t.defaults.Shell != nil || t.Repo != ""
	return t
}

// taskFields are the keys of a task that are neither settings nor handed down to its stages.
func (r *reader) taskFields(t *Task, c *contents) fields {
	return fields{
		"run":       func(n *yaml.Node) { r.body(n, t) },
		"stages":    func(n *yaml.Node) { r.body(n, t) },
		"desc":      func(n *yaml.Node) { t.Desc = r.oneLine(n) },
		"params":    func(n *yaml.Node) { t.Params = r.params(n) },
		"deps":      func(n *yaml.Node) { t.deps = r.deps(n) },
		"artifacts": func(n *yaml.Node) { t.Artifacts = list(r, n, ParseGlob) },
		"outputs":   func(n *yaml.Node) { t.Outputs = list(r, n, ParseGlob) },
		"dotenv":    func(n *yaml.Node) { t.Dotenv = r.paths(n) },
		"repo":      func(n *yaml.Node) { t.Repo = absolute(value(r, n, parsePath), r.dir, r.home) },
		"inputs":    func(n *yaml.Node) { t.Inputs = r.inputs(n) },
		"memo":      func(n *yaml.Node) { t.Memo = r.memo(n) },
		"scope":     func(n *yaml.Node) { t.Scope = r.scope(n) },
		"aliases": func(n *yaml.Node) {
			for _, name := range list(r, n, parseName) {
				c.aliases = append(c.aliases, alias{name, t.Name, r.space, r.atNode(n)})
			}
		},
	}
}

func (r *reader) body(n *yaml.Node, t *Task) {
	if t.stages != nil {
		r.fail(n, "task %q has both run and stages; keep one", t.Name)
	}
	t.stages = r.stages(n, t.Name)
}

func (r *reader) scope(n *yaml.Node) []string {
	scope := list(r, n, ParseGlob)
	if len(scope) == 0 {
		r.fail(n, "scope is empty; list the paths that the task may change, or remove the key")
	}
	return scope
}

func (r *reader) inputs(n *yaml.Node) []Input {
	if isNull(n) {
		return nil
	}
	inputs := []Input{}
	for _, item := range items(n) {
		var input Input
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

func (r *reader) memo(n *yaml.Node) *Memo {
	var memo Memo
	if n.Kind == yaml.MappingNode {
		r.mapping(n, "in memo", fields{
			"key": func(n *yaml.Node) { memo.Key = list(r, n, parseCommand) },
			"sources": func(n *yaml.Node) {
				memo.Sources = list(r, n, ParseGlob)
				if len(memo.Sources) == 0 {
					r.fail(n, "sources is empty; list the files that the task reads, or remove the key")
				}
			},
		})
	} else if !value(r, n, parseBool) {
		return nil
	}
	return &memo
}
