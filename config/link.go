package config

import (
	"devtask/internal/text"
)

// link resolves every name that refers to another, so that no mistake waits for a run.
func (p *Project) link() error {
	for i, t := range p.Tasks {
		p.Tasks[i] = p.Share(t)
	}
	all := &expansion{project: p}
	for _, t := range p.Tasks {
		if t.refersToNothing() {
			continue
		}
		if _, err := all.ofTask(t); err != nil {
			return err
		}
	}
	for i := range p.Workspace.Setup {
		setup := &p.Workspace.Setup[i]
		setup.Stage = p.Inherit(setup.Stage)
	}
	return p.linkChecks(all)
}

func (p *Project) linkAliases() error {
	for _, a := range p.aliases {
		i, found := 0, false
		for where := a.space; where != nil && !found; where = where.outer {
			i, found = p.byName[where.prefix+a.task]
		}
		if !found {
			suggestion := text.Suggest(a.task, p.Names())
			return a.at.errorf("alias %q stands for %q, which is no task.%s", a.name, a.task, suggestion)
		}
		if other, taken := p.byName[a.name]; taken {
			return a.at.errorf("alias %q already means task %q; choose another", a.name, p.Tasks[other].Name)
		}
		p.byName[a.name] = i
		p.Tasks[i].Aliases = append(p.Tasks[i].Aliases, a.name)
	}
	return nil
}

// linkChecks replaces the stages of each check with those that will run.
func (p *Project) linkChecks(all *expansion) error {
	groups := []map[Kind]Check{p.Policy.Fallback}
	for _, rule := range p.Policy.Rules {
		groups = append(groups, rule.Checks)
	}
	for _, checks := range groups {
		for _, kind := range Kinds() {
			check, declared := checks[kind]
			if !declared {
				continue
			}
			stages, err := all.ofCheck(check)
			if err != nil {
				return err
			}
			check.Stages = stages
			checks[kind] = check
		}
	}
	return nil
}

// refersToNothing reports whether a task is one command, in which no mistake can hide.
func (t Task) refersToNothing() bool {
	return len(t.deps) == 0 && len(t.stages) == 1 && t.stages[0].task.name == "" && len(t.stages[0].Needs) == 0
}
