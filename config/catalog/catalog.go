// Package catalog loads a project and finds its tasks by name. It combines the main config, the files and
// directories that it includes, and the tasks found in other tools' files.
package catalog

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"devtask/config"
	"devtask/config/discover"
	"devtask/config/expand"
	"devtask/config/file"
	"devtask/config/settings"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/worktree/deps"
)

// Catalog is a project with the index that finds its tasks by name.
type Catalog struct {
	*config.Project

	aliases []alias
	// byName gives the index in Tasks of each name and alias.
	byName map[string]int
	// nearer is the same for the found tasks of other directories, which only a call can name.
	nearer map[string]int

	search Search
	// main is the namespace of the main config. In the catalog of another directory, own is that directory's.
	main, own *namespace
	// searchPath lists where a call's name is looked for, from the nearest.
	searchPath []*namespace
	others     *dirCache
}

// Load reads and checks a project. A directory with no config and no tasks is an empty project, not an error.
func Load(s Search) (*Catalog, error) {
	c := &Catalog{
		Project: &config.Project{
			Dir: s.Dir, StartDir: s.Dir, Shared: config.Task{Settings: settings.Layer{}},
			UserSettings: settings.Layer{}, RunnersByName: map[string]config.Runner{},
		},
		byName: map[string]int{}, nearer: map[string]int{}, search: s, others: &dirCache{read: map[string]*Catalog{}},
	}
	c.main = &namespace{catalog: c}
	c.main.owner = c.main
	if err := c.readUserFile(); err != nil || s.SettingsOnly {
		return c, err // of a broken file, c has the settings that could be read
	}
	if err := c.locate(); err != nil {
		return nil, err
	}
	in := c.newIncluder()
	if c.Path != "" {
		declared, err := file.ReadMain(c.main.source(c.Path), c.Project)
		if err != nil {
			return nil, err
		}
		if err = in.add(disk.Resolve(c.Path), declared, c.main); err != nil {
			return nil, err
		}
	}
	if err := c.addAllFound(append([]*namespace{c.main}, in.dirs...)); err != nil {
		return nil, err
	}
	for i, t := range c.Tasks {
		c.Tasks[i] = c.Share(t)
	}
	if err := expand.All(c.Project); err != nil {
		return nil, err
	}
	return c, c.addSurrounding()
}

func (c *Catalog) readUserFile() error {
	env := c.search.Env
	dir := env.Get("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(env.Get("HOME"), ".config")
	}
	path := filepath.Join(dir, "devtask", "config.yaml")
	_, err := os.Lstat(path)
	// The file may turn on the jail, so an unreadable directory is an error, not a missing file.
	isHidden := errors.Is(err, fs.ErrPermission) && disk.Exists(filepath.Dir(path))
	if !filepath.IsAbs(path) || err != nil && !isHidden {
		return nil
	}
	source := file.Source{Path: path, Shown: path, Dir: filepath.Dir(path), Home: env.Get("HOME")}
	return file.ReadUser(source, c.Project)
}

// shown returns a path for messages: relative to the current directory, unless that is longer.
func (c *Catalog) shown(path string) string {
	rel, err := filepath.Rel(c.search.Dir, path)
	if err != nil || len(rel) > len(path) {
		return path
	}
	return rel
}

// Search says where to look for a project.
type Search struct {
	// Dir is where the search starts, and Root the last directory that it tries.
	Dir, Root string
	// File is a config to read without searching.
	File string
	// SettingsOnly reads the user's own settings, and no project.
	SettingsOnly bool
	Env          proc.Env
}

// dirs lists where to look, from the nearest.
func (s Search) dirs() []string {
	var dirs []string
	for dir := s.Dir; ; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if dir == s.Root || dir == filepath.Dir(dir) {
			return dirs
		}
	}
}

// climbsRepository reports whether the search goes up from Dir to the top of a repository.
func (s Search) climbsRepository() bool {
	return s.File == "" && s.Root != "" && disk.Within(s.Root, s.Dir)
}

// locate sets Path and Dir.
func (c *Catalog) locate() (err error) {
	s := c.search
	if s.File != "" {
		c.Path = settings.Absolute(s.File, s.Dir, s.Env.Get("HOME"))
		c.Path = filepath.Join(disk.Resolve(filepath.Dir(c.Path)), filepath.Base(c.Path))
		c.Dir = filepath.Dir(c.Path)
		return nil
	}
	dirs := s.dirs()
	for _, dir := range dirs {
		c.Path, err = configIn(dir)
		if err != nil || c.Path != "" {
			c.Dir = dir
			return err
		}
	}
	if dir, found := nearestProject(dirs, s.Root); found {
		c.Dir = dir
	}
	return nil
}

// FileFor is the config that a call from a directory would read, or empty.
func FileFor(dir, root string) string {
	for _, candidate := range (Search{Dir: dir, Root: root}).dirs() {
		if file, err := configIn(candidate); file != "" || err != nil {
			return cmp.Or(file, filepath.Join(candidate, config.FileName))
		}
	}
	return ""
}

// configIn is the config of a directory, or empty.
func configIn(dir string) (string, error) {
	long, short := filepath.Join(dir, config.FileName), filepath.Join(dir, config.ShortFileName)
	switch hasLong, hasShort := disk.Exists(long), disk.Exists(short); {
	case hasLong && hasShort:
		return "", &config.Error{
			Message: "both devtask.yaml and devtask.yml are in " + dir + "; keep one, or choose with --config",
		}
	case hasLong:
		return long, nil
	case hasShort:
		return short, nil
	}
	return "", nil
}

// nearestProject picks, from directories listed nearest first, the one whose found tasks take priority.
func nearestProject(dirs []string, root string) (dir string, found bool) {
	i := slices.IndexFunc(dirs, discover.HasSources)
	other, hasOther := deps.Fallback(dirs, root)
	switch {
	case hasOther && (i < 0 || other != dirs[i] && !discover.HasTasks(dirs[i], root)):
		return other, true
	case i >= 0:
		return dirs[i], true
	}
	return "", false
}
