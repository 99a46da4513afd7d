package catalog

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/config"
	"devtask/config/discover"
	"devtask/config/file"
	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/worktree/deps"
)

// subdirOf returns dir relative to the project's directory, or empty if they are the same.
func (c *Catalog) subdirOf(dir string) (string, error) {
	if root := c.search.Root; root != "" && !disk.Within(root, dir) {
		return "", outsideRepository(c.shown(dir))
	}
	rel, err := filepath.Rel(c.Dir, dir)
	if rel == "." {
		rel = ""
	}
	return rel, err
}

// dirCache caches the other directories that were read. Each has its own Catalog, with paths relative to the
// main project.
type dirCache struct {
	sync.Mutex
	read map[string]*Catalog
}

// root returns the catalog of the main config.
func (c *Catalog) root() *Catalog { return c.main.catalog }

// dirCatalog reads the config and the found tasks of another directory.
func (c *Catalog) dirCatalog(dir string) (*Catalog, error) {
	c.others.Lock()
	defer c.others.Unlock()
	return c.readDir(dir)
}

// enclosingNamespace returns the shared keys and the owner of the config that applies to dir. It has no prefix.
func (c *Catalog) enclosingNamespace(dir string) (namespace, error) {
	file := FileFor(dir, c.search.Root)
	if home := filepath.Dir(file); file != "" && home != dir && home != c.Dir && c.search.Root != "" {
		other, err := c.readDir(home)
		if err != nil {
			return namespace{}, err
		}
		return namespace{shared: other.own.shared, owner: other.own}, nil
	}
	return namespace{owner: c.main}, nil
}

func (c *Catalog) readDir(dir string) (*Catalog, error) {
	if other := c.others.read[dir]; other != nil {
		return other, nil
	}
	other := &Catalog{Project: &config.Project{Dir: c.Dir}, search: c.search, main: c.main, byName: map[string]int{}}
	around, err := c.enclosingNamespace(dir)
	if err != nil {
		return nil, err
	}
	around.catalog = other
	in := other.newIncluder()
	if err := in.read([]file.Include{{Prefix: addressOf(c.Dir, dir), Path: dir}}, &around); err != nil {
		return nil, err
	}
	other.own = in.dirs[0]
	if err := other.addAllFound(in.dirs); err != nil {
		return nil, err
	}
	for i, t := range other.Tasks {
		other.Tasks[i] = c.Share(t)
	}
	c.others.read[dir] = other
	return other, nil
}

// TaskFrom finds the task at an address relative to start, and names it by that address.
func (c *Catalog) TaskFrom(start string, a config.Address) (config.Task, error) {
	t, err := c.resolveAddress(a, start)
	if err != nil {
		return t, err
	}
	dir := disk.Resolve(filepath.Join(start, a.Dir))
	return t.Named(addressOf(start, dir) + strings.TrimPrefix(t.Address(), addressOf(c.Dir, dir))), nil
}

// TasksIn lists the tasks of a directory under their own names. It is empty if they cannot be read.
func (c *Catalog) TasksIn(subdir string) (tasks []config.Task) {
	dir := disk.Resolve(filepath.Join(c.StartDir, subdir))
	if !disk.IsDir(dir) {
		return nil
	}
	other, err := c.dirCatalog(dir)
	if err != nil {
		return nil
	}
	for _, t := range other.Tasks {
		tasks = append(tasks, t.Named(strings.TrimPrefix(t.Name, other.own.prefix)))
	}
	return tasks
}

