package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"devtask/config/discover"
	"devtask/internal/disk"
	"devtask/internal/proc"
	"devtask/internal/text"
)

// FileName is the config's name; devtask.yml is read too.
const FileName = "devtask.yaml"

// Project is the tasks of a folder and what they share.
type Project struct {
	// Path is the config file, or empty if there is none.
	Path string
	// Dir is the folder in whose counterpart the stages run.
	Dir       string
	Tasks     []Task
	Workspace Workspace
	Policy    Policy
	// Warnings are about other tools' files that could not be read.
	Warnings []string

	user, top layer
	shared    Task
	aliases   []alias
	byName    map[string]int
}

type alias struct {
	name, task string
	at         position
}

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
		return p, err
	}
	if err := p.locate(s); err != nil {
		return nil, err
	}
	if p.Path != "" {
		shown, err := filepath.Rel(s.Dir, p.Path)
		if err != nil || len(shown) > len(p.Path) {
			shown = p.Path
		}
		if err := read(p.Path, shown, s.Env, func(r *reader, root *yaml.Node) { r.project(root, p) }); err != nil {
			return nil, err
		}
	}
	for i, t := range p.Tasks {
		p.byName[t.Name] = i
	}
	p.addDiscovered(s.Root)
	return p, p.link()
}

func (p *Project) locate(s Search) error {
	if s.File != "" {
		p.Path = absolute(s.File, s.Dir, s.Env.Get("HOME"))
		p.Path = filepath.Join(disk.Resolve(filepath.Dir(p.Path)), filepath.Base(p.Path))
		p.Dir = filepath.Dir(p.Path)
		return nil
	}
	var folders []string
	for dir := s.Dir; ; dir = filepath.Dir(dir) {
		if folders = append(folders, dir); dir == s.Root || dir == filepath.Dir(dir) {
			break
		}
	}
	for _, dir := range folders {
		long, short := filepath.Join(dir, FileName), filepath.Join(dir, "devtask.yml")
		switch hasLong, hasShort := disk.Exists(long), disk.Exists(short); {
		case hasLong && hasShort:
			return &Error{Message: "both devtask.yaml and devtask.yml are in " + dir + "; keep one, or choose with --config"}
		case hasLong:
			p.Path, p.Dir = long, dir
			return nil
		case hasShort:
			p.Path, p.Dir = short, dir
			return nil
		}
	}
	if i := slices.IndexFunc(folders, discover.HasSources); i >= 0 {
		p.Dir = folders[i]
	}
	return nil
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
	return read(path, path, env, func(r *reader, root *yaml.Node) {
		r.mapping(root, "in your settings", r.settings(p.user, topOnly, &p.shared))
	})
}

