// Package file turns one devtask.yaml into values, each with its position. schema.json describes the same
// keys to editors, and a test keeps the two in step.
package file

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/config"
	"devtask/config/settings"
	"devtask/config/shell"
	"devtask/internal/text"
)

// Source is a file to read.
type Source struct {
	// Shown is Path as messages show it, and Relative as Task.Source has it.
	Path, Shown, Relative string
	// Dir is where relative paths in the file start, and Home what ~ means.
	Dir, Home string
	// Namespace will resolve the task names that the file uses.
	Namespace config.Namespace
}

// Contents are the tasks that a file declares, and the files that it includes.
type Contents struct {
	Tasks    []config.Task
	Aliases  []Alias
	Includes []Include
}

// Alias is another name for a task.
type Alias struct {
	Name, Task string
	At         config.Position
}

// Include is an entry of the key include. Its Path is absolute.
type Include struct {
	Prefix, Path string
	At           config.Position
}

// ReadUser reads the user's own settings and runners into p.
func ReadUser(source Source, p *config.Project) error {
	r := &reader{Source: source}
	known := r.settings(p.UserSettings, settings.TopOnly, &p.Shared)
	known["runners"] = func(n *yaml.Node) { r.runners(n, p.RunnersByName, true) }
	return r.read("in your settings", known)
}

// ReadMain reads a project's main config. It stores in p what holds for all tasks.
func ReadMain(source Source, p *config.Project) (Contents, error) {
	var c Contents
	r := &reader{Source: source}
	known := r.settings(p.Shared.Settings, settings.TopOnly, &p.Shared)
	maps.Copy(known, r.taskListFields(&c, &p.Shared))
	known["workspace"] = func(n *yaml.Node) { p.Workspace = r.workspace(n) }
	known["runners"] = func(n *yaml.Node) { r.runners(n, p.RunnersByName, false) }
	known["verify"] = func(n *yaml.Node) { p.Policy = r.policy(n) }
	err := r.read("at the top of the file", known)
	return c, err
}

// ReadIncluded reads an included file, and returns what its top declares for all its tasks too. A
// directory's config is also the main one for calls from there, so its keys for a whole run are ignored.
func ReadIncluded(source Source, isOfDir bool) (c Contents, shared config.Task, err error) {
	r := &reader{Source: source}
	shared.Settings = settings.Layer{}
	known := r.settings(shared.Settings, settings.TopAndTask, &shared)
	maps.Copy(known, r.taskListFields(&c, &shared))
	onlyMain := []string{"workspace", "verify"}
	for _, o := range settings.Table {
		if o.Level == settings.TopOnly {
			onlyMain = append(onlyMain, o.Key)
		}
	}
	for _, key := range onlyMain {
		known[key] = func(n *yaml.Node) {
			switch {
			case !isOfDir:
				r.fail(n, "%s holds for a whole run, so it belongs in the main config; move it there", key)
			case key == "workspace":
				r.fail(n, "this folder's tasks need a workspace of their own, so they cannot be a part of "+
					"another config. Call them by themselves, as ./DIR:TASK, or move workspace to the main config")
			}
		}
	}
	err = r.read("at the top of the file", known)
	return c, shared, err
}

// taskListFields are the keys that declare tasks, and what those share.
func (r *reader) taskListFields(c *Contents, shared *config.Task) fields {
	return fields{
		"env":       func(n *yaml.Node) { shared.Defaults.Env = r.env(n) },
		"shell":     func(n *yaml.Node) { shared.Defaults.Shell = r.shell(n) },
		"dotenv":    func(n *yaml.Node) { shared.Dotenv = r.paths(n) },
		"artifacts": func(n *yaml.Node) { shared.Artifacts = list(r, n, config.ParseGlob) },
		"aliases":   func(n *yaml.Node) { c.Aliases = append(c.Aliases, r.aliases(n)...) },
		"include":   func(n *yaml.Node) { c.Includes = r.includes(n) },
		"tasks":     func(n *yaml.Node) { c.Tasks = r.tasks(n, c) },
	}
}

// settings returns the keys of the settings, which are read into a layer. The paths that jail allows go into owner.
func (r *reader) settings(into settings.Layer, level settings.Level, owner *config.Task) fields {
	known := fields{}
	for _, o := range settings.Table {
		if o.Level < level {
			continue
		}
		known[o.Key] = func(n *yaml.Node) {
			if isNull(n) {
				return
			}
			if err := into.Set(o, r.scalar(n), r.Dir, r.Home); err != nil {
				r.fail(n, "%s: %v", o.Key, err)
			}
		}
	}
	asSwitch := known["jail"]
	known["jail"] = func(n *yaml.Node) {
		owner.BlankJail = nil
		if isNull(n) {
			owner.BlankJail = new(r.atNode(n))
		}
		if n.Kind != yaml.MappingNode {
			asSwitch(n)
			return
		}
		into["jail"] = "true"
		r.mapping(n, "in jail", fields{"allow": func(n *yaml.Node) { owner.Allow = r.paths(n) }})
	}
	return known
}

func (r *reader) aliases(n *yaml.Node) []Alias {
	var aliases []Alias
	for _, e := range r.entries(n, "alias", "in aliases") {
		name := value(r, e.key, parseName)
		task := value(r, e.value, parseName)
		aliases = append(aliases, Alias{name, task, r.atNode(e.key)})
	}
	return aliases
}

