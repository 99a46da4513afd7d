package catalog

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"devtask/config"
	"devtask/config/file"
	"devtask/config/settings"
	"devtask/internal/text"
)

// namespace is the context of one file's tasks: their prefix, their directory, and what the top of the file
// declares for all. The main config's has no prefix and no outer namespace.
type namespace struct {
	catalog *Catalog
	prefix  string
	// subdir is the path from the project's directory, or empty.
	subdir string
	shared config.Task
	// owner is the namespace of the config whose entries apply to the found tasks here.
	owner *namespace
	// outer is the namespace of the file that includes this one.
	outer *namespace
}

// place gives a task of a namespace its name, its directory and what its file declares for all.
func (ns *namespace) place(t config.Task) config.Task {
	if ns.outer == nil {
		return t
	}
	t.Name = ns.prefix + t.Name
	if ns.subdir != "" && t.Repo == "" { // a task with a repo has paths relative to that repository
		t = ns.rebase(t)
	}
	t.Subdir, t.IsIncluded = ns.subdir, true
	return withShared(t, ns.shared)
}

// rebase makes a task's paths relative to the project's directory instead of the namespace's.
func (ns *namespace) rebase(t config.Task) config.Task {
	t.Defaults.Dir = path.Join(ns.subdir, t.Defaults.Dir)
	t.Artifacts, t.Scope = ns.rooted(t.Artifacts), ns.rooted(t.Scope)
	t.Outputs, t.Products = ns.rooted(t.Outputs), ns.rooted(t.Products)
	for i, input := range t.Inputs {
		if filepath.IsLocal(input.Path) { // a run refuses any other
			t.Inputs[i].Path = path.Join(ns.subdir, input.Path)
		}
	}
	if t.Memo != nil {
		t.Memo.Sources = ns.rooted(t.Memo.Sources)
		for i, command := range t.Memo.Key {
			t.Memo.Key[i] = "cd " + text.Quote("./"+ns.subdir) + " || exit\n" + command
		}
	}
	return t
}

func (ns *namespace) rooted(globs []string) []string {
	if ns.subdir == "" || len(globs) == 0 {
		return globs
	}
	return config.Rooted(ns.subdir, globs)
}

func (ns *namespace) dir() string { return filepath.Join(ns.catalog.Dir, ns.subdir) }

// withShared gives a task what the top of its file declares for all.
func withShared(t, shared config.Task) config.Task {
	if t.Settings["jail"] == "" {
		t.BlankJail = cmp.Or(t.BlankJail, shared.BlankJail)
	}
	t.Settings = settings.Layer(t.Settings).Over(shared.Settings)
	t.Defaults = config.Inherit(shared.Defaults, t.Defaults)
	return t.Sharing(shared)
}

// source describes a file of this namespace to its reader.
func (ns *namespace) source(path string) file.Source {
	relative, _ := filepath.Rel(ns.catalog.Dir, path)
	return file.Source{
		Path: path, Shown: ns.catalog.shown(path), Relative: relative, Dir: ns.dir(),
		Home: ns.catalog.search.Env.Get("HOME"), Namespace: ns,
	}
}

// Resolve looks in the namespace's own file first, and then in those that include it. A
// leading colon starts at the main config.
func (ns *namespace) Resolve(ref config.Ref) (config.Task, error) {
	for outer := ns; outer != nil; outer = outer.outer {
		if t, found := outer.catalog.lookup(outer.prefix + ref.Name); found {
			return t, nil
		}
	}
	c := ns.catalog
	if name, isAbsolute := strings.CutPrefix(ref.Name, ":"); isAbsolute {
		ref.Name = name
		return c.main.Resolve(ref)
	}
	if address, isAddress := config.ParseAddress(ref.Name); isAddress {
		t, err := c.root().resolveAddress(address, ns.dir())
		return t, ref.At.Locate(err)
	}
	for outer := ns; outer != nil; outer = outer.outer {
		if t, found := outer.unlisted(outer.prefix + ref.Name); found {
			return c.root().configured(t, outer), nil
		}
	}
	var names []string
	for _, name := range c.Names() {
		names = append(names, strings.TrimPrefix(name, ns.prefix))
	}
	return config.Task{}, ref.At.Errorf("there is no task %q.%s", ref.Name, text.Suggest(ref.Name, names))
}

// Match implements config.Namespace.
func (ns *namespace) Match(ref config.Ref) ([]config.Ref, error) {
	address, isAddress := config.ParseAddress(ref.Name)
	if !isAddress {
		return []config.Ref{ref}, nil
	}
	addresses, isGlob, err := MatchDirs(address, ns.dir(), ns.catalog.search.Root)
	if err != nil || !isGlob {
		return []config.Ref{ref}, ref.At.Locate(err)
	}
	var all []config.Ref
	for _, one := range addresses {
		ref.Name = one.String()
		_, err = ns.Resolve(ref)
		if !errors.Is(err, config.ErrNotInDir) { // any other mistake is reported as the task is expanded
			all = append(all, ref)
		}
	}
	if len(all) == 0 {
		return nil, ref.At.Locate(NoMatch(address))
	}
	return all, nil
}
