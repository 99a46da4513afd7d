package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file is the shape of devtask.yaml. schema.json describes the same shape
// to editors, and a test holds the two together.

func (r *reader) project(root *yaml.Node, p *Project) {
	known := r.settings(p.top, topOnly, &p.shared)
	maps.Copy(known, fields{
		"env":       func(n *yaml.Node) { p.shared.defaults.Env = r.env(n) },
		"shell":     func(n *yaml.Node) { p.shared.defaults.Shell = r.shell(n) },
		"dotenv":    func(n *yaml.Node) { p.shared.Dotenv = r.paths(n) },
		"artifacts": func(n *yaml.Node) { p.shared.Artifacts = list(r, n, ParseGlob) },
		"workspace": func(n *yaml.Node) { p.Workspace = r.workspace(n) },
		"verify":    func(n *yaml.Node) { p.Policy = r.policy(n) },
		"aliases": func(n *yaml.Node) {
			for _, e := range r.entries(n, "alias", "in aliases") {
				p.aliases = append(p.aliases, alias{value(r, e.key, parseName), value(r, e.value, parseName), r.at(e.key.Line, e.key.Column)})
			}
		},
		"tasks": func(n *yaml.Node) {
			for _, e := range r.entries(n, "task", "in tasks") {
				p.Tasks = append(p.Tasks, r.task(e, p))
			}
		},
	})
	r.mapping(root, "at the top of the file", known)
}

// settings reads values into a layer, and what else the key jail says into owner.
func (r *reader) settings(into layer, level reach, owner *Task) fields {
	known := fields{}
	for _, o := range Options() {
		if o.reach < level {
			continue
		}
		known[o.key] = func(n *yaml.Node) {
			if isNull(n) {
				return
			}
			if err := into.set(o, r.scalar(n), r.dir, r.home); err != nil {
				r.fail(n, "%s: %v", o.key, err)
			}
		}
	}
	asSwitch := known["jail"]
	known["jail"] = func(n *yaml.Node) {
		owner.blankJail = nil
		if isNull(n) {
			owner.blankJail = new(r.at(n.Line, n.Column))
		}
		if n.Kind != yaml.MappingNode {
			asSwitch(n)
			return
		}
		into["jail"] = "true"
		r.mapping(n, "in jail", fields{"allow": func(n *yaml.Node) { owner.Allow = r.paths(n) }})
	}
	return known
}

func (r *reader) task(e entry, p *Project) Task {
	t := Task{Name: value(r, e.key, parseName), Source: filepath.Base(r.file), settings: layer{}}
	t.at = r.at(e.key.Line, e.key.Column)
	where := fmt.Sprintf("in task %q", t.Name)
	body := func(n *yaml.Node) {
		if t.stages != nil {
			r.fail(n, "task %q has both run and stages; keep one", t.Name)
		}
		t.stages = r.stages(n, t.Name, where)
	}
	if e.value.Kind != yaml.MappingNode {
		body(e.value)
	} else {
		known := r.settings(t.settings, topAndTask, &t)
		maps.Copy(known, r.inheritable(&t.defaults))
		maps.Copy(known, fields{
			"run": body, "stages": body,
			"desc":      func(n *yaml.Node) { t.Desc = strings.Join(strings.Fields(r.scalar(n)), " ") },
			"artifacts": func(n *yaml.Node) { t.Artifacts = list(r, n, ParseGlob) },
			"dotenv":    func(n *yaml.Node) { t.Dotenv = r.paths(n) },
			"repo":      func(n *yaml.Node) { t.Repo = absolute(value(r, n, parsePath), r.dir, r.home) },
			"inputs":    func(n *yaml.Node) { t.Inputs = r.inputs(n) },
			"memo":      func(n *yaml.Node) { t.Memo = r.memo(n) },
			"scope": func(n *yaml.Node) {
				if t.Scope = list(r, n, ParseGlob); len(t.Scope) == 0 {
					r.fail(n, "scope is empty; list the paths that the task may change, or remove the key")
				}
			},
			"aliases": func(n *yaml.Node) {
				for _, name := range list(r, n, parseName) {
					p.aliases = append(p.aliases, alias{name, t.Name, r.at(n.Line, n.Column)})
				}
			},
		})
		r.mapping(e.value, where, known)
	}
	if len(t.stages) == 0 {
		r.fail(e.key, "task %q has no command; give it run or stages", t.Name)
	}
	return t
}

