package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/sahilm/fuzzy"

	"devtask/config"
	"devtask/internal/text"
	"devtask/task"
	"devtask/task/history"
	"devtask/ui/plain"
)

// picker is the first screen: the tasks, and a preview of one.
type picker struct {
	*app
	cursor
	filter    string
	filtering bool
	matches   []config.Task
	chosen    []string
	// from overrides every task's base, unless it is empty.
	from config.From
	args []string
	// bases caches where each kind of base stands.
	bases map[string]string
}

func newPicker(a *app) *picker {
	p := &picker{app: a, bases: map[string]string{}}
	p.match()
	return p
}

// match lists the tasks whose names fit the filter loosely, then those whose
// descriptions hold it.
func (p *picker) match() {
	tasks := p.Engine.Project.Tasks
	p.at = 0
	if p.filter == "" {
		p.matches = tasks
		return
	}
	p.matches = nil
	found := map[int]bool{}
	for _, m := range fuzzy.Find(p.filter, p.Engine.Project.Names()) {
		p.matches = append(p.matches, tasks[m.Index])
		found[m.Index] = true
	}
	for i, t := range tasks {
		described := strings.Contains(strings.ToLower(t.Desc), strings.ToLower(p.filter))
		if !found[i] && (described || slices.Contains(t.Aliases, p.filter)) {
			p.matches = append(p.matches, t)
		}
	}
}

func (p *picker) typed(key tea.KeyMsg, unbound bool) bool {
	wanted := unbound || p.filtering && key.String() != "?" && key.String() != " "
	switch {
	case key.Type == tea.KeyRunes && !key.Alt && wanted:
		p.filter += string(key.Runes)
		p.filtering = true
	case key.Type == tea.KeyBackspace && p.filtering:
		runes := []rune(p.filter)
		p.filter = string(runes[:max(0, len(runes)-1)])
		p.filtering = p.filter != ""
	case key.Type == tea.KeyEsc && p.filtering:
		p.clearFilter()
	default:
		return false
	}
	p.match()
	return true
}

func (p *picker) clearFilter() {
	p.filter = ""
	p.filtering = false
}

func (p *picker) title() string { return text.Safe(p.Engine.Project.Dir) }

func (p *picker) refresh() bool { return false }

func (p *picker) wheel(rows int) { p.move(rows/3, len(p.matches)) }

func (p *picker) bindings() []binding {
	return append([]binding{
		{"enter", "run this, or the marked", "run", p.start},
		{"space", "mark, to run several", "mark", does(p.toggle)},
		{"/", "filter; or just type", "filter", does(func() { p.filtering = true })},
		{"tab", "upstream or your work", "base", does(p.switchBase)},
		{"A ctrl+a", "give arguments", "args", does(p.askArguments)},
		{"H ctrl+r", "open the history", "history", func() tea.Cmd { return p.push(newHistory(p.app)) }},
	}, listBindings(func(by int) { p.move(by, len(p.matches)) })...)
}

func (p *picker) askArguments() {
	lines := []string{`They reach the task as "$@". Quotes keep words together.`}
	p.askWords("Arguments", lines, p.args, func(words []string) tea.Cmd {
		p.args = words
		return nil
	})
}

func (p *picker) toggle() {
	if len(p.matches) == 0 {
		return
	}
	p.chosen = toggled(p.chosen, p.matches[p.at].Name)
	p.move(1, len(p.matches))
}

func (p *picker) switchBase() {
	now := p.from
	if now == "" && len(p.matches) > 0 {
		now = p.Engine.SettingsOf(p.matches[p.at]).From
	}
	p.from = config.FromWork
	if now == config.FromWork {
		p.from = config.FromUpstream
	}
}

func withFrom(e *task.Engine, from config.From) *task.Engine {
	if from == "" {
		return e
	}
	return e.WithFrom(from)
}

func (p *picker) start() tea.Cmd {
	names, args, from := p.chosen, p.args, p.from
	if len(names) == 0 && len(p.matches) > 0 {
		names = []string{p.matches[p.at].Name}
	}
	if len(names) == 0 {
		return nil
	}
	p.chosen = nil
	p.args = nil
	clear(p.bases)
	p.clearFilter()
	p.match()
	p.at = slices.Index(p.Engine.Project.Names(), names[0])
	return p.launch(func(ctx context.Context, e *task.Engine) ([]task.Job, error) {
		return withFrom(e, from).Plan(ctx, names, args)
	})
}

