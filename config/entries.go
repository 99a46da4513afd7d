package config

import (
	"cmp"
	"slices"
	"strings"

	"devtask/internal/text"
)

// An entry is a task of the config that has no command. It gives settings to the found task
// of its name.

// awaitsTool reports whether a name is that of a declared task with no command.
func (p *Project) awaitsTool(name string) bool {
	i, found := p.byName[name]
	return found && p.Tasks[i].stages == nil
}

// withSettingsOf is a found task with all that an entry of the config says of it.
func (t Task) withSettingsOf(entry Task) Task {
	joint := entry
	joint.Name, joint.Source, joint.folder = t.Name, t.Source, t.folder
	joint.Found, joint.tool, joint.Products = true, t.tool, t.Products
	joint.entry = &entry
	joint.Desc = cmp.Or(entry.Desc, t.Desc)
	if entry.Outputs == nil {
		joint.Outputs, joint.OutputsAreFound = t.Outputs, t.OutputsAreFound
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

// withEntry lays over a found task the settings that the config has for its name.
func (s *space) withEntry(t Task) Task {
	for _, name := range s.governor.namesOf(*t.tool, t.tool.Name) {
		if other, found := s.governor.project.lookup(name); found && other.entry != nil {
			return t.withSettingsOf(other.entry.movedTo(s))
		}
	}
	return t
}

// movedTo is an entry as it holds for the found task of another folder. What that reads and
// makes lies in its own folder. Its guards stay as they are.
func (t Task) movedTo(where *space) Task {
	if where.folder == t.folder {
		return t
	}
	start := Rooted(t.folder, []string{""})[0] + "/"
	move := func(globs []string) []string {
		globs = slices.Clone(globs)
		for i, glob := range globs {
			globs[i] = strings.TrimPrefix(glob, start)
		}
		return where.rooted(globs)
	}
	t.Artifacts, t.Outputs = move(t.Artifacts), move(t.Outputs)
	if t.Memo != nil {
		t.Memo = &Memo{Key: t.Memo.Key, Sources: move(t.Memo.Sources)}
	}
	// These may be the very task that gets the entry.
	t.deps = slices.DeleteFunc(slices.Clone(t.deps), func(dep mention) bool {
		_, isAddress := ParseAddress(dep.name)
		other, _ := dep.space.project.lookup(dep.space.prefix + dep.name)
		return isAddress || other.Found && other.folder != t.folder
	})
	return t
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
				"Remove dir, shell and repo, or give it run", t.Name, t.tool.Tool)
		}
	}
	return nil
}

func (p *Project) suggestFound(name string) string {
	var names []string
	for _, t := range p.Tasks {
		if t.Found {
			names = append(names, t.Name)
		}
	}
	return text.Suggest(name, names)
}
