package config

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"devtask/internal/text"
)

// maxStages bounds what tasks that include tasks can multiply into.
const maxStages = 5000

// Stages returns a task's stages as they will run: other tasks' stages are
// spliced in, everything inherited is filled in, and Needs is explicit. A stage
// never needs one that comes after it.
func (p *Project) Stages(t Task) ([]Stage, error) {
	return p.expand(t.stages, inherit(p.shared.defaults, t.defaults), []string{t.Name})
}

// inherit fills in what inner leaves open.
func inherit(outer, inner Stage) Stage {
	inner.Env = slices.Concat(outer.Env, inner.Env)
	inner.Kind = cmp.Or(inner.Kind, outer.Kind)
	inner.Timeout = cmp.Or(inner.Timeout, outer.Timeout)
	inner.Interactive = inner.Interactive || outer.Interactive && inner.Ready == nil
	inner.Finally = inner.Finally || outer.Finally
	if inner.Dir = path.Join(outer.Dir, inner.Dir); inner.Dir == "." {
		inner.Dir = ""
	}
	if inner.Shell == nil && inner.Tool == "" {
		inner.Shell = outer.Shell
	}
	return inner
}

func (p *Project) expand(written []Stage, outer Stage, trail []string) ([]Stage, error) {
	ordered, err := order(written)
	if err != nil {
		return nil, err
	}
	var flat []Stage
	became := map[string][]string{}
	taken := map[string]bool{}
	for _, s := range ordered {
		var needs []string
		for _, need := range s.Needs {
			needs = append(needs, became[need]...)
		}
		parts := []Stage{inherit(outer, s)}
		if s.task != "" {
			if parts, err = p.include(s, outer, trail); err != nil {
				return nil, err
			}
		}
		for _, part := range parts {
			if s.task == "" || len(part.Needs) == 0 {
				part.Needs = needs
			}
			if taken[part.Name] {
				return nil, s.at.errorf("two stages end up named %q; rename one", part.Name)
			}
			taken[part.Name] = true
			if !part.Finally || s.Finally {
				became[s.Name] = append(became[s.Name], part.Name)
			}
			flat = append(flat, part)
		}
		if len(flat) > maxStages {
			return nil, s.at.errorf("task %q expands to more than %d stages; split it", trail[0], maxStages)
		}
	}
	return flat, nil
}

// include returns the stages of the task that s names, under the name of s.
func (p *Project) include(s, outer Stage, trail []string) ([]Stage, error) {
	t, found := p.lookup(s.task)
	if !found {
		return nil, s.at.errorf("there is no task %q.%s", s.task, text.Suggest(s.task, p.Names()))
	}
	if trail = append(slices.Clone(trail), t.Name); slices.Contains(trail[:len(trail)-1], t.Name) {
		return nil, s.at.errorf("tasks include each other in a cycle: %s. Remove one of these", strings.Join(trail, " → "))
	}
	defaults := t.defaults
	if limit, err := parseTimeout(t.settings["timeout"]); err == nil {
		defaults.Timeout = &limit
	}
	outer.Dir = "" // a task's folder does not depend on who includes it
	parts, err := p.expand(t.stages, inherit(inherit(outer, defaults), s), trail)
	for i := range parts {
		part := &parts[i]
		part.Borrowed = true
		if len(parts) == 1 {
			part.Name = s.Name
			break
		}
		part.Name, part.Needs = s.Name+"/"+part.Name, slices.Clone(part.Needs)
		for j, need := range part.Needs {
			part.Needs[j] = s.Name + "/" + need
		}
	}
	return parts, err
}

// order makes Needs explicit, and sorts each stage behind those that it needs.
func order(written []Stage) ([]Stage, error) {
	stages := slices.Clone(written)
	index, names := map[string]int{}, make([]string, len(stages))
	var above []string
	for i := range stages {
		s := &stages[i]
		index[s.Name], names[i] = i, s.Name
		if !s.Finally {
			if s.Needs == nil {
				s.Needs = above
			}
			above = []string{s.Name}
		}
	}
	var ordered []Stage
	placed := map[string]bool{}
	var place func(s Stage, trail []string) error
	place = func(s Stage, trail []string) error {
		if start := slices.Index(trail, s.Name); start >= 0 {
			return s.at.errorf("stages need each other in a cycle: %s. A stage without needs comes after the one above it",
				strings.Join(append(trail[start:], s.Name), " → "))
		}
		if placed[s.Name] {
			return nil
		}
		for _, need := range s.Needs {
			i, found := index[need]
			if !found {
				return s.at.errorf("stage %q needs %q, which is no stage of this task.%s", s.Name, need, text.Suggest(need, names))
			}
			if stages[i].Finally && !s.Finally {
				return s.at.errorf("stage %q needs %q, which is a finally stage and so runs last; remove the need", s.Name, need)
			}
			if err := place(stages[i], append(trail, s.Name)); err != nil {
				return err
			}
		}
		placed[s.Name], ordered = true, append(ordered, s)
		return nil
	}
	for _, s := range stages {
		if err := place(s, nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}
