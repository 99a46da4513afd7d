package config

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"devtask/config/discover"
)

// addAllFound adds the found tasks of some folders, once every declared name is known.
func (p *Project) addAllFound(folders []*space) error {
	found, warnings := make([][]discover.Task, len(folders)), make([][]string, len(folders))
	sideBySide(len(folders), func(i int) { found[i], warnings[i] = discover.Tasks(folders[i].dir(), p.search.Root) })
	for i, where := range folders {
		first := len(p.Tasks)
		p.addFound(where, found[i], warnings[i])
		if where.governor == where { // addFound has joined them to their entries
			continue
		}
		for j := first; j < len(p.Tasks); j++ {
			p.Tasks[j] = where.withEntry(p.Tasks[j])
		}
	}
	if err := p.addUnlisted(folders); err != nil {
		return err
	}
	return p.linkAliases()
}

// addFound adds the tasks that other tools have in the folder of a space. The first to
// claim a name has it, and each is also reachable as tool:name.
func (p *Project) addFound(where *space, found []discover.Task, warnings []string) {
	for _, warning := range warnings {
		p.Warnings = append(p.Warnings, inFolder(where.folder, warning))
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
	aliased := map[string]bool{} // what someone wrote outranks a guess, also as an alias
	for _, f := range found {
		for _, name := range where.namesOf(f, f.Aliases()...) {
			aliased[name] = true
		}
		names := slices.DeleteFunc(where.namesOf(f, f.Name), func(name string) bool {
			return !isFree(name) && !p.awaitsTool(name) || f.Guessed && aliased[name]
		})
		if len(names) == 0 {
			continue
		}
		i := p.addOrJoin(where.foundTask(f, names[0]), slices.Concat(names, where.namesOf(f, f.Aliases()...)))
		for _, name := range names {
			if isFree(name) {
				p.byName[name] = i
			}
		}
		added[i] = f
		order = append(order, i)
	}
	// Any task's name comes before another's alias.
	for _, i := range order {
		for _, alias := range added[i].Aliases() {
			names := slices.DeleteFunc(where.namesOf(added[i], alias), func(name string) bool { return !isFree(name) })
			for _, name := range names {
				p.byName[name] = i
			}
			if len(names) > 0 {
				p.Tasks[i].Aliases = append(p.Tasks[i].Aliases, names[0])
			}
		}
	}
}

// namesOf gives each of a found task's names as it is, and behind its tool's prefix.
func (s *space) namesOf(f discover.Task, names ...string) (all []string) {
	for _, name := range names {
		all = append(all, norm.NFC.String(s.prefix+name))
		if f.Prefix != "" {
			all = append(all, norm.NFC.String(s.prefix+f.Prefix+":"+name))
		}
	}
	return all
}

// addOrJoin adds a found task, or joins it to the entry that the config has under one of its
// names. It returns its index.
func (p *Project) addOrJoin(found Task, names []string) int {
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
		OutputsAreFound: true,
		Outputs:         outputs, Products: products, tool: &f,
		settings: layer{"from": string(FromWork)},
		stages:   []Stage{{Name: name, Run: f.Command, Tool: f.Tool, Kind: Kind(f.Kind)}},
	})
}

// unlisted asks the tools of the space's folder for a name, which has the space's prefix.
func (s *space) unlisted(name string) (Task, bool) {
	own, isOurs := strings.CutPrefix(name, s.prefix)
	if !isOurs || s.project == nil {
		return Task{}, false
	}
	f, found := discover.Resolve(s.dir(), s.project.search.Root, own)
	if !found {
		return Task{}, false
	}
	return s.foundTask(f, name), true
}

// settle gives a task that was found after the config was read what the config says of it.
func (p *Project) settle(t Task, where *space) Task {
	return p.Share(where.withEntry(t))
}

func inFolder(folder, message string) string {
	if folder == "" {
		return message
	}
	return "in " + folder + ", " + message
}
