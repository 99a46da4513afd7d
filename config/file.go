package config

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/internal/text"
)

// The files named file*.go are the shape of devtask.yaml. schema.json describes
// the same shape to editors, and a test holds the two together.

func (r *reader) project(root *yaml.Node, p *Project) (c contents) {
	known := r.settings(p.top, topOnly, &p.shared)
	maps.Copy(known, r.taskListFields(&c, &p.shared))
	known["workspace"] = func(n *yaml.Node) { p.Workspace = r.workspace(n) }
	known["runners"] = func(n *yaml.Node) { r.runners(n, p.runners, false) }
	known["verify"] = func(n *yaml.Node) { p.Policy = r.policy(n) }
	r.mapping(root, "at the top of the file", known)
	return c
}

// taskListFields are the keys that declare tasks, and what those share.
func (r *reader) taskListFields(c *contents, shared *Task) fields {
	return fields{
		"env":       func(n *yaml.Node) { shared.defaults.Env = r.env(n) },
		"shell":     func(n *yaml.Node) { shared.defaults.Shell = r.shell(n) },
		"dotenv":    func(n *yaml.Node) { shared.Dotenv = r.paths(n) },
		"artifacts": func(n *yaml.Node) { shared.Artifacts = list(r, n, ParseGlob) },
		"aliases":   func(n *yaml.Node) { c.aliases = append(c.aliases, r.aliases(n)...) },
		"include":   func(n *yaml.Node) { c.includes = r.includes(n) },
		"tasks":     func(n *yaml.Node) { c.tasks = r.tasks(n, c) },
	}
}

// settings reads values into a layer, and what else the key jail says into owner.
func (r *reader) settings(into layer, level reach, owner *Task) fields {
	known := fields{}
	for _, o := range options() {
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
			owner.blankJail = new(r.atNode(n))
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

func (r *reader) aliases(n *yaml.Node) []alias {
	var aliases []alias
	for _, e := range r.entries(n, "alias", "in aliases") {
		name := value(r, e.key, parseName)
		task := value(r, e.value, parseName)
		aliases = append(aliases, alias{name, task, r.space, r.atNode(e.key)})
	}
	return aliases
}

func (r *reader) workspace(n *yaml.Node) Workspace {
	var w Workspace
	r.mapping(n, "in workspace", fields{
		"copy":    func(n *yaml.Node) { w.Copy = list(r, n, ParseGlob) },
		"cache":   func(n *yaml.Node) { w.Cache = list(r, n, parseCache) },
		"exclude": func(n *yaml.Node) { w.Exclude = list(r, n, ParseGlob) },
		"share":   func(n *yaml.Node) { w.Share = list(r, n, parseShared) },
		"setup":   func(n *yaml.Node) { w.Setup = r.setup(n) },
	})
	return w
}

func (r *reader) setup(n *yaml.Node) []Setup {
	var steps []Setup
	taken := names{}
	for _, item := range items(n) {
		var step Setup
		step.Stage = r.stage(item, "in a setup step", func(*Stage) fields {
			return fields{
				"key":   func(n *yaml.Node) { step.Key = list(r, n, ParseGlob) },
				"cache": func(n *yaml.Node) { step.Cache = list(r, n, parseCache) },
			}
		})
		step.Stage.Name = taken.claim(cmp.Or(step.Stage.Name, "setup-"+nameFor(step.Stage.Run)))
		steps = append(steps, step)
	}
	return steps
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
		words = splitShellLine(words[0])
	}
	if len(words) == 0 || words[0] == "" {
		r.fail(n, "shell is empty; name one, such as zsh")
		return nil
	}
	return append(words, missingShellFlags(words)...)
}

func splitShellLine(line string) []string {
	words, err := text.Split(line)
	if err != nil { // a lone quote is part of a name, as in /home/o'neil/bin/zsh
		return strings.Fields(line)
	}
	return words
}

// missingShellFlags are what a shell needs to take a command, and, if it is only
// named, to stop at the first failure.
func missingShellFlags(shell []string) []string {
	if len(shell) > 1 {
		commandFlag := regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
		if !IsPOSIXShell(shell) || commandFlag.MatchString(shell[len(shell)-1]) {
			return nil
		}
		return []string{"-c"}
	}
	switch {
	case namesOneOf(shell, "bash", "zsh", "ksh"):
		return []string{"-e", "-o", "pipefail", "-c"}
	case IsPOSIXShell(shell):
		return []string{"-e", "-c"}
	}
	return []string{"-c"}
}

func (r *reader) paths(n *yaml.Node) []string {
	paths := list(r, n, parsePath)
	for i, p := range paths {
		paths[i] = absolute(p, r.dir, r.home)
	}
	return paths
}