func (r *reader) workspace(n *yaml.Node) config.Workspace {
	var w config.Workspace
	r.mapping(n, "in workspace", fields{
		"copy":    func(n *yaml.Node) { w.Copy = list(r, n, config.ParseGlob) },
		"cache":   func(n *yaml.Node) { w.Cache = list(r, n, parseCache) },
		"exclude": func(n *yaml.Node) { w.Exclude = list(r, n, config.ParseGlob) },
		"share":   func(n *yaml.Node) { w.Share = list(r, n, parseShared) },
		"setup":   func(n *yaml.Node) { w.Setup = r.setup(n) },
	})
	return w
}

func (r *reader) setup(n *yaml.Node) []config.Setup {
	var steps []config.Setup
	taken := config.NameSet{}
	for _, item := range items(n) {
		var step config.Setup
		step.Stage = r.stage(item, "in a setup step", func(*config.Stage) fields {
			return fields{
				"key":   func(n *yaml.Node) { step.Key = list(r, n, config.ParseGlob) },
				"cache": func(n *yaml.Node) { step.Cache = list(r, n, parseCache) },
			}
		})
		step.Stage.Name = taken.Claim(cmp.Or(step.Stage.Name, "setup-"+nameFor(step.Stage.Run)))
		steps = append(steps, step)
	}
	return steps
}

func (r *reader) env(n *yaml.Node) []string {
	var pairs []string
	for _, e := range r.entries(n, "variable", "in env") {
		name := r.scalar(e.key)
		if name == "" || strings.Contains(name, "=") {
			r.fail(e.key, "%q is not a variable's name; write NAME: value", name)
		}
		pairs = append(pairs, name+"="+r.scalar(e.value))
	}
	if len(pairs) > config.MaxVariables {
		r.fail(n, "env has more than %d variables; keep data in a file that the task reads", config.MaxVariables)
	}
	return pairs
}

func (r *reader) shell(n *yaml.Node) []string {
	words := list(r, n, parseCommand)
	if len(words) == 1 {
		words = splitShellLine(words[0])
	}
	if len(words) == 0 || words[0] == "" {
		r.fail(n, "shell is empty; name one, such as zsh")
		return nil
	}
	return append(words, shell.MissingFlags(words)...)
}

func splitShellLine(line string) []string {
	words, err := text.Split(line)
	if err != nil { // a lone quote is part of a name, as in /home/o'neil/bin/zsh
		return strings.Fields(line)
	}
	return words
}

func (r *reader) paths(n *yaml.Node) []string {
	paths := list(r, n, settings.ParsePath)
	for i, p := range paths {
		paths[i] = settings.Absolute(p, r.Dir, r.Home)
	}
	return paths
}

// includes reads a mapping of prefixes to paths, or paths alone.
func (r *reader) includes(n *yaml.Node) []Include {
	read := func(prefix string, n *yaml.Node) Include {
		path := settings.Absolute(value(r, n, parseLocalPath), filepath.Dir(r.Path), r.Home)
		return Include{Prefix: prefix, Path: path, At: r.atNode(n)}
	}
	var all []Include
	for _, item := range items(n) {
		if item.Kind != yaml.MappingNode {
			all = append(all, read("", item))
			continue
		}
		for _, e := range r.entries(item, "prefix", "in include") {
			all = append(all, read(value(r, e.key, parseName)+":", e.value))
		}
	}
	return all
}

func parseLocalPath(value string) (string, error) {
	if strings.Contains(value, "://") || strings.HasPrefix(value, "git@") {
		return "", errors.New("only local files are included; copy this one into the repository")
	}
	return settings.ParsePath(value)
}

func (r *reader) policy(n *yaml.Node) config.Policy {
	policy := config.Policy{Fallback: map[config.Kind]config.Check{}}
	r.mapping(n, "in verify", fields{
		"fallback": func(n *yaml.Node) { r.mapping(n, "in the fallback", r.checks(policy.Fallback)) },
		"rules": func(n *yaml.Node) {
			for _, item := range items(n) {
				policy.Rules = append(policy.Rules, r.rule(item))
			}
		},
	})
	return policy
}

func (r *reader) rule(n *yaml.Node) config.Rule {
	rule := config.Rule{Checks: map[config.Kind]config.Check{}}
	known := r.checks(rule.Checks)
	known["paths"] = func(n *yaml.Node) { rule.Paths = list(r, n, config.ParseGlob) }
	r.mapping(n, "in a verify rule", known)
	if len(rule.Paths) == 0 {
		r.fail(n, "this rule has no paths; list the globs that it covers")
	}
	return rule
}

func (r *reader) checks(into map[config.Kind]config.Check) fields {
	known := fields{}
	for _, kind := range config.Kinds() {
		known[string(kind)] = func(n *yaml.Node) {
			if n.Kind == yaml.ScalarNode && strings.EqualFold(strings.TrimSpace(n.Value), "none") {
				into[kind] = config.Check{Waived: true}
				return
			}
			s := r.stage(n, "in a check", r.checkFields)
			s.Name = string(kind)
			into[kind] = config.Check{Stages: []config.Stage{s}}
		}
	}
	return known
}