func (r *reader) workspace(n *yaml.Node) Workspace {
	var w Workspace
	taken := names{}
	r.mapping(n, "in workspace", fields{
		"copy":  func(n *yaml.Node) { w.Copy = list(r, n, ParseGlob) },
		"cache": func(n *yaml.Node) { w.Cache = list(r, n, parseCache) },
		"setup": func(n *yaml.Node) {
			for _, item := range items(n) {
				var setup Setup
				setup.Stage = r.stage(item, "in a setup step", func(*Stage) fields {
					return fields{
						"key":   func(n *yaml.Node) { setup.Key = list(r, n, ParseGlob) },
						"cache": func(n *yaml.Node) { setup.Cache = list(r, n, parseCache) },
					}
				})
				setup.Stage.Name = taken.claim(cmp.Or(setup.Stage.Name, "setup-"+nameFor(setup.Stage.Run)))
				w.Setup = append(w.Setup, setup)
			}
		},
	})
	return w
}

func (r *reader) policy(n *yaml.Node) Policy {
	policy := Policy{Fallback: map[Kind]Check{}}
	r.mapping(n, "in verify", fields{
		"fallback": func(n *yaml.Node) { r.mapping(n, "in the fallback", r.checks(policy.Fallback)) },
		"rules": func(n *yaml.Node) {
			for _, item := range items(n) {
				rule := Rule{Checks: map[Kind]Check{}}
				known := r.checks(rule.Checks)
				known["paths"] = func(n *yaml.Node) { rule.Paths = list(r, n, ParseGlob) }
				if r.mapping(item, "in a verify rule", known); len(rule.Paths) == 0 {
					r.fail(item, "this rule has no paths; list the globs that it covers")
				}
				policy.Rules = append(policy.Rules, rule)
			}
		},
	})
	return policy
}

func (r *reader) checks(into map[Kind]Check) fields {
	known := fields{}
	for _, kind := range Kinds() {
		known[string(kind)] = func(n *yaml.Node) {
			if n.Kind == yaml.ScalarNode && strings.EqualFold(strings.TrimSpace(n.Value), "none") {
				into[kind] = Check{Waived: true}
				return
			}
			s := r.stage(n, "in a check", r.checkFields)
			s.Name = string(kind)
			into[kind] = Check{Stages: []Stage{s}}
		}
	}
	return known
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
		r.mapping(n, "in memo", fields{"key": func(n *yaml.Node) { memo.Key = list(r, n, parseCommand) }})
	} else if !value(r, n, parseBool) {
		return nil
	}
	return &memo
}

func (r *reader) env(n *yaml.Node) []string {
	var pairs []string
	for _, e := range r.entries(n, "variable", "in env") {
		name := r.scalar(e.key)
		if name == "" || strings.Contains(name, "=") {
			r.fail(e.key, "%q is not a variable's name; write NAME: value", name)
		}
		pairs = append(pairs, name+"="+r.scalar(e.value))
	}
	if len(pairs) > maxVariables {
		r.fail(n, "env has more than %d variables; keep data in a file that the task reads", maxVariables)
	}
	return pairs
}

func (r *reader) shell(n *yaml.Node) []string {
	words := list(r, n, parseCommand)
	if len(words) == 1 {
		words = strings.Fields(words[0])
	}
	switch {
	case len(words) == 0:
		r.fail(n, "shell is empty; name one, such as zsh")
		return nil
	case len(words) == 1 && slices.Contains([]string{"bash", "zsh", "ksh"}, filepath.Base(words[0])):
		return append(words, "-e", "-o", "pipefail", "-c")
	case len(words) == 1 && IsPOSIXShell(words):
		return append(words, "-e", "-c")
	case len(words) == 1 || IsPOSIXShell(words) && !regexp.MustCompile(`^-[a-z]*c[a-z]*$`).MatchString(words[len(words)-1]):
		return append(words, "-c")
	}
	return words
}

func (r *reader) paths(n *yaml.Node) []string {
	paths := list(r, n, parsePath)
	for i, p := range paths {
		paths[i] = absolute(p, r.dir, r.home)
	}
	return paths
}
