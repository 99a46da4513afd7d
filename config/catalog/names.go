package catalog

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"devtask/config"
	"devtask/config/discover"
	"devtask/internal/disk"
	"devtask/internal/text"
)

// A name in the config means the same wherever devtask is called. A name in a call may mean the found task of
// a nearer directory.

func (c *Catalog) lookup(name string) (config.Task, bool) {
	i, found := c.byName[norm.NFC.String(name)]
	if !found {
		return config.Task{}, false
	}
	return c.Tasks[i], true
}

// Listed finds one of Tasks by its name or an alias.
func (c *Catalog) Listed(name string) (config.Task, bool) {
	if i, found := c.nearer[norm.NFC.String(name)]; found {
		return c.Tasks[i], true
	}
	return c.lookup(name)
}

// Task finds the task that a name means: a listed one, one of another directory, or one that its tool has and
// does not list.
func (c *Catalog) Task(name string) (config.Task, error) {
	t, err := c.find(name)
	if err == nil && t.Tool != nil && t.Tool.Refusal != "" {
		return config.Task{}, &config.Error{Message: inDir(t.Subdir, t.Tool.Refusal)}
	}
	return t, err
}

// Called is Task for a name on the command line. If no file shows the name but a tool may still have it, the
// result asks that tool when it runs.
func (c *Catalog) Called(name string) (config.Task, error) {
	t, err := c.Task(name)
	if _, isAddress := config.ParseAddress(name); err == nil || isAddress {
		return t, err
	}
	if _, unknown := c.find(name); unknown != nil {
		for _, ns := range c.searchPath {
			f, mayHave := discover.Ask(ns.dir(), c.search.Root, name, unknown.Error())
			if mayHave && f.Refusal != "" {
				return config.Task{}, &config.Error{Message: inDir(ns.subdir, f.Refusal)}
			} else if mayHave {
				return c.configured(ns.foundTask(f, ns.prefix+name), ns).Named(name), nil
			}
		}
	}
	return t, err
}

func (c *Catalog) find(name string) (config.Task, error) {
	listed, isListed := c.Listed(name)
	if address, isAddress := config.ParseAddress(name); isAddress && !isListed {
		return c.TaskFrom(c.StartDir, address)
	}
	for _, ns := range c.searchPath {
		// An unlisted task of a nearer directory wins over a guessed task, and over one further up.
		isOwn := ns.subdir == listed.Subdir
		if isListed && (!listed.Found || listed.Tool.Name != name || isOwn && !listed.Tool.Guessed) {
			break
		} else if isListed && isOwn {
			continue
		}
		if t, found := ns.unlisted(ns.prefix + name); found && (!isListed || !t.Tool.Guessed) {
			return c.configured(t, ns).Named(name), nil
		}
	}
	if isListed {
		return listed, nil
	}
	if len(c.Tasks) == 0 {
		if address := c.addressBelow(name); address != "" {
			return config.Task{}, config.Errorf("there is no task %q in this folder. Did you mean %q?", name, address)
		}
		return config.Task{}, config.Errorf("there is no task %q. %s", name, config.HowToStart)
	}
	suggestion := text.Suggest(name, c.Names())
	if subdir, _, _ := strings.Cut(name, ":"); subdir != name && disk.IsDir(filepath.Join(c.StartDir, subdir)) {
		suggestion = cmp.Or(suggestion, fmt.Sprintf(" Did you mean %q?", "./"+name))
	}
	message := fmt.Sprintf("there is no task %q.%s To see them all: devtask list", name, suggestion)
	return config.Task{}, &config.Error{Message: message, Kind: config.ErrUnknownTask}
}

// addressBelow is the address of a task of this name in one of the first subdirectories, or empty.
func (c *Catalog) addressBelow(name string) string {
	const most = 50
	isSkipped := func(e fs.DirEntry) bool { return !e.IsDir() || e.Name()[0] == '.' }
	dirs := slices.DeleteFunc(disk.List(c.StartDir), isSkipped)
	for _, dir := range dirs[:min(len(dirs), most)] {
		if slices.ContainsFunc(c.TasksIn(dir.Name()), func(t config.Task) bool { return t.Name == name }) {
			return "./" + dir.Name() + ":" + name
		}
	}
	return ""
}

// TaskAt finds the task with this Task.Address, whichever directory the call is made in.
func (c *Catalog) TaskAt(address string) (config.Task, error) {
	t, err := c.main.Resolve(config.Ref{Name: address})
	if err == nil {
		return t, nil
	}
	name := address
	if a, isAddress := config.ParseAddress(address); isAddress {
		name = a.Task
	}
	if asked, askErr := c.Called(name); askErr == nil && asked.Address() == address {
		return asked, nil
	}
	return t, err
}
