package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"devtask/config/discover"
	"devtask/internal/disk"
	"devtask/internal/text"
)

// A name in the config means the same wherever devtask is called. A name in a call may
// mean the found task of a nearer folder.

// mention is a task's name where a file has it, with the values that it gives the task.
type mention struct {
	name   string
	params []string
	space  *space
	at     position
}

func (p *Project) lookup(name string) (Task, bool) {
	i, found := p.byName[norm.NFC.String(name)]
	if !found {
		return Task{}, false
	}
	return p.Tasks[i], true
}

// Listed finds one of Tasks by its name or an alias.
func (p *Project) Listed(name string) (Task, bool) {
	if i, found := p.nearer[norm.NFC.String(name)]; found {
		return p.Tasks[i], true
	}
	return p.lookup(name)
}

// Task finds the task that a call means: a listed one, one of another folder, or one that
// its tool has and does not list.
func (p *Project) Task(name string) (Task, error) {
	if t, found := p.Listed(name); found {
		return t, nil
	}
	if address, isAddress := ParseAddress(name); isAddress {
		return p.TaskFrom(p.Start(), address)
	}
	for _, where := range p.around {
		if t, found := where.unlisted(where.prefix + name); found {
			return p.settle(t, where).Named(name), nil
		}
	}
	if len(p.Tasks) == 0 {
		return Task{}, &Error{Message: fmt.Sprintf("there is no task %q. %s", name, HowToStart)}
	}
	suggestion := text.Suggest(name, p.Names())
	if folder, _, _ := strings.Cut(name, ":"); folder != name && disk.IsDir(filepath.Join(p.Start(), folder)) {
		suggestion = cmp.Or(suggestion, fmt.Sprintf(" Did you mean %q?", "./"+name))
	}
	message := fmt.Sprintf("there is no task %q.%s To see them all: devtask list", name, suggestion)
	return Task{}, &Error{Message: message, lack: unknownTask}
}

// Address names the task as its project's config would, for TaskAgain.
func (t Task) Address() string { return cmp.Or(t.address, t.Name) }

// Named is the task under the name that one call has for it.
func (t Task) Named(name string) Task {
	t.address, t.Name = t.Address(), name
	return t
}

// TaskAgain finds the task that had an Address, wherever the call is made now.
func (p *Project) TaskAgain(address string) (Task, error) {
	if p.main == nil { // a Project that was not loaded
		return p.Task(address)
	}
	return mention{name: address, space: p.main}.task()
}

// task looks in the mention's own file first, and then in those that include it. A
// leading colon starts at the main config.
func (r mention) task() (Task, error) {
	for where := r.space; where != nil; where = where.outer {
		if t, found := where.project.lookup(where.prefix + r.name); found {
			return t, nil
		}
	}
	p := r.space.project
	if name, isAbsolute := strings.CutPrefix(r.name, ":"); isAbsolute {
		r.name, r.space = name, p.main
		return r.task()
	}
	if address, isAddress := ParseAddress(r.name); isAddress {
		t, err := p.whole().taskAt(address, r.space.dir())
		return t, r.at.locate(err)
	}
	for where := r.space; where != nil; where = where.outer {
		if t, found := where.unlisted(where.prefix + r.name); found {
			return p.whole().settle(t, where), nil
		}
	}
	var names []string
	for _, name := range p.Names() {
		names = append(names, strings.TrimPrefix(name, r.space.prefix))
	}
	return Task{}, r.at.errorf("there is no task %q.%s", r.name, text.Suggest(r.name, names))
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

func (p *Project) suggestFound(name string) string {
	var names []string
	for _, t := range p.Tasks {
		if t.Found {
			names = append(names, t.Name)
		}
	}
	return text.Suggest(name, names)
}

// addAround lists the found tasks of the other projects between the current folder and the
// top. A nearer one takes a name from a found task; one further up gets only a free name.
func (p *Project) addAround() error {
	isNearer := true
	for _, dir := range p.withExtras(p.projectsAround()) {
		if dir == p.Dir {
			isNearer = false
			p.around = append(p.around, p.main)
			continue
		}
		other, err := p.folder(dir)
		if err != nil {
			return err
		}
		p.around = append(p.around, other.own)
		p.Warnings = append(p.Warnings, other.Warnings...)
		p.addTasksOf(other, isNearer)
	}
	return nil
}

func (p *Project) addTasksOf(other *Project, isNearer bool) {
	names := make([][]string, len(other.Tasks))
	for name, i := range other.byName {
		names[i] = append(names[i], strings.TrimPrefix(name, other.own.prefix))
	}
	for i, t := range other.Tasks {
		own := strings.TrimPrefix(t.Name, other.own.prefix)
		taken := slices.DeleteFunc(names[i], func(name string) bool { return !p.yields(name, isNearer) })
		qualified := t.tool.Prefix + ":" + t.tool.Name
		t.address = t.Name
		switch {
		case slices.Contains(taken, own):
			t.Name = own
		case slices.Contains(taken, qualified):
			t.Name = qualified
		default:
			continue
		}
		t.Aliases = nil
		for _, name := range taken {
			p.displace(name)
			p.nearer[name] = len(p.Tasks)
		}
		p.Tasks = append(p.Tasks, t)
	}
}

// yields reports whether a found task of another folder gets a name.
func (p *Project) yields(name string, isNearer bool) bool {
	if _, claimed := p.nearer[name]; claimed {
		return false
	}
	holder, taken := p.lookup(name)
	isDeclaredAlias := slices.ContainsFunc(p.aliases, func(a alias) bool { return a.name == name })
	return !taken || isNearer && holder.Found && !isDeclaredAlias
}

// displace lists the task that had a name under its address from the current folder.
func (p *Project) displace(name string) {
	if i, found := p.byName[name]; found && p.Tasks[i].Name == name {
		p.Tasks[i] = p.Tasks[i].Named(addressOf(p.search.Dir, p.Dir) + name)
	}
}
