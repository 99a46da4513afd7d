package catalog

import (
	"cmp"
	"slices"
	"strings"

	"devtask/config"
	"devtask/config/settings"
	"devtask/internal/text"
)

// An entry is a task of the config that has no command. It gives settings to the found task
// of its name.

// isBareEntry reports whether a name is that of a declared task with no command.
func (c *Catalog) isBareEntry(name string) bool {
	i, found := c.byName[name]
	return found && c.Tasks[i].Body == nil
}

// withSettingsOf merges a config entry into the found task t.
func withSettingsOf(t, entry config.Task) config.Task {
	joint := entry
	joint.Name, joint.Source, joint.Subdir = t.Name, t.Source, t.Subdir
	joint.Found, joint.Tool, joint.Products = true, t.Tool, t.Products
	joint.Entry = &entry
	joint.Desc = cmp.Or(entry.Desc, t.Desc)
	if entry.Outputs == nil {
		joint.Outputs, joint.OutputsAreFound = t.Outputs, t.OutputsAreFound
	}
	joint.Body = slices.Clone(t.Body)
	joint.Body[0].Kind = cmp.Or(entry.Defaults.Kind, t.Body[0].Kind)
	joint.Defaults.Dir = t.Defaults.Dir
	joint.Settings = settings.Layer(entry.Settings).Over(t.Settings)
	if !entry.HasFrom {
		joint.Settings = settings.Layer{"from": string(config.FromWork)}.Over(joint.Settings)
	}
	return joint
}

// withEntry merges into a found task the config's entry of the same name, if there is one.
func (ns *namespace) withEntry(t config.Task) config.Task {
	for _, name := range ns.owner.namesOf(*t.Tool, t.Tool.Name) {
		if other, found := ns.owner.catalog.lookup(name); found && other.Entry != nil {
			return withSettingsOf(t, movedTo(*other.Entry, ns))
		}
	}
	return t
}

// movedTo adapts an entry to the found task of another directory. Its artifacts, outputs and memo sources
// become relative to that directory. Its guards do not change.
func movedTo(t config.Task, ns *namespace) config.Task {
	if ns.subdir == t.Subdir {
		return t
	}
	start := config.Rooted(t.Subdir, []string{""})[0] + "/"
	move := func(globs []string) []string {
		globs = slices.Clone(globs)
		for i, glob := range globs {
			globs[i] = strings.TrimPrefix(glob, start)
		}
		return ns.rooted(globs)
	}
	t.Artifacts, t.Outputs = move(t.Artifacts), move(t.Outputs)
	if t.Memo != nil {
		t.Memo = &config.Memo{Key: t.Memo.Key, Sources: move(t.Memo.Sources)}
	}
	// Drop dependencies on other directories: one of them may be the task that gets this entry.
	t.Deps = slices.DeleteFunc(slices.Clone(t.Deps), func(dep config.Ref) bool {
		_, isAddress := config.ParseAddress(dep.Name)
		declaredIn := dep.Namespace.(*namespace)
		other, _ := declaredIn.catalog.lookup(declaredIn.prefix + dep.Name)
		return isAddress || other.Found && other.Subdir != t.Subdir
	})
	return t
}

// addUnlisted merges each remaining entry with a task that a tool has but does not list, such as a make
// pattern rule. An entry with no such task must have deps.
func (c *Catalog) addUnlisted(dirs []*namespace) error {
	for i, entry := range c.Tasks {
		for _, ns := range dirs {
			if c.Tasks[i].Body != nil {
				break
			}
			if ns.subdir != entry.Subdir {
				continue
			}
			if found, has := ns.unlisted(entry.Name); has {
				c.Tasks[i] = withSettingsOf(found, entry)
			}
		}
		switch t := c.Tasks[i]; {
		case t.Body == nil && len(t.Deps) == 0:
			return t.At.Errorf("task %q has no command, and no other tool has a task of that name.%s "+
				"Give it run, stages or deps", t.Name, c.suggestFound(t.Name))
		case t.Entry != nil && t.Entry.HasDirShellOrRepo:
			return t.At.Errorf("task %q is %s's, which decides how it starts. "+
				"Remove dir, shell and repo, or give it run", t.Name, t.Tool.Tool)
		}
	}
	return nil
}

func (c *Catalog) suggestFound(name string) string {
	var names []string
	for _, t := range c.Tasks {
		if t.Found {
			names = append(names, t.Name)
		}
	}
	return text.Suggest(name, names)
}
