package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"devtask/config/discover"
	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/proc"
	"devtask/internal/text"
)

// Search says where to look for a project.
type Search struct {
	// Dir is where the search starts, and Root the last folder that it tries.
	Dir, Root string
	// File is a config to read without searching.
	File string
	// SettingsOnly reads the user's own settings, and no project.
	SettingsOnly bool
	Env          proc.Env
}

// Load reads and checks a project. A folder with no config and no tasks is an
// empty project, not an error.
func Load(s Search) (*Project, error) {
	p := &Project{Dir: s.Dir, user: layer{}, top: layer{}, byName: map[string]int{}}
	if err := p.readUserFile(s.Env); err != nil || s.SettingsOnly {
		p.fromFiles = bindFiles(p.user) // of a broken file, the settings that could be read
		return p, err
	}
	if err := p.locate(s); err != nil {
		return nil, err
	}
	if err := p.readConfig(s); err != nil {
		return nil, err
	}
	p.fromFiles = bindFiles(p.user, p.top)
	for i, t := range p.Tasks {
		p.byName[t.Name] = i
	}
	p.addDiscovered(s.Root)
	return p, p.link()
}

// locate sets Path and Dir.
func (p *Project) locate(s Search) error {
	if s.File != "" {
		p.Path = absolute(s.File, s.Dir, s.Env.Get("HOME"))
		p.Path = filepath.Join(disk.Resolve(filepath.Dir(p.Path)), filepath.Base(p.Path))
		p.Dir = filepath.Dir(p.Path)
		return nil
	}
	folders := s.folders()
	for _, dir := range folders {
		long, short := filepath.Join(dir, FileName), filepath.Join(dir, "devtask.yml")
		hasLong, hasShort := disk.Exists(long), disk.Exists(short)
		switch {
		case hasLong && hasShort:
			return &Error{
				Message: "both devtask.yaml and devtask.yml are in " + dir + "; keep one, or choose with --config",
			}
		case hasLong:
			p.Path, p.Dir = long, dir
			return nil
		case hasShort:
			p.Path, p.Dir = short, dir
			return nil
		}
	}
	i := slices.IndexFunc(folders, discover.HasSources)
	if i >= 0 {
		p.Dir = folders[i]
	}
	other, found := ecosystem.Fallback(folders, s.Root)
	if found && (i < 0 || other != p.Dir && !hasTasks(p.Dir, s.Root)) {
		p.Dir = other
	}
	return nil
}

func hasTasks(dir, root string) bool {
	tasks, warnings := discover.Tasks(dir, root)
	return len(tasks)+len(warnings) > 0
}

// folders lists where to look, from the nearest.
func (s Search) folders() []string {
	var folders []string
	for dir := s.Dir; ; dir = filepath.Dir(dir) {
		folders = append(folders, dir)
		if dir == s.Root || dir == filepath.Dir(dir) {
			return folders
		}
	}
}

func (p *Project) readConfig(s Search) error {
	if p.Path == "" {
		return nil
	}
	shown, err := filepath.Rel(s.Dir, p.Path)
	if err != nil || len(shown) > len(p.Path) {
		shown = p.Path
	}
	return readYAML(p.Path, shown, s.Env, func(r *reader, root *yaml.Node) { r.project(root, p) })
}

func (p *Project) readUserFile(env proc.Env) error {
	dir := env.Get("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(env.Get("HOME"), ".config")
	}
	path := filepath.Join(dir, "devtask", "config.yaml")
	_, err := os.Lstat(path)
	// The file may ask for the jail, so a folder that hides it is not one that lacks it.
	isHidden := errors.Is(err, fs.ErrPermission) && disk.Exists(filepath.Dir(path))
	if !filepath.IsAbs(path) || err != nil && !isHidden {
		return nil
	}
	return readYAML(path, path, env, func(r *reader, root *yaml.Node) {
		r.mapping(root, "in your settings", r.settings(p.user, topOnly, &p.shared))
	})
}

func readYAML(path, shown string, env proc.Env, walk func(*reader, *yaml.Node)) error {
	source, err := readText(path, shown, "move long commands into scripts")
	if err != nil {
		return err
	}
	r := &reader{file: shown, dir: filepath.Dir(path), home: env.Get("HOME")}
	return r.read(source, walk)
}

// readText reads a file of at most maxSize; advice says what to do about a larger one.
func readText(path, shown, advice string) (string, error) {
	data, err := disk.ReadRegular(path, maxSize)
	at := position{file: shown}
	switch {
	case errors.Is(err, disk.ErrTooLarge):
		return "", at.errorf("is larger than 1 MiB; %s", advice)
	case errors.Is(err, fs.ErrNotExist):
		return "", at.errorf("no such file; check the path, or write a config with: devtask init")
	case err != nil:
		return "", at.errorf("cannot be read: %v", err)
	}
	return text.Decode(data), nil
}