// resolveAddress finds the task at an address relative to start.
func (c *Catalog) resolveAddress(a config.Address, start string) (config.Task, error) {
	dir := disk.Resolve(filepath.Join(start, a.Dir))
	if !disk.IsDir(dir) {
		return config.Task{}, config.Errorf("there is no folder %s, so no task %q", a.Dir, a)
	}
	owner, ns := c, c.main
	if dir != c.Dir {
		var err error
		if owner, err = c.dirCatalog(dir); err != nil {
			return config.Task{}, err
		}
		ns = owner.own
	}
	if t, found := owner.lookup(ns.prefix + a.Task); found {
		return t, nil
	}
	if t, found := ns.unlisted(ns.prefix + a.Task); found {
		return c.configured(t, ns), nil
	}
	var names []string
	for _, name := range owner.Names() {
		names = append(names, strings.TrimPrefix(name, ns.prefix))
	}
	message := fmt.Sprintf("%s has no task %q.%s To see its tasks: devtask -C %s list",
		a.Dir, a.Task, text.Suggest(a.Task, names), text.Quote(a.Dir))
	// A file that cannot be read may be the one with the task.
	if dir != c.Dir && len(owner.Warnings) > 0 {
		return config.Task{}, &config.Error{Message: owner.Warnings[0] + ". So " + message}
	}
	if asking, mayHave := discover.Ask(ns.dir(), c.search.Root, a.Task, message); mayHave {
		return c.configured(ns.foundTask(asking, ns.prefix+a.Task), ns), nil
	}
	return config.Task{}, &config.Error{Message: message, Kind: config.ErrNotInDir}
}

const (
	// maxDirs bounds what a glob of directories matches, and maxSearched what it looks at.
	maxDirs     = 1000
	maxSearched = 100_000
)

// addressOf returns the prefix, such as "./web:", that names the tasks of dir in a call from start.
func addressOf(start, dir string) string {
	rel, _ := filepath.Rel(start, dir)
	if filepath.IsLocal(rel) && rel != "." {
		rel = "./" + rel
	}
	return rel + ":"
}

// MatchDirs lists an address for each directory that a's glob matches from start. It reports false if a names
// one directory.
func MatchDirs(a config.Address, start, root string) (all []config.Address, isGlob bool, err error) {
	if !strings.ContainsAny(a.Dir, config.GlobSymbols) || disk.IsDir(filepath.Join(start, a.Dir)) {
		return []config.Address{a}, false, nil
	}
	fixed, pattern := doublestar.SplitPattern(strings.TrimSuffix(a.Dir, "/"))
	if pattern, err = config.ParseGlob(pattern); err != nil {
		return nil, true, &config.Error{Message: err.Error()}
	}
	top := disk.Resolve(filepath.Join(start, fixed))
	if root != "" && !disk.Within(root, top) {
		return nil, true, outsideRepository(fixed)
	}
	searched := 0
	err = filepath.WalkDir(top, func(dir string, entry fs.DirEntry, walkErr error) error {
		searched++
		if searched > maxSearched || len(all) > maxDirs {
			return config.Errorf("%s matches more than %d folders, or needs a search of more than "+
				"%d files; write a narrower glob", a.Dir, maxDirs, maxSearched)
		}
		rel, _ := filepath.Rel(top, dir)
		switch {
		case walkErr != nil && dir != top:
			return config.Errorf("cannot search for %s: %v", a.Dir, walkErr)
		case dir == top || !entry.IsDir():
			return nil
		case strings.HasPrefix(entry.Name(), ".") || deps.IsInstalled(dir):
			return fs.SkipDir
		case doublestar.MatchUnvalidated(pattern, rel):
			all = append(all, config.Address{Dir: strings.TrimSuffix(addressOf(start, dir), ":"), Task: a.Task})
		}
		if !strings.Contains(pattern, "**") && strings.Count(rel, "/") >= strings.Count(pattern, "/") {
			return fs.SkipDir
		}
		return nil
	})
	return all, true, err
}

// NoMatch is the error for a glob that gave no task.
func NoMatch(a config.Address) error {
	return config.Errorf("no folder that matches %s has a task %q. To see a folder's tasks: "+
		"devtask -C DIR list", a.Dir, a.Task)
}

func outsideRepository(subdir string) error {
	return config.Errorf("%s is outside this repository; call its tasks with -C", subdir)
}
