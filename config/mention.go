package config

import (
	"strings"

	"devtask/internal/text"
)

// mention is a task's name where a file has it, with the values that it gives the task.
type mention struct {
	name   string
	params []string
	space  *space
	at     position
}

// task looks in the mention's own file first, and then in those that include it. A
// leading colon starts at the main config.
func (m mention) task() (Task, error) {
	for where := m.space; where != nil; where = where.outer {
		if t, found := where.project.lookup(where.prefix + m.name); found {
			return t, nil
		}
	}
	p := m.space.project
	if name, isAbsolute := strings.CutPrefix(m.name, ":"); isAbsolute {
		m.name, m.space = name, p.main
		return m.task()
	}
	if address, isAddress := ParseAddress(m.name); isAddress {
		t, err := p.whole().taskAt(address, m.space.dir())
		return t, m.at.locate(err)
	}
	for where := m.space; where != nil; where = where.outer {
		if t, found := where.unlisted(where.prefix + m.name); found {
			return p.whole().settle(t, where), nil
		}
	}
	var names []string
	for _, name := range p.Names() {
		names = append(names, strings.TrimPrefix(name, m.space.prefix))
	}
	return Task{}, m.at.errorf("there is no task %q.%s", m.name, text.Suggest(m.name, names))
}

// tasks is the task of a mention, or those of the folders that its glob matches.
func (m mention) tasks() ([]mention, error) {
	address, isAddress := ParseAddress(m.name)
	if !isAddress {
		return []mention{m}, nil
	}
	addresses, isGlob, err := address.Expand(m.space.dir(), m.space.project.search.Root)
	if err != nil || !isGlob {
		return []mention{m}, m.at.locate(err)
	}
	var all []mention
	for _, one := range addresses {
		m.name = one.String()
		_, err = m.task()
		if !IsAbsent(err) { // any other mistake is reported as the task is expanded
			all = append(all, m)
		}
	}
	if len(all) == 0 {
		return nil, m.at.locate(address.NoFolderHas())
	}
	return all, nil
}
