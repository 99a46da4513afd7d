package tasks

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/dialog"
	"devtask/ui/look"
	"devtask/ui/screen"
)

// picker is the dialog that chooses a task to run on the files of some runs.
type picker struct {
	panel *Panel
	runs  []record.ID
	// about names the runs.
	about   string
	query   textinput.Model
	matches []config.Task
	cursor  look.Cursor
}

// AskForCheck asks which task to run on some runs, which about names. It offers the last choice, or else test.
func (p *Panel) AskForCheck(runs []record.ID, about string) screen.Intent {
	k := &picker{panel: p, runs: runs, about: about, query: dialog.NewInput(""), matches: p.engine.Config.Tasks}
	k.query.Placeholder = "type to search"
	names := p.engine.Config.Names()
	hasTest := func(name string) bool { return strings.Contains(name, "test") }
	offers := []int{slices.Index(names, p.lastCheck), slices.Index(names, "test"), slices.IndexFunc(names, hasTest)}
	for _, at := range offers {
		if at >= 0 {
			k.cursor.At = at
			break
		}
	}
	return screen.Open{Dialog: k}
}

// Key implements screen.Dialog.
func (k *picker) Key(key tea.KeyMsg) (screen.Intent, bool) {
	name := screen.NameOf(key)
	rows := map[string]int{"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1, "tab": 1, "pgup": -10, "pgdown": 10}[name]
	k.cursor.Move(rows, len(k.matches))
	switch {
	case name == "esc":
		return nil, true
	case name == "enter" && len(k.matches) > 0:
		return k.choose(k.matches[k.cursor.At]), true
	case rows == 0:
		k.query, _ = k.query.Update(key)
		k.matches, k.cursor.At = matching(k.panel.engine.Config.Tasks, k.query.Value()), 0
	}
	return nil, false
}

// choose starts a task, after a form for its parameters if it has any. The modes of the panel do not apply.
func (k *picker) choose(one config.Task) screen.Intent {
	k.panel.lastCheck = one.Name
	start := screen.Start{Words: []string{one.Name}, After: k.runs}
	params := k.panel.describe(one).bound.Params
	if len(params) == 0 {
		return start
	}
	form := &dialog.Form{Heading: "Run " + text.Safe(one.Name) + " on " + k.about}
	for _, param := range params {
		form.Fields = append(form.Fields, fieldOf(param))
	}
	form.Send = func() (screen.Intent, error) {
		values, err := valuesOf(form, params)
		start.Words = append([]string{one.Name}, values...)
		return start, err
	}
	return form.Open(form.Fields[0])
}

// View implements screen.Dialog. The box keeps its size while the list shrinks.
func (k *picker) View(c screen.Canvas, room look.Rect) (string, look.Rect) {
	const fieldRows, mostRows, widest = 2, 12, 72
	all := k.panel.engine.Config.Tasks
	width := min(widest, room.Width-6)
	height := min(room.Height, fieldRows+min(mostRows, max(1, len(all)))+2)
	x, y := room.X+(room.Width-width)/2, room.Y+(room.Height-height)/2
	area := look.Rect{X: x, Y: y, Width: width, Height: height}
	inner := area.Inner()
	lines := []string{" > " + dialog.InputView(&k.query, inner.Width-4), ""}
	if len(k.matches) == 0 {
		lines = append(lines, " No task matches.")
	}
	c.OnWheelStep(room, func(by int) { k.cursor.Move(by, len(k.matches)) })
	from, to := k.cursor.Window(len(k.matches), max(1, inner.Height-fieldRows))
	nameWidth := 0
	for _, one := range k.matches[from:to] {
		nameWidth = max(nameWidth, len(one.Name))
	}
	for i, one := range k.matches[from:to] {
		c.OnClick(inner.Row(len(lines)), func() screen.Intent { return screen.All{screen.Open{}, k.choose(one)} })
		about := look.Fit(text.Safe(one.Name), nameWidth+2) + c.Dim(text.Safe(one.Desc))
		lines = append(lines, c.Row(about, "", inner.Width, from+i == k.cursor.At))
	}
	box := screen.Box{Title: c.Bold("Run a task on " + k.about), Focused: true}
	box.Window = screen.Window{From: from, To: to, Of: len(k.matches)}
	return c.Box(box, lines, area), area
}

// Footer implements screen.Dialog.
func (k *picker) Footer(c screen.Canvas, _ int) string {
	return c.Hints("enter", "run it", "↑↓", "choose", "esc", "cancel")
}
