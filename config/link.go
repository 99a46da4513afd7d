package config

import (
	"golang.org/x/text/unicode/norm"

	"devtask/config/discover"
	"devtask/internal/text"
)

// addDiscovered adds other tools' tasks. The first to claim a name has it, and
// each is also reachable as tool:name.
func (p *Project) addDiscovered(root string) {
	found, warnings := discover.Tasks(p.Dir, root)
	p.Warnings = warnings
	claimed := map[string]bool{}
	for _, a := range p.aliases {
		claimed[a.name] = true
	}
	isFree := func(name string) bool {
		_, taken := p.byName[name]
		return !taken && !claimed[name]
	}
	for _, f := range found {
		name, qualified := norm.NFC.String(f.Name), norm.NFC.String(f.Prefix+":"+f.Name)
		if !isFree(name) {
			name = qualified
		}
		if !isFree(name) {
			continue
		}
		if isFree(qualified) {
			p.byName[qualified] = len(p.Tasks)
		}
		p.byName[name] = len(p.Tasks)
		outputs, products := f.Makes()
		p.Tasks = append(p.Tasks, Task{
			Name: name, Desc: f.Desc, Source: f.Source, Found: true, Outputs: outputs, Products: products,
			settings: layer{"from": string(FromWork)},
			stages:   []Stage{{Name: name, Run: f.Command, Tool: f.Tool, Kind: Kind(f.Kind)}},
		})
	}
}

// link resolves every name that refers to another, so that no mistake waits for a run.
func (p *Project) link() error {
	if err := p.linkAliases(); err != nil {
		return err
	}
	all := &expansion{project: p}
	for i, t := range p.Tasks {
		p.Tasks[i] = p.Share(t)
		if t.stages[0].Tool != "" { // another tool's task refers to nothing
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
		i, found := p.byName[a.task]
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
