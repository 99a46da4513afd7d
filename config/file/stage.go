package file

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/text"
)

// inheritable are the keys that a task's stages inherit.
func (r *reader) inheritable(s *config.Stage) fields {
	return fields{
		"kind":        func(n *yaml.Node) { s.Kind = value(r, n, parseKind) },
		"env":         func(n *yaml.Node) { s.Env = r.env(n) },
		"dir":         func(n *yaml.Node) { s.Dir = value(r, n, parseDir) },
		"shell":       func(n *yaml.Node) { s.Shell = r.shell(n) },
		"interactive": func(n *yaml.Node) { s.Interactive = value(r, n, settings.ParseBool) },
	}
}

func (r *reader) stages(n *yaml.Node, task string) []config.Stage {
	nodes := items(n)
	if len(nodes) > config.MaxStages {
		r.fail(n, "task %q has more than %d stages; split it", task, config.MaxStages)
		return nil
	}
	stages := make([]config.Stage, len(nodes))
	taken := config.NameSet{}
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
				s.Name = taken.Claim(cmp.Or(s.Task.Name, nameFor(s.Run)))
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

// stage reads a command or a mapping. extra gives the keys that only a stage in
// this place has.
func (r *reader) stage(n *yaml.Node, where string, extra func(*config.Stage) fields) config.Stage {
	if n.Kind != yaml.MappingNode {
		return config.Stage{At: r.atNode(n), Run: value(r, n, parseCommand)}
	}
	s := config.Stage{At: r.atNode(n)}
	known := r.inheritable(&s)
	known["name"] = func(n *yaml.Node) { s.Name = value(r, n, parseName) }
	known["run"] = func(n *yaml.Node) { s.Run = value(r, n, parseCommand) }
	known["timeout"] = func(n *yaml.Node) { s.Timeout = new(value(r, n, settings.ParseTimeout)) }
	maps.Copy(known, extra(&s))
	r.mapping(n, where, known)
	if s.Task.Name != "" {
		s.Task.Namespace, s.Task.At = r.Namespace, s.At
	}
	switch {
	case s.Run == "" && s.Task.Name == "":
		r.fail(n, "this stage has no command; give it run")
	case s.Run != "" && s.Task.Name != "":
		r.fail(n, "this stage has both run and task; keep one")
	case s.Task.Params != nil && s.Task.Name == "":
		r.fail(n, "params are values for another task, and this stage names none; use env")
	case s.Ready != nil && (s.Finally || s.Interactive || s.Task.Name != ""):
		r.fail(n, "a stage with ready stays up in the background, so it cannot have finally, interactive or task")
	}
	return s
}

func (r *reader) graphFields(s *config.Stage) fields {
	known := r.checkFields(s)
	known["needs"] = func(n *yaml.Node) { s.Needs = list(r, n, parseName) }
	known["finally"] = func(n *yaml.Node) { s.Finally = value(r, n, settings.ParseBool) }
	return known
}

func (r *reader) checkFields(s *config.Stage) fields {
	known := r.refFields(&s.Task)
	known["ready"] = func(n *yaml.Node) { s.Ready = r.ready(n) }
	return known
}

func (r *reader) ready(n *yaml.Node) *config.Ready {
	var ready config.Ready
	r.mapping(n, "in ready", fields{
		"tcp":  func(n *yaml.Node) { ready.TCP = r.scalar(n) },
		"http": func(n *yaml.Node) { ready.HTTP = value(r, n, parseURL) },
		"log":  func(n *yaml.Node) { ready.Log = r.scalar(n) },
	})
	if ready == (config.Ready{}) {
		r.fail(n, "ready needs http, tcp or log")
	}
	return &ready
}