func read(path, shown string, env proc.Env, walk func(*reader, *yaml.Node)) error {
	source, err := readText(path, shown, "move long commands into scripts")
	if err != nil {
		return err
	}
	r := &reader{file: shown, dir: filepath.Dir(path), home: env.Get("HOME"), runes: map[int][]rune{}}
	if root := r.parse(source); root != nil {
		walk(r, root)
	}
	if r.err != nil {
		return r.err
	}
	return nil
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

// addDiscovered adds other tools' tasks. The first to claim a name has it, and
// each is also reachable as tool:name.
func (p *Project) addDiscovered(root string) {
	found, warnings := discover.Tasks(p.Dir, root)
	p.Warnings = warnings
	claimed := map[string]bool{}
	for _, a := range p.aliases {
		claimed[a.name] = true
	}
	isFree := func(name string) bool {
		_, taken := p.byName[name]
		return !taken && !claimed[name]
	}
	for _, f := range found {
		name, qualified := norm.NFC.String(f.Name), norm.NFC.String(f.Prefix+":"+f.Name)
		if !isFree(name) {
			name = qualified
		}
		if !isFree(name) {
			continue
		}
		if isFree(qualified) {
			p.byName[qualified] = len(p.Tasks)
		}
		p.byName[name] = len(p.Tasks)
		p.Tasks = append(p.Tasks, Task{
			Name: name, Desc: f.Desc, Source: f.Source, settings: layer{"from": string(FromWork)},
			stages: []Stage{{Name: name, Run: f.Command, Tool: f.Tool, Kind: Kind(f.Kind)}},
		})
	}
}

// link resolves every name that refers to another, so that no mistake waits for a run.
func (p *Project) link() error {
	for _, a := range p.aliases {
		i, found := p.byName[a.task]
		if !found {
			return a.at.errorf("alias %q stands for %q, which is no task.%s", a.name, a.task, text.Suggest(a.task, p.Names()))
		}
		if other, taken := p.byName[a.name]; taken {
			return a.at.errorf("alias %q already means task %q; choose another", a.name, p.Tasks[other].Name)
		}
		p.byName[a.name] = i
		p.Tasks[i].Aliases = append(p.Tasks[i].Aliases, a.name)
	}
	all := &expansion{project: p}
	for i, t := range p.Tasks {
		p.Tasks[i] = p.Share(t)
		if t.stages[0].Tool != "" { // another tool's task refers to nothing
			continue
		}
		if _, err := all.ofTask(t); err != nil {
			return err
		}
	}
	for i := range p.Workspace.Setup {
		setup := &p.Workspace.Setup[i]
		setup.Stage = inherit(p.shared.defaults, setup.Stage)
	}
	groups := []map[Kind]Check{p.Policy.Fallback}
	for _, rule := range p.Policy.Rules {
		groups = append(groups, rule.Checks)
	}
	for _, checks := range groups {
		for kind, check := range checks {
			var err error
			if check.Stages, err = all.ofCheck(check); err != nil {
				return err
			}
			checks[kind] = check
		}
	}
	return nil
}

// Share gives a task what the top of the config declares for all.
func (p *Project) Share(t Task) Task {
	t.Artifacts = joined(p.shared.Artifacts, t.Artifacts)
	t.Dotenv = joined(p.shared.Dotenv, t.Dotenv)
	t.Allow = joined(p.shared.Allow, t.Allow)
	return t
}

// joined is both lists. It copies nothing for the many that add nothing of their own.
func joined(shared, own []string) []string {
	if len(own) == 0 && len(shared) > 0 {
		return slices.Clip(shared)
	}
	return slices.Concat(shared, own)
}

// Inherit gives a stage the variables and the shell at the top of the config.
func (p *Project) Inherit(s Stage) Stage { return inherit(p.shared.defaults, s) }

func (p *Project) lookup(name string) (Task, bool) {
	i, found := p.byName[norm.NFC.String(name)]
	if !found {
		return Task{}, false
	}
	return p.Tasks[i], true
}

// Task finds a task by its name or an alias.
func (p *Project) Task(name string) (Task, error) {
	t, found := p.lookup(name)
	switch {
	case found:
		return t, nil
	case len(p.Tasks) == 0:
		return t, &Error{Message: fmt.Sprintf("there is no task %q. %s", name, NoTasks)}
	}
	return t, &Error{Message: fmt.Sprintf("there is no task %q.%s To see them all: devtask list", name, text.Suggest(name, p.Names()))}
}

// NoTasks tells a newcomer how to start.
const NoTasks = `No tasks were found here: no devtask.yaml, Makefile, justfile, Taskfile, package.json, go.mod or Cargo.toml has any.
  devtask init          writes a devtask.yaml to start from
  devtask exec -- CMD   runs one command in a worktree, with no config`

// Names lists the tasks' names.
func (p *Project) Names() []string {
	names := make([]string, len(p.Tasks))
	for i, t := range p.Tasks {
		names[i] = t.Name
	}
	return names
}

// Settings returns what is in force for a task; the zero Task gives what is in
// force for the call as a whole.
func (p *Project) Settings(t Task, o Overrides) Settings {
	s := resolve(p.user, p.top, t.settings, o.values)
	_, s.TimeoutForced = o.values["timeout"]
	return s
}
