package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"devtask/config/discover"
	"devtask/internal/disk"
	"devtask/internal/text"
)

// A name in the config means the same wherever devtask is called. A name in a call may
// mean the found task of a nearer folder.

func (p *Project) lookup(name string) (Task, bool) {
	i, found := p.byName[norm.NFC.String(name)]
	if !found {
		return Task{}, false
	}
	return p.Tasks[i], true
}

// Listed finds one of Tasks by its name or an alias.
func (p *Project) Listed(name string) (Task, bool) {
	if i, found := p.nearer[norm.NFC.String(name)]; found {
		return p.Tasks[i], true
	}
	return p.lookup(name)
}

// Task finds the task that a name means: a listed one, one of another folder, or one that
// its tool has and does not list.
func (p *Project) Task(name string) (Task, error) {
	t, err := p.find(name)
	if err == nil && t.tool != nil && t.tool.Refusal != "" {
		return Task{}, &Error{Message: inFolder(t.folder, t.tool.Refusal)}
	}
	return t, err
}

// Called is Task for a call. A name that no file shows is left to a tool that may still have it,
// which is asked when the task runs.
func (p *Project) Called(name string) (Task, error) {
	t, err := p.Task(name)
	if _, isAddress := ParseAddress(name); err == nil || isAddress {
		return t, err
	}
	if _, unknown := p.find(name); unknown != nil {
		for _, where := range p.around {
			f, mayHave := discover.Ask(where.dir(), p.search.Root, name, unknown.Error())
			if mayHave && f.Refusal != "" {
				return Task{}, &Error{Message: inFolder(where.folder, f.Refusal)}
			} else if mayHave {
				return p.settle(where.foundTask(f, where.prefix+name), where).Named(name), nil
			}
		}
	}
	return t, err
}

func (p *Project) find(name string) (Task, error) {
	listed, isListed := p.Listed(name)
	if address, isAddress := ParseAddress(name); isAddress && !isListed {
		return p.TaskFrom(p.Start(), address)
	}
	for _, where := range p.around {
		// What another folder has and does not list outranks a guess, and a task further up.
		isOwn := where.folder == listed.folder
		if isListed && (!listed.Found || listed.tool.Name != name || isOwn && !listed.tool.Guessed) {
			break
		} else if isListed && isOwn {
			continue
		}
		if t, found := where.unlisted(where.prefix + name); found && (!isListed || !t.tool.Guessed) {
			return p.settle(t, where).Named(name), nil
		}
	}
	if isListed {
		return listed, nil
	}
	if len(p.Tasks) == 0 {
		return Task{}, &Error{Message: fmt.Sprintf("there is no task %q. %s", name, HowToStart)}
	}
	suggestion := text.Suggest(name, p.Names())
	if folder, _, _ := strings.Cut(name, ":"); folder != name && disk.IsDir(filepath.Join(p.Start(), folder)) {
		suggestion = cmp.Or(suggestion, fmt.Sprintf(" Did you mean %q?", "./"+name))
	}
	message := fmt.Sprintf("there is no task %q.%s To see them all: devtask list", name, suggestion)
	return Task{}, &Error{Message: message, lack: unknownTask}
}

// Address names the task as its project's config would, for TaskAgain.
func (t Task) Address() string { return cmp.Or(t.address, t.Name) }

// Named is the task under the name that one call has for it.
func (t Task) Named(name string) Task {
	t.address, t.Name = t.Address(), name
	return t
}

// TaskAgain finds the task that had an Address, wherever the call is made now.
func (p *Project) TaskAgain(address string) (Task, error) {
	if p.main == nil { // a Project that was not loaded
		return p.Task(address)
	}
	t, err := mention{name: address, space: p.main}.task()
	if err == nil {
		return t, nil
	}
	name := address
	if a, isAddress := ParseAddress(address); isAddress {
		name = a.Task
	}
	if asked, askErr := p.Called(name); askErr == nil && asked.Address() == address {
		return asked, nil
	}
	return t, err
}
