package config

import (
	"path/filepath"
	"slices"
	"strings"

	"devtask/config/discover"
	"devtask/internal/disk"
)

// addAround lists the found tasks of the other projects between the current folder and the
// top. A task that someone wrote takes a name from a guessed one. Among equals the nearer has it.
func (p *Project) addAround() error {
	isNearer := true
	var guesses []func()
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
		p.addTasksOf(other, isNearer, false)
		wasNearer := isNearer
		guesses = append(guesses, func() { p.addTasksOf(other, wasNearer, true) })
	}
	for _, add := range guesses {
		add()
	}
	return nil
}

// projectsAround lists the project's folder, and the others from the current folder up to
// the top whose found tasks a call can mean. Another config ends the list.
func (p *Project) projectsAround() []string {
	if !p.search.climbsRepository() {
		return []string{p.Dir}
	}
	folders := p.search.folders()
	own := slices.Index(folders, p.Dir)
	var found []string
	for rest := folders; len(rest) > 0; {
		dir, has := nearestProject(rest, p.search.Root)
		if !has {
			break
		}
		at := slices.Index(folders, dir)
		if at > own {
			if p.hasConfigUpTo(dir) {
				break
			}
			found = union(found, []string{p.Dir})
		}
		found = append(found, dir)
		rest = folders[at+1:]
	}
	return union(found, []string{p.Dir})
}

// withExtras adds the other folders on the way up that have tasks of Deno or mise. They come
// last, so that they take a name from no other written task.
func (p *Project) withExtras(projects []string) []string {
	if !p.search.climbsRepository() {
		return projects
	}
	for _, dir := range p.search.folders() {
		if slices.Contains(projects, dir) || !discover.HasExtras(dir) {
			continue
		}
		if !disk.Within(p.Dir, dir) && p.hasConfigUpTo(dir) {
			break
		}
		projects = append(projects, dir)
	}
	return projects
}

// hasConfigUpTo reports whether another config lies above the project, as far up as dir.
func (p *Project) hasConfigUpTo(dir string) bool { return FileFor(filepath.Dir(p.Dir), dir) != "" }

func (p *Project) addTasksOf(other *Project, isNearer, guessed bool) {
	names := make([][]string, len(other.Tasks))
	for name, i := range other.byName {
		names[i] = append(names[i], strings.TrimPrefix(name, other.own.prefix))
	}
	for i, t := range other.Tasks {
		if t.tool.Guessed != guessed {
			continue
		}
		own := strings.TrimPrefix(t.Name, other.own.prefix)
		taken := slices.DeleteFunc(names[i], func(name string) bool { return !p.yields(name, isNearer, guessed) })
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
func (p *Project) yields(name string, isNearer, guessed bool) bool {
	if _, claimed := p.nearer[name]; claimed {
		return false
	}
	holder, taken := p.lookup(name)
	isDeclaredAlias := slices.ContainsFunc(p.aliases, func(a alias) bool { return a.name == name })
	if !taken || !holder.Found || isDeclaredAlias {
		return !taken
	}
	if holder.tool.Guessed != guessed {
		return !guessed
	}
	return isNearer
}

// displace lists the task that had a name under its address from the current folder.
func (p *Project) displace(name string) {
	if i, found := p.byName[name]; found && p.Tasks[i].Name == name {
		p.Tasks[i] = p.Tasks[i].Named(addressOf(p.search.Dir, p.Dir) + name)
	}
}
