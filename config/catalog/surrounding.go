package catalog

import (
	"path/filepath"
	"slices"
	"strings"

	"devtask/config/discover"
	"devtask/internal/disk"
)

// addSurrounding adds the found tasks of the other projects between the current directory and the
// repository's root. A written task wins a name over a guessed one; otherwise the nearer task wins.
func (p *Catalog) addSurrounding() error {
	isNearer := true
	var guesses []func()
	for _, dir := range p.withExtras(p.surroundingProjects()) {
		if dir == p.Dir {
			isNearer = false
			p.searchPath = append(p.searchPath, p.main)
			continue
		}
		other, err := p.dirCatalog(dir)
		if err != nil {
			return err
		}
		p.searchPath = append(p.searchPath, other.own)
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

// surroundingProjects lists the project's directory, and the others from the current directory up to the top
// whose found tasks a call can mean. Another config ends the list.
func (p *Catalog) surroundingProjects() []string {
	if !p.search.climbsRepository() {
		return []string{p.Dir}
	}
	dirs := p.search.dirs()
	own := slices.Index(dirs, p.Dir)
	withOwn := func(dirs []string) []string {
		if slices.Contains(dirs, p.Dir) {
			return dirs
		}
		return append(dirs, p.Dir)
	}
	var found []string
	for rest := dirs; len(rest) > 0; {
		dir, has := nearestProject(rest, p.search.Root)
		if !has {
			break
		}
		at := slices.Index(dirs, dir)
		if at > own {
			if p.hasConfigUpTo(dir) {
				break
			}
			found = withOwn(found)
		}
		found = append(found, dir)
		rest = dirs[at+1:]
	}
	return withOwn(found)
}

// withExtras adds the other parent directories that have tasks of Deno or mise. They come last, so that they
// never take a name from another written task.
func (p *Catalog) withExtras(projects []string) []string {
	if !p.search.climbsRepository() {
		return projects
	}
	for _, dir := range p.search.dirs() {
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
func (p *Catalog) hasConfigUpTo(dir string) bool { return FileFor(filepath.Dir(p.Dir), dir) != "" }

func (p *Catalog) addTasksOf(other *Catalog, isNearer, guessed bool) {
	names := make([][]string, len(other.Tasks))
	for name, i := range other.byName {
		names[i] = append(names[i], strings.TrimPrefix(name, other.own.prefix))
	}
	for i, t := range other.Tasks {
		if t.Tool.Guessed != guessed {
			continue
		}
		own := strings.TrimPrefix(t.Name, other.own.prefix)
		taken := slices.DeleteFunc(names[i], func(name string) bool { return !p.isAvailable(name, isNearer, guessed) })
		qualified := t.Tool.Prefix + ":" + t.Tool.Name
		switch {
		case slices.Contains(taken, own):
			t = t.Named(own)
		case slices.Contains(taken, qualified):
			t = t.Named(qualified)
		default:
			continue
		}
		t.Aliases = nil
		for _, name := range taken {
			p.renameShadowed(name)
			p.nearer[name] = len(p.Tasks)
		}
		p.Tasks = append(p.Tasks, t)
	}
}

// isAvailable reports whether a found task of another directory may take a name.
func (p *Catalog) isAvailable(name string, isNearer, guessed bool) bool {
	if _, claimed := p.nearer[name]; claimed {
		return false
	}
	holder, taken := p.lookup(name)
	isDeclaredAlias := slices.ContainsFunc(p.aliases, func(a alias) bool { return a.Name == name })
	if !taken || !holder.Found || isDeclaredAlias {
		return !taken
	}
	if holder.Tool.Guessed != guessed {
		return !guessed
	}
	return isNearer
}

// renameShadowed renames the task that loses a name to its address from the current directory.
func (p *Catalog) renameShadowed(name string) {
	if i, found := p.byName[name]; found && p.Tasks[i].Name == name {
		p.Tasks[i] = p.Tasks[i].Named(addressOf(p.search.Dir, p.Dir) + name)
	}
}