func (p *picker) body(width, height int) []string {
	listWidth, listHeight := width, height
	switch {
	case width >= 110:
		listWidth = width / 2
	case height >= 14:
		listHeight = min(max(len(p.Engine.Project.Tasks)+2, 5), height*3/5)
	}
	list := p.list(listWidth, listHeight)
	preview := func(w, h int) []string { return box{title: "Preview"}.draw(p.Theme, wrap(p.preview(), w-3), w, h) }
	if listWidth < width {
		return beside(list, preview(width-listWidth, height))
	}
	return append(list, preview(width, height-listHeight)...)
}

func (p *picker) list(width, height int) []string {
	t := p.Theme
	all := p.Engine.Project.Tasks
	nameWidth := 4
	for _, one := range all {
		nameWidth = max(nameWidth, min(len(one.Name), width/3))
	}
	var lines []string
	from, to := p.window(len(p.matches), height-2)
	for i, one := range p.matches[from:to] {
		tick := "  "
		if slices.Contains(p.chosen, one.Name) {
			tick = t.Accent("● ")
		}
		last := fit("", 10)
		if run, found := p.lastRun(one.Name, func(history.Summary) bool { return true }); found {
			last = fit(t.Mark(run.Status)+" "+t.Dim(text.Ago(time.Since(run.StartedAt))), 10)
		}
		if width >= narrow-10 {
			last = t.Dim(text.Safe(one.Source)) + "  " + last
		}
		about := tick + t.Bold(fit(text.Safe(one.Name), nameWidth)) + "  " + text.Safe(one.Desc)
		lines = append(lines, p.row(about, last, width-2, from+i == p.at))
	}
	frame := box{title: "Tasks", note: fmt.Sprintf("%d of %d", len(p.matches), len(all)), focused: true}
	if p.filtering {
		frame.title = "Filter: " + text.Safe(p.filter) + t.Selected(" ")
	}
	if len(p.chosen) > 0 {
		frame.note = fmt.Sprintf("%d marked · %s", len(p.chosen), frame.note)
	}
	if len(p.matches) == 0 {
		lines = []string{" No task matches. Esc clears the filter."}
	}
	return frame.draw(t, lines, width, height)
}

func (p *picker) preview() []string {
	if len(p.matches) == 0 {
		return nil
	}
	t := p.Theme
	one := p.matches[p.at]
	lines := []string{" " + t.Bold(text.Safe(one.Name)) + " " + p.base(one)}
	if one.Desc != "" {
		lines = append(lines, " "+text.Safe(one.Desc))
	}
	if len(p.args) > 0 {
		lines = append(lines, " Arguments: "+text.Safe(text.Quote(p.args...)))
	}
	if run, found := p.lastRun(one.Name, func(history.Summary) bool { return true }); found {
		last := fmt.Sprintf("%s %s in %s", t.Mark(run.Status), run.Status, text.Duration(run.Duration.Duration()))
		lines = append(lines, strings.TrimRight(" Last run: "+last+"  "+plain.Outcome(run.Result, run.HasResult), " "))
	}
	stages, _ := p.Engine.Project.Stages(one) // loading has checked them
	return slices.Concat(lines, []string{""}, plain.Stages(t, stages, nil))
}

// base says where a task would start, from the refs at hand.
func (p *picker) base(one config.Task) string {
	e := withFrom(p.Engine, p.from)
	s := e.SettingsOf(one)
	key := fmt.Sprint(s.From, s.Remote, s.Target, s.Isolate, s.Each, one.Repo)
	if _, known := p.bases[key]; !known {
		jobs, err := e.Plan(p.ctx, []string{one.Name}, nil)
		if err == nil {
			jobs, err = e.Preview(p.ctx, jobs[:1])
		}
		if err != nil {
			return p.Theme.Bad(text.Safe(text.FirstLine(err.Error())))
		}
		p.bases[key] = "runs " + p.Theme.Accent(plain.Where(jobs[0].Record))
	}
	return p.bases[key]
}
