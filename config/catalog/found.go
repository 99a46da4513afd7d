package catalog

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"devtask/config"
	"devtask/config/discover"
	"devtask/config/settings"
)

// addAllFound adds the found tasks of some folders, once every declared name is known.
func (p *Catalog) addAllFound(folders []*namespace) error {
	found, warnings := make([][]discover.Task, len(folders)), make([][]string, len(folders))
	inParallel(len(folders), func(i int) { found[i], warnings[i] = discover.Tasks(folders[i].dir(), p.search.Root) })
	for i, where := range folders {
		first := len(p.Tasks)
		p.addFound(where, found[i], warnings[i])
		if where.owner == where { // addFound has joined them to their entries
			continue
		}
		for j := first; j < len(p.Tasks); j++ {
			p.Tasks[j] = where.withEntry(p.Tasks[j])
		}
	}
	if err := p.addUnlisted(folders); err != nil {
		return err
	}
	return p.addAliases()
}

// addFound adds the tasks that other tools have in the folder of a space. The first to
// claim a name has it, and each is also reachable as tool:name.
func (p *Catalog) addFound(where *namespace, found []discover.Task, warnings []string) {
	for _, warning := range warnings {
		p.Warnings = append(p.Warnings, inDir(where.subdir, warning))
	}
	if len(found) == 0 {
		return
	}
	claimed := map[string]bool{}
	for _, a := range p.aliases {
		claimed[a.Name] = true
	}
	isFree := func(name string) bool {
		_, taken := p.byName[name]
		return !taken && !claimed[name]
	}
	added := map[int]discover.Task{}
	var order []int
	aliased := map[string]bool{} // what someone wrote outranks a guess, also as an alias
	for _, f := range found {
		for _, name := range where.namesOf(f, f.Aliases...) {
			aliased[name] = true
		}
		names := slices.DeleteFunc(where.namesOf(f, f.Name), func(name string) bool {
			return !isFree(name) && !p.isBareEntry(name) || f.Guessed && aliased[name]
		})
		if len(names) == 0 {
			continue
		}
		i := p.addOrJoin(where.foundTask(f, names[0]), slices.Concat(names, where.namesOf(f, f.Aliases...)))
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
		for _, alias := range added[i].Aliases {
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
func (s *namespace) namesOf(f discover.Task, names ...string) (all []string) {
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
func (p *Catalog) addOrJoin(found config.Task, names []string) int {
	if at := slices.IndexFunc(names, p.isBareEntry); at >= 0 {
		i := p.byName[names[at]]
		p.Tasks[i] = withSettingsOf(found, p.Tasks[i])
		return i
	}
	p.Tasks = append(p.Tasks, found)
	return len(p.Tasks) - 1
}

// foundTask is another tool's task, under a name that has the space's prefix.
func (s *namespace) foundTask(f discover.Task, name string) config.Task {
	name = name[min(len(name), len(norm.NFC.String(s.prefix))):]
	return s.place(config.Task{
		Name: name, Desc: f.Desc, Source: path.Join(s.subdir, f.Source), Found: true,
		Outputs: f.Outputs, OutputsAreFound: true, Products: f.Products, Tool: &f,
		Settings: settings.Layer{"from": string(config.FromWork)},
		Body:     []config.Stage{{Name: name, Run: f.Command, Tool: f.Tool, Kind: config.Kind(f.Kind)}},
	})
}

// unlisted asks the tools of the space's folder for a name, which has the space's prefix.
func (s *namespace) unlisted(name string) (config.Task, bool) {
	own, isOurs := strings.CutPrefix(name, s.prefix)
	if !isOurs || s.catalog == nil {
		return config.Task{}, false
	}
	f, found := discover.Resolve(s.dir(), s.catalog.search.Root, own)
	if !found {
		return config.Task{}, false
	}
	return s.foundTask(f, name), true
}

// configured gives a task that was found after the config was read what the config says of it.
func (p *Catalog) configured(t config.Task, where *namespace) config.Task {
	return p.Share(where.withEntry(t))
}

func inDir(folder, message string) string {
	if folder == "" {
		return message
	}
	return "in " + folder + ", " + message
}
