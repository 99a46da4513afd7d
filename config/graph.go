package config

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"devtask/internal/text"
)

const (
	// maxStages bounds what tasks that include tasks can multiply into.
	maxStages = 5000
	// maxNesting bounds task: stages, and merge keys, that lead to more of them.
	maxNesting = 100
	// maxExpansion bounds the bytes that expanding every task of a config makes. A
	// stage counts as stageSize and its text, once for each task that it passes through.
	maxExpansion = 256 << 20
	stageSize    = 1 << 10
	stringSize   = 16
)

// expansion splices tasks into each other, and counts what that makes.
type expansion struct {
	project *Project
	size    int
	// trail names the tasks that are being expanded, from the outermost.
	trail   []string
	inCheck bool
}

// Stages returns a task's stages as they will run: other tasks' stages are
// spliced in, everything inherited is filled in, and Needs is explicit. A stage
// never needs one that comes after it.
func (p *Project) Stages(t Task) ([]Stage, error) {
	return (&expansion{project: p}).ofTask(t)
}

func (x *expansion) ofTask(t Task) ([]Stage, error) {
	x.trail, x.inCheck = []string{t.Name}, false
	return x.expand(t.stages, inherit(x.project.shared.defaults, t.defaults))
}

func (x *expansion) ofCheck(check Check) ([]Stage, error) {
	x.trail, x.inCheck = []string{""}, true
	stages, err := x.expand(check.Stages, x.project.shared.defaults)
	for i, s := range stages {
		// Without the paths, such a stage would pass having checked nothing.
		stages[i].Borrowed = s.Borrowed && !s.idlesWithoutArgs()
	}
	return stages, err
}

// spend counts bytes that the written stage s gives rise to.
func (x *expansion) spend(s Stage, size int) error {
	x.size += size
	if x.size > maxExpansion {
		return s.at.errorf("here the tasks expand to over %d MiB; use fewer task: stages", maxExpansion>>20)
	}
	return nil
}

func (x *expansion) sizeOfStage(s Stage) int {
	size := stageSize + len(s.Name) + len(s.Run) + len(s.Dir) + sizeOf(s.Needs)
	if len(s.Env) > len(x.project.shared.defaults.Env) { // or else it is shared
		size += stringSize * len(s.Env)
	}
	return size
}

func sizeOf(texts []string) int {
	size := stringSize * len(texts)
	for _, one := range texts {
		size += len(one)
	}
	return size
}

// inherit fills in what inner leaves open.
func inherit(outer, inner Stage) Stage {
	inner.Env = joined(outer.Env, inner.Env)
	inner.via = cmp.Or(inner.via, outer.via)
	inner.Kind = cmp.Or(inner.Kind, outer.Kind)
	inner.Timeout = cmp.Or(inner.Timeout, outer.Timeout)
	inner.Interactive = inner.Interactive || outer.Interactive && inner.Ready == nil
	inner.Finally = inner.Finally || outer.Finally
	inner.Dir = path.Join(outer.Dir, inner.Dir)
	if inner.Dir == "." {
		inner.Dir = ""
	}
	if inner.Shell == nil && inner.Tool == "" {
		inner.Shell = outer.Shell
	}
	return inner
}

func (x *expansion) expand(written []Stage, outer Stage) ([]Stage, error) {
	ordered, err := order(written)
	if err != nil {
		return nil, err
	}
	var flat []Stage
	// became names, for each written stage, the stages that a need of it waits for.
	became := map[string][]string{}
	taken := map[string]bool{}
	for _, s := range ordered {
		var needs []string
		for _, need := range s.Needs {
			needs = append(needs, became[need]...)
			if err := x.spend(s, sizeOf(became[need])); err != nil {
				return nil, err
			}
		}
		parts := []Stage{inherit(outer, s)}
		if s.task != "" {
			parts, err = x.include(s, outer)
			if err != nil {
				return nil, err
			}
		}
		for _, part := range parts {
			if s.task == "" || len(part.Needs) == 0 {
				part.Needs = needs
			}
			if err := x.spend(s, x.sizeOfStage(part)); err != nil {
				return nil, err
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
			return nil, s.at.errorf("task %q expands to more than %d stages; split it", x.trail[0], maxStages)
		}
	}
	return flat, nil
}

// include returns the stages of the task that s names, under the name of s.
func (x *expansion) include(s, outer Stage) ([]Stage, error) {
	p := x.project
	t, found := p.lookup(s.task)
	if !found {
		return nil, s.at.errorf("there is no task %q.%s", s.task, text.Suggest(s.task, p.Names()))
	}
	if slices.Contains(x.trail, t.Name) {
		cycle := strings.Join(append(x.trail, t.Name), " → ")
		return nil, s.at.errorf("tasks include each other in a cycle: %s. Remove one of these", cycle)
	}
	if len(x.trail) > maxNesting {
		return nil, s.at.errorf("task: stages are nested more than %d deep; list them side by side", maxNesting)
	}
	x.trail = append(x.trail, t.Name)
	defer func() { x.trail = x.trail[:len(x.trail)-1] }()
	s.via = &inclusion{task: p.byName[t.Name], at: s.at, outer: outer.via, inCheck: x.inCheck}
	defaults := t.defaults
	if limit, err := parseTimeout(t.settings["timeout"]); err == nil {
		defaults.Timeout = &limit
	}
	outer.Dir = "" // a task's folder does not depend on who includes it
	parts, err := x.expand(t.stages, inherit(inherit(outer, defaults), s))
	for i := range parts {
		part := &parts[i]
		part.Borrowed = true
		if len(parts) == 1 {
			part.Name = s.Name
			break
		}
		if err := x.spend(s, len(s.Name)*(1+len(part.Needs))); err != nil {
			return nil, err
		}
		part.Name, part.Needs = s.Name+"/"+part.Name, slices.Clone(part.Needs)
		for j, need := range part.Needs {
			part.Needs[j] = s.Name + "/" + need
		}
	}
	return parts, err
}
