package tasks

import (
	"context"
	"fmt"
	"maps"

	tea "github.com/charmbracelet/bubbletea"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task"
	"devtask/ui/plain"
	"devtask/ui/screen"
)

// foundBase says where a task would start, from the refs at hand.
type foundBase struct {
	key, where string
	age        int
	err        error
}

// baseKey is the same for tasks that start from the same code.
func (p *Panel) baseKey(d described) string {
	s := d.settings
	return fmt.Sprintln(s.Runner, s.From, s.Remote, s.Target, s.Isolate, s.Jail, s.Each,
		d.isMirror(), d.isHot, d.task.Repo, p.modes)
}

// findBase asks git once for each kind of base, also if the answer is an error.
func (p *Panel) findBase() screen.Intent {
	one, has := p.current()
	if !has {
		return nil
	}
	d := p.describe(one)
	found := foundBase{key: p.baseKey(d), age: p.preview.age}
	if _, isAsked := p.preview.bases[found.key]; isAsked || d.err != nil {
		return nil
	}
	p.preview.bases[found.key] = foundBase{}
	words := []string{one.Name}
	for _, param := range d.bound.Params {
		if param.Required {
			words = append(words, param.Name+"="+placeholderFor(param))
		}
	}
	ctx, engine, flags := p.ctx, p.engine, maps.Clone(p.modes)
	if d.settings.Watch {
		flags[flagFrom] = string(config.FromWork)
	}
	return screen.Work(func() tea.Msg {
		found.where, found.err = whereItStarts(ctx, engine, flags, words, d.settings.Each)
		return found
	})
}

// placeholderFor is any value that lets a call be planned.
func placeholderFor(param config.Param) string {
	if len(param.Choices) > 0 {
		return param.Choices[0]
	}
	return "x"
}

// whereItStarts plans a call, and runs nothing. Each is its range of commits, if it has one.
func whereItStarts(ctx context.Context, engine *task.Engine, flags modes, words []string, each string) (string, error) {
	e, err := engine.With(flags)
	if err != nil {
		return "", err
	}
	jobs, err := e.Plan(ctx, words, nil)
	if err != nil {
		return "", err
	}
	first, err := e.Preview(ctx, jobs[:1])
	if err != nil {
		return "", err
	}
	if each != "" {
		return fmt.Sprintf("on %s of %s", text.Count(len(jobs), "commit"), text.Safe(each)), nil
	}
	return plain.Where(first[0].Record()), nil
}
