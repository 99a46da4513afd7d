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

// addAllFound adds the found tasks of some directories, once every declared name is known.
func (c *Catalog) addAllFound(dirs []*namespace) error {
	found, warnings := make([][]discover.Task, len(dirs)), make([][]string, len(dirs))
	inParallel(len(dirs), func(i int) { found[i], warnings[i] = discover.Tasks(dirs[i].dir(), c.search.Root) })
	for i, ns := range dirs {
		first := len(c.Tasks)
		c.addFound(ns, found[i], warnings[i])
		if ns.owner == ns { // addFound has merged them with their entries
			continue
		}
		for j := first; j < len(c.Tasks); j++ {
			c.Tasks[j] = ns.withEntry(c.Tasks[j])
		}
	}
	if err := c.addUnlisted(dirs); err != nil {
		return err
	}
	return c.addAliases()
}

// addFound adds the tasks that other tools have in the directory of a namespace. The first to claim a name
// has it, and each is also reachable as tool:name.
func (c *Catalog) addFound(ns *namespace, found []discover.Task, warnings []string) {
	for _, warning := range warnings {
		c.Warnings = append(c.Warnings, inDir(ns.subdir, warning))
	}
	if len(found) == 0 {
		return
	}
	claimed := map[string]bool{}
	for _, a := range c.aliases {
		claimed[a.Name] = true
	}
	isFree := func(name string) bool {
		_, taken := c.byName[name]
		return !taken && !claimed[name]
	}
	added := map[int]discover.Task{}
	var order []int
	aliased := map[string]bool{} // a written task's alias wins over a guessed task's name
	for _, f := range found {
		for _, name := range ns.namesOf(f, f.Aliases...) {
			aliased[name] = true
		}
		names := slices.DeleteFunc(ns.namesOf(f, f.Name), func(name string) bool {
			return !isFree(name) && !c.isBareEntry(name) || f.Guessed && aliased[name]
		})
		if len(names) == 0 {
			continue
		}
		i := c.addOrJoin(ns.foundTask(f, names[0]), slices.Concat(names, ns.namesOf(f, f.Aliases...)))
		for _, name := range names {
			if isFree(name) {
				c.byName[name] = i
			}
		}
		added[i] = f
		order = append(order, i)
	}
	// Any task's name comes before another's alias.
	for _, i := range order {
		for _, alias := range added[i].Aliases {
			names := slices.DeleteFunc(ns.namesOf(added[i], alias), func(name string) bool { return !isFree(name) })
			for _, name := range names {
				c.byName[name] = i
			}
			if len(names) > 0 {
				c.Tasks[i].Aliases = append(c.Tasks[i].Aliases, names[0])
			}
		}
	}
}

// namesOf returns each name both plain and with its tool's prefix, as in test and make:test.
func (ns *namespace) namesOf(f discover.Task, names ...string) (all []string) {
	for _, name := range names {
		all = append(all, norm.NFC.String(ns.prefix+name))
		if f.Prefix != "" {
			all = append(all, norm.NFC.String(ns.prefix+f.Prefix+":"+name))
		}
	}
	return all
}

// addOrJoin adds a found task, or joins it to the entry that the config has under one of its
// names. It returns its index.
func (c *Catalog) addOrJoin(found config.Task, names []string) int {
	if at := slices.IndexFunc(names, c.isBareEntry); at >= 0 {
		i := c.byName[names[at]]
		c.Tasks[i] = withSettingsOf(found, c.Tasks[i])
		return i
	}
	c.Tasks = append(c.Tasks, found)
	return len(c.Tasks) - 1
}

// foundTask is another tool's task, under a name that has the namespace's prefix.
func (ns *namespace) foundTask(f discover.Task, name string) config.Task {
	name = name[min(len(name), len(norm.NFC.String(ns.prefix))):]
	return ns.place(config.Task{
		Name: name, Desc: f.Desc, Source: path.Join(ns.subdir, f.Source), Found: true,
		Outputs: f.Outputs, OutputsAreFound: true, Products: f.Products, Tool: &f,
		Settings: settings.Layer{"from": string(config.FromWork)},
		Body:     []config.Stage{{Name: name, Run: f.Command, Tool: f.Tool, Kind: config.Kind(f.Kind)}},
	})
}

// unlisted asks the tools of the namespace's directory for a name, which has the namespace's prefix.
func (ns *namespace) unlisted(name string) (config.Task, bool) {
	own, isOurs := strings.CutPrefix(name, ns.prefix)
	if !isOurs || ns.catalog == nil {
		return config.Task{}, false
	}
	f, found := discover.Resolve(ns.dir(), ns.catalog.search.Root, own)
	if !found {
		return config.Task{}, false
	}
	return ns.foundTask(f, name), true
}

// configured applies the config's entry and shared keys to a task that was found after loading.
func (c *Catalog) configured(t config.Task, ns *namespace) config.Task {
	return c.Share(ns.withEntry(t))
}

func inDir(subdir, message string) string {
	if subdir == "" {
		return message
	}
	return "in " + subdir + ", " + message
}
