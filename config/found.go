package config

import (
	"cmp"
	"path"
	"slices"

	"golang.org/x/text/unicode/norm"

	"devtask/config/discover"
)

// addFound adds the tasks that other tools have in the folder of a space. The first to
// claim a name has it, and each is also reachable as tool:name.
func (p *Project) addFound(where *space, found []discover.Task, warnings []string) {
	for _, warning := range warnings {
		if where.folder != "" {
			warning = "in " + where.folder + ", " + warning
		}
		p.Warnings = append(p.Warnings, warning)
	}
	if len(found) == 0 {
		return
	}
	claimed := map[string]bool{}
	for _, a := range p.aliases {
		claimed[a.name] = true
	}
	isFree := func(name string) bool {
		_, taken := p.byName[name]
		return !taken && !claimed[name]
	}
	added := map[int]discover.Task{}
	var order []int
	for _, f := range found {
		names := slices.DeleteFunc(where.namesOf(f, f.Name), func(name string) bool {
			return !isFree(name) && !p.awaitsTool(name)
		})
		if len(names) == 0 {
			continue
		}
		i := p.adopt(where.foundTask(f, names[0]), slices.Concat(names, where.namesOf(f, f.Aliases()...)))
		for _, name := range names {
			if isFree(name) {
				p.byName[name] = i
			}
		}
		added[i], order = f, append(order, i)
	}
	// Any task's name comes before another's alias.
	for _, i := range order {
		for _, alias := range added[i].Aliases() {
			names := slices.DeleteFunc(where.namesOf(added[i], alias), func(name string) bool { return !isFree(name) })
			for _, name := range names {
				p.byName[name] = i
			}
			p.Tasks[i].Aliases = append(p.Tasks[i].Aliases, names[:min(1, len(names))]...)
		}
	}
}

// namesOf gives each of a found task's names as it is, and behind its tool's prefix.
func (s *space) namesOf(f discover.Task, names ...string) (all []string) {
	for _, name := range names {
		all = append(all, norm.NFC.String(s.prefix+name), norm.NFC.String(s.prefix+f.Prefix+":"+name))
	}
	return all
}

// awaitsTool reports whether a name is that of a declared task with no command.
func (p *Project) awaitsTool(name string) bool {
	i, found := p.byName[name]
	return found && p.Tasks[i].stages == nil
}

// adopt adds a found task, or joins it to the settings that the config has under one of its
// names. It returns its index.
func (p *Project) adopt(found Task, names []string) int {
	if at := slices.IndexFunc(names, p.awaitsTool); at >= 0 {
		i := p.byName[names[at]]
		p.Tasks[i] = found.withSettingsOf(p.Tasks[i])
		return i
	}
	p.Tasks = append(p.Tasks, found)
	return len(p.Tasks) - 1
}

// foundTask is another tool's task, under a name that has the space's prefix.
func (s *space) foundTask(f discover.Task, name string) Task {
	name = name[min(len(name), len(norm.NFC.String(s.prefix))):]
	outputs, products := f.Makes()
	return s.place(Task{
		Name: name, Desc: f.Desc, Source: path.Join(s.folder, f.Source), Found: true,
		Outputs: outputs, Products: products, tool: &f,
		settings: layer{"from": string(FromWork)},
		stages:   []Stage{{Name: name, Run: f.Command, Tool: f.Tool, Kind: Kind(f.Kind)}},
	})
}

// withSettingsOf is a found task with all that an entry of the config says of it.
func (t Task) withSettingsOf(entry Task) Task {
	joint := entry
	joint.Name, joint.Source, joint.folder = t.Name, t.Source, t.folder
	joint.Found, joint.tool, joint.Products = true, t.tool, t.Products
	joint.entry = &entry
	joint.Desc = cmp.Or(entry.Desc, t.Desc)
	if entry.Outputs == nil {
		joint.Outputs = t.Outputs
	}
	joint.stages = slices.Clone(t.stages)
	joint.stages[0].Kind = cmp.Or(entry.defaults.Kind, t.stages[0].Kind)
	joint.defaults.Dir = t.defaults.Dir
	joint.settings = entry.settings.over(t.settings)
	if !entry.namesBase {
		joint.settings = layer{"from": string(FromWork)}.over(joint.settings)
	}
	return joint
}

// addUnlisted joins the remaining entries with no command to tasks that their tools have
// and do not list. An entry that is still left needs dependencies.
func (p *Project) addUnlisted(folders []*space) error {
	for i, entry := range p.Tasks {
		for _, where := range folders {
			if p.Tasks[i].stages != nil {
				break
			}
			if where.folder != entry.folder {
				continue
			}
			if found, has := where.unlisted(entry.Name); has {
				p.Tasks[i] = found.withSettingsOf(entry)
			}
		}
		switch t := p.Tasks[i]; {
		case t.stages == nil && len(t.deps) == 0:
			return t.at.errorf("task %q has no command, and no other tool has a task of that name.%s "+
				"Give it run, stages or deps", t.Name, p.suggestFound(t.Name))
		case t.entry != nil && t.entry.startsElsewhere:
			return t.at.errorf("task %q is %s's, which decides how it starts. "+
				"Remove dir, shell and repo, or give it run",
				t.Name, t.tool.Tool)
		}
	}
	return nil
}
