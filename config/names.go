package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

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

// Task finds the task that a call means: a listed one, one of another folder, or one that
// its tool has and does not list.
func (p *Project) Task(name string) (Task, error) {
	if t, found := p.Listed(name); found {
		return t, nil
	}
	if address, isAddress := ParseAddress(name); isAddress {
		return p.TaskFrom(p.Start(), address)
	}
	for _, where := range p.around {
		if t, found := where.unlisted(where.prefix + name); found {
			return p.settle(t, where).Named(name), nil
		}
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
	return mention{name: address, space: p.main}.task()
}
