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
func (c *Catalog) addSurrounding() error {
	isNearer := true
	var guesses []func()
	for _, dir := range c.withExtras(c.surroundingProjects()) {
		if dir == c.Dir {
			isNearer = false
			c.searchPath = append(c.searchPath, c.main)
			continue
		}
		other, err := c.dirCatalog(dir)
		if err != nil {
			return err
		}
		c.searchPath = append(c.searchPath, other.own)
		c.Warnings = append(c.Warnings, other.Warnings...)
		c.addTasksOf(other, isNearer, false)
		wasNearer := isNearer
		guesses = append(guesses, func() { c.addTasksOf(other, wasNearer, true) })
	}
	for _, add := range guesses {
		add()
	}
	return nil
}

// surroundingProjects lists the project's directory, and the others from the current directory up to the top
// whose found tasks a call can mean. Another config ends the list.
func (c *Catalog) surroundingProjects() []string {
	if !c.search.climbsRepository() {
		return []string{c.Dir}
	}
	dirs := c.search.dirs()
	own := slices.Index(dirs, c.Dir)
	withOwn := func(dirs []string) []string {
		if slices.Contains(dirs, c.Dir) {
			return dirs
		}
		return append(dirs, c.Dir)
	}
	var found []string
	for rest := dirs; len(rest) > 0; {
		dir, has := nearestProject(rest, c.search.Root)
		if !has {
			break
		}
		at := slices.Index(dirs, dir)
		if at > own {
			if c.hasConfigUpTo(dir) {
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
func (c *Catalog) withExtras(projects []string) []string {
	if !c.search.climbsRepository() {
		return projects
	}
	for _, dir := range c.search.dirs() {
		if slices.Contains(projects, dir) || !discover.HasExtras(dir) {
			continue
		}
		if !disk.Within(c.Dir, dir) && c.hasConfigUpTo(dir) {
			break
		}
		projects = append(projects, dir)
	}
	return projects
}

// hasConfigUpTo reports whether another config lies above the project, as far up as dir.
func (c *Catalog) hasConfigUpTo(dir string) bool { return FileFor(filepath.Dir(c.Dir), dir) != "" }

func (c *Catalog) addTasksOf(other *Catalog, isNearer, guessed bool) {
	names := make([][]string, len(other.Tasks))
	for name, i := range other.byName {
		names[i] = append(names[i], strings.TrimPrefix(name, other.own.prefix))
	}
	for i, t := range other.Tasks {
		if t.Tool.Guessed != guessed {
			continue
		}
		own := strings.TrimPrefix(t.Name, other.own.prefix)
		taken := slices.DeleteFunc(names[i], func(name string) bool { return !c.isAvailable(name, isNearer, guessed) })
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
			c.renameShadowed(name)
			c.nearer[name] = len(c.Tasks)
		}
		c.Tasks = append(c.Tasks, t)
	}
}

// isAvailable reports whether a found task of another directory may take a name.
func (c *Catalog) isAvailable(name string, isNearer, guessed bool) bool {
	if _, claimed := c.nearer[name]; claimed {
		return false
	}
	holder, taken := c.lookup(name)
	isDeclaredAlias := slices.ContainsFunc(c.aliases, func(a alias) bool { return a.Name == name })
	if !taken || !holder.Found || isDeclaredAlias {
		return !taken
	}
	if holder.Tool.Guessed != guessed {
		return !guessed
	}
	return isNearer
}

// renameShadowed renames the task that loses a name: to the one with its tool's prefix while it has that, and otherwise
// to its address from the current directory.
func (c *Catalog) renameShadowed(name string) {
	i, found := c.byName[name]
	if !found || c.Tasks[i].Name != name {
		return
	}
	t := c.Tasks[i]
	qualified := t.Tool.Prefix + ":" + t.Tool.Name
	holder, isHeld := c.byName[qualified]
	if _, isLost := c.nearer[qualified]; isHeld && holder == i && !isLost && qualified != name {
		c.Tasks[i] = t.Named(qualified)
	} else {
		c.Tasks[i] = t.Named(addressOf(c.search.Dir, c.Dir) + t.Address())
	}
}
