// Package tasks is the panel of a project's tasks, with the preview of one and the ways to start it.
package tasks

import (
	"context"
	"fmt"
	"slices"

	"devtask/internal/text"
	"devtask/task/record"

	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"devtask/config"
	"devtask/task"
	"devtask/ui/board"
	"devtask/ui/dialog"
	"devtask/ui/look"
	"devtask/ui/screen"
)

// Panel is the model.
type Panel struct {
	ctx    context.Context //nolint:containedctx // the life of the interface
	engine *task.Engine
	state  *board.State

	cursor    look.Cursor
	filter    textinput.Model
	filtering bool
	matches   []config.Task
	marked    []string

	// These are for the next start.
	modes modes
	args  []string

	preview preview
	prompts prompts
	// lastCheck is the task that was last chosen to run on other runs.
	lastCheck string
}

// New returns the panel for a state.
func New(ctx context.Context, state *board.State) *Panel {
	p := &Panel{ctx: ctx, filter: dialog.NewInput(""), modes: modes{}, prompts: prompts{drafts: map[string]string{}}}
	p.Update(state)
	return p
}

// Update implements screen.Model.
func (p *Panel) Update(msg tea.Msg) screen.Intent {
	switch msg := msg.(type) {
	case *board.State:
		if p.state != nil && len(msg.Open()) < len(p.state.Open()) { // its fetch may have moved a base
			p.preview.forget()
		}
		p.state = msg
		if p.engine != msg.Engine {
			p.reload()
		}
	case screen.Drawn:
		return p.findBase()
	case foundBase:
		p.preview.take(msg)
	case storedPrompts:
		p.prompts.stored = msg
	}
	return nil
}

// reload keeps the cursor on its task.
func (p *Panel) reload() {
	was, _ := p.current()
	p.engine = p.state.Engine
	p.preview.forget()
	names := p.engine.Config.Names()
	p.marked = slices.DeleteFunc(p.marked, func(name string) bool { return !slices.Contains(names, name) })
	p.match()
	p.pointAt(was.Name)
}

func (p *Panel) pointAt(name string) {
	p.cursor.At = max(0, slices.IndexFunc(p.matches, func(t config.Task) bool { return t.Name == name }))
}

func (p *Panel) current() (config.Task, bool) {
	if p.cursor.At >= len(p.matches) {
		return config.Task{}, false
	}
	return p.matches[p.cursor.At], true
}

func (p *Panel) move(by int) {
	p.cursor.Move(by, len(p.matches))
	p.preview.offset = 0
}

// Bindings implements screen.Model. Small letters filter, so the keys here are capitals.
func (p *Panel) Bindings() []screen.Binding {
	var b screen.Bindings
	one, has := p.current()
	if has || len(p.marked) > 0 {
		b.Add("enter", "run this, or the marked", "run", p.start)
	}
	b.Change(p.filtering, "esc", "clear the filter", "clear", p.clearFilter)
	b.Change(len(p.modes)+len(p.args)+len(p.marked) > 0, "esc", "forget the marks and modes", "reset", p.reset)
	takesArgs := p.chosenTakeArgs()
	if takesArgs {
		b.Add("P", "write a prompt, and run this or the marked", "prompt", p.askForPrompt)
	}
	if has {
		b.Change(len(p.engine.Config.Tasks) > 1, "space", "mark, to run several", "mark", func() {
			p.marked = look.Toggled(p.marked, one.Name)
			p.move(1)
		})
		b = append(b, p.modeBindings(one)...)
		b.Add("N", "name the run, and start it", "", p.askToStart)
		if takesArgs {
			b.Add("A ctrl+a", "give arguments", "", p.askArguments)
		}
	}
	b.Change(!p.filtering && has, "/", "filter; or just type", "filter", func() { p.filtering = true })
	b.Change(has, "shift+down", "scroll the preview down", "", func() { p.preview.scroll(1) })
	b.Change(has, "shift+up", "scroll the preview up", "", func() { p.preview.scroll(-1) })
	b.Moves(len(p.matches), p.move)
	return b
}

func (p *Panel) reset() {
	p.prompts.offered = ""
	p.modes, p.args, p.marked = modes{}, nil, nil
}

func (p *Panel) askArguments() screen.Intent {
	const question = `They reach the task as "$@". Quotes keep words together.`
	return dialog.AskWords("Arguments", question, p.args, func(words []string) screen.Intent {
		p.args = words
		return nil
	})
}

// Rows is how many rows the panel would like.
func (p *Panel) Rows() int { return max(1, len(p.engine.Config.Tasks)) + 2 }

// View implements screen.Model.
func (p *Panel) View(c screen.Canvas, area look.Rect) string {
	inner, all := area.Inner(), p.engine.Config.Tasks
	c.OnWheelStep(area, p.move)
	from, to := p.cursor.Window(len(p.matches), inner.Height)
	nameWidth := 0
	for _, one := range p.matches[from:to] {
		nameWidth = max(nameWidth, len(one.Name))
	}
	live := map[string]bool{}
	for _, run := range p.state.Live() {
		live[run.Task] = true
	}
	var lines []string
	for i, one := range p.matches[from:to] {
		sign := " "
		switch last := p.state.LastRun[one.Name]; {
		case slices.Contains(p.marked, one.Name):
			sign = c.Accent("●")
		case live[one.Name]:
			sign = c.Mark(record.Running)
		case last != nil:
			sign = c.Mark(last.Status)
		}
		about := sign + " " + text.Safe(one.Name)
		if nameWidth+14 < inner.Width && one.Desc != "" {
			about = look.Fit(about, nameWidth+4) + c.Dim(text.Safe(one.Desc))
		}
		lines = append(lines, c.Row(about, "", inner.Width, from+i == p.cursor.At && c.Focused))
		c.OnClick(inner.Row(i), screen.Does(func() { p.move(from + i - p.cursor.At) }))
	}
	box := screen.Box{Title: c.Dim("[1] ") + c.Bold("Tasks"), Focused: c.Focused}
	box.Window = screen.Window{From: from, To: to, Of: len(p.matches)}
	box.Note = c.Dim(fmt.Sprintf("%d of %d", len(p.matches), len(all)))
	if p.filtering {
		box.Title = "Filter: " + dialog.InputView(&p.filter, area.Width-16)
	}
	if len(p.marked) > 0 {
		box.Note = c.Dim(fmt.Sprintf("%d marked · ", len(p.marked))) + box.Note
	}
	if p.state.ConfigErr != nil {
		box.Note = c.Bad("the config is broken")
	}
	if len(lines) == 0 {
		lines = []string{c.Dim(" No task matches.")}
	}
	return c.Box(box, lines, area)
}
