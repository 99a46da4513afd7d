package config

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

func (r *reader) policy(n *yaml.Node) Policy {
	policy := Policy{Fallback: map[Kind]Check{}}
	r.mapping(n, "in verify", fields{
		"fallback": func(n *yaml.Node) { r.mapping(n, "in the fallback", r.checks(policy.Fallback)) },
		"rules": func(n *yaml.Node) {
			for _, item := range items(n) {
				policy.Rules = append(policy.Rules, r.rule(item))
			}
		},
	})
	return policy
}

func (r *reader) rule(n *yaml.Node) Rule {
	rule := Rule{Checks: map[Kind]Check{}}
	known := r.checks(rule.Checks)
	known["paths"] = func(n *yaml.Node) { rule.Paths = list(r, n, ParseGlob) }
	r.mapping(n, "in a verify rule", known)
	if len(rule.Paths) == 0 {
		r.fail(n, "this rule has no paths; list the globs that it covers")
	}
	return rule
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
