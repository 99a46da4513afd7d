package config

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"devtask/internal/text"
)

// inheritable are the keys that a task hands down to its stages.
func (r *reader) inheritable(s *Stage) fields {
	return fields{
		"kind":        func(n *yaml.Node) { s.Kind = value(r, n, parseKind) },
		"env":         func(n *yaml.Node) { s.Env = r.env(n) },
		"dir":         func(n *yaml.Node) { s.Dir = value(r, n, parseDir) },
		"shell":       func(n *yaml.Node) { s.Shell = r.shell(n) },
		"interactive": func(n *yaml.Node) { s.Interactive = value(r, n, parseBool) },
	}
}

func (r *reader) stages(n *yaml.Node, task string) []Stage {
	nodes := items(n)
	if len(nodes) > maxStages {
		r.fail(n, "task %q has more than %d stages; split it", task, maxStages)
		return nil
	}
	stages := make([]Stage, len(nodes))
	taken := names{}
	inStage := fmt.Sprintf("in a stage of task %q", task)
	for i, node := range nodes {
		stages[i] = r.stage(node, inStage, r.graphFields)
		if name := stages[i].Name; name != "" && taken[name] > 0 {
			r.fail(node, "duplicate stage %q in task %q; rename one", name, task)
		}
		taken[stages[i].Name] = 1
	}
	for i := range stages {
		if s := &stages[i]; s.Name == "" {
			s.Name = task
			if len(stages) > 1 {
				s.Name = taken.claim(cmp.Or(s.task.name, nameFor(s.Run)))
			}
		}
	}
	return stages
}

// nameFor names a stage after the first words of its command, such as "go-vet".
func nameFor(command string) string {
	words := strings.Fields(command)
	if len(words) == 0 {
		return text.Slug("")
	}
	name := path.Base(words[0])
	if len(words) > 1 && strings.TrimFunc(words[1], unicode.IsLetter) == "" {
		name += " " + words[1]
	}
	return text.Slug(name)
}

// names holds, for each name that is taken, the last number tried behind it.
type names map[string]int

// claim takes the wanted name, or else that name with the first free number.
func (taken names) claim(wanted string) string {
	name := wanted
	for taken[name] > 0 {
		taken[wanted]++
		name = fmt.Sprintf("%s-%d", wanted, taken[wanted])
	}
	taken[name] = 1
	return name
}

// stage reads a command or a mapping. extra gives the keys that only a stage in
// this place has.
func (r *reader) stage(n *yaml.Node, where string, extra func(*Stage) fields) Stage {
	if n.Kind != yaml.MappingNode {
		return Stage{at: r.atNode(n), Run: value(r, n, parseCommand)}
	}
	s := Stage{at: r.atNode(n)}
	known := r.inheritable(&s)
	known["name"] = func(n *yaml.Node) { s.Name = value(r, n, parseName) }
	known["run"] = func(n *yaml.Node) { s.Run = value(r, n, parseCommand) }
	known["timeout"] = func(n *yaml.Node) { s.Timeout = new(value(r, n, parseTimeout)) }
	maps.Copy(known, extra(&s))
	r.mapping(n, where, known)
	if s.task.name != "" {
		s.task.space, s.task.at = r.space, s.at
	}
	switch {
	case s.Run == "" && s.task.name == "":
		r.fail(n, "this stage has no command; give it run")
	case s.Run != "" && s.task.name != "":
		r.fail(n, "this stage has both run and task; keep one")
	case s.task.params != nil && s.task.name == "":
		r.fail(n, "params are values for another task, and this stage names none; use env")
	case s.Ready != nil && (s.Finally || s.Interactive || s.task.name != ""):
		r.fail(n, "a stage with ready stays up in the background, so it cannot have finally, interactive or task")
	}
	return s
}

func (r *reader) graphFields(s *Stage) fields {
	known := r.checkFields(s)
	known["needs"] = func(n *yaml.Node) { s.Needs = list(r, n, parseName) }
	known["finally"] = func(n *yaml.Node) { s.Finally = value(r, n, parseBool) }
	return known
}

func (r *reader) checkFields(s *Stage) fields {
	known := r.mentionFields(&s.task)
	known["ready"] = func(n *yaml.Node) { s.Ready = r.ready(n) }
	return known
}

func (r *reader) ready(n *yaml.Node) *Ready {
	var ready Ready
	r.mapping(n, "in ready", fields{
		"tcp":  func(n *yaml.Node) { ready.TCP = r.scalar(n) },
		"http": func(n *yaml.Node) { ready.HTTP = value(r, n, parseURL) },
		"log":  func(n *yaml.Node) { ready.Log = r.scalar(n) },
	})
	if ready == (Ready{}) {
		r.fail(n, "ready needs http, tcp or log")
	}
	return &ready
}
