package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"devtask/internal/disk"
	"devtask/internal/text"
)

// Load reads and checks a project. A folder with no config and no tasks is an
// empty project, not an error.
func Load(s Search) (*Project, error) {
	p := &Project{
		Dir: s.Dir, user: layer{}, top: layer{}, byName: map[string]int{}, nearer: map[string]int{},
		runners: map[string]Runner{}, search: s, others: &otherFolders{read: map[string]*Project{}},
	}
	p.main = &space{project: p}
	p.main.governor = p.main
	if err := p.readUserFile(); err != nil || s.SettingsOnly {
		p.fromFiles = bindFiles(p.user) // of a broken file, the settings that could be read
		return p, err
	}
	if err := p.locate(); err != nil {
		return nil, err
	}
	included, err := p.readConfig()
	if err != nil {
		return nil, err
	}
	p.fromFiles = bindFiles(p.user, p.top)
	if err = p.addAllFound(append([]*space{p.main}, included...)); err != nil {
		return nil, err
	}
	if err = p.link(); err != nil {
		return p, err
	}
	return p, p.addAround()
}

// readConfig returns the spaces of the folders that the config includes.
func (p *Project) readConfig() ([]*space, error) {
	if p.Path == "" {
		return nil, nil
	}
	var declared contents
	err := p.newReader(p.Path, p.main).readFile(func(r *reader, root *yaml.Node) { declared = r.project(root, p) })
	if err != nil {
		return nil, err
	}
	in := p.newIncluder()
	err = in.add(disk.Resolve(p.Path), declared, p.main)
	return in.folders, err
}

// shown is a path as it is best written in a message.
func (p *Project) shown(path string) string {
	rel, err := filepath.Rel(p.search.Dir, path)
	if err != nil || len(rel) > len(path) {
		return path
	}
	return rel
}

func (p *Project) newReader(path string, where *space) *reader {
	source, _ := filepath.Rel(p.Dir, path)
	return &reader{
		path: path, file: p.shown(path), source: source, dir: where.dir(), home: p.search.Env.Get("HOME"), space: where,
	}
}

func (p *Project) readUserFile() error {
	env := p.search.Env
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
	r := &reader{path: path, file: path, dir: filepath.Dir(path), home: env.Get("HOME")}
	return r.readFile(func(r *reader, root *yaml.Node) {
		known := r.settings(p.user, topOnly, &p.shared)
		known["runners"] = func(n *yaml.Node) { r.runners(n, p.runners, true) }
		r.mapping(root, "in your settings", known)
	})
}

func (r *reader) readFile(walk func(*reader, *yaml.Node)) error {
	source, err := readText(r.path, r.file, "move long commands into scripts")
	if err != nil {
		return err
	}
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
