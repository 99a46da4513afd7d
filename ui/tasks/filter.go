package tasks

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/sahilm/fuzzy"

	"devtask/config"
)

func (p *Panel) match() {
	p.cursor.At, p.matches = 0, matching(p.engine.Config.Tasks, p.filter.Value())
}

// matching lists the tasks whose names fit a filter loosely, then those whose descriptions hold it.
func matching(all []config.Task, filter string) (matches []config.Task) {
	if filter == "" {
		return all
	}
	names := make([]string, len(all))
	for i, t := range all {
		names[i] = t.Name
	}
	found := map[int]bool{}
	for _, m := range fuzzy.Find(filter, names) {
		matches = append(matches, all[m.Index])
		found[m.Index] = true
	}
	for i, t := range all {
		described := strings.Contains(strings.ToLower(t.Desc), strings.ToLower(filter))
		if !found[i] && (described || slices.Contains(t.Aliases, filter)) {
			matches = append(matches, t)
		}
	}
	return matches
}

// Typed implements screen.TextInput.
func (p *Panel) Typed(key tea.KeyMsg) (isUsed bool) {
	name := key.String()
	erases := key.Type == tea.KeyBackspace || key.Type == tea.KeyCtrlU || key.Type == tea.KeyCtrlW
	isForFilter := erases || isText(key) && name != "?" && name != "!"
	if !p.filtering || !isForFilter {
		return false
	}
	before, matches, at := p.filter.Value(), p.matches, p.cursor.At
	p.editFilter(key)
	// A capital that no name goes on with is meant as a key.
	if len(p.matches) == 0 && len(matches) > 0 && name != strings.ToLower(name) {
		p.filter.SetValue(before)
		p.matches, p.cursor.At = matches, at
		return false
	}
	return true
}

// TypedUnbound gives the filter a letter that no binding wants, and so opens it.
func (p *Panel) TypedUnbound(key tea.KeyMsg) {
	if isText(key) {
		p.editFilter(key)
	}
}

func isText(key tea.KeyMsg) bool { return key.Type == tea.KeyRunes && !key.Alt }

func (p *Panel) editFilter(key tea.KeyMsg) {
	p.filter, _ = p.filter.Update(key)
	p.filtering = p.filter.Value() != ""
	p.match()
}

// clearFilter keeps the cursor on its task.
func (p *Panel) clearFilter() {
	was, _ := p.current()
	p.filter.Reset()
	p.filtering = false
	p.match()
	p.pointAt(was.Name)
}

// IsFiltering reports whether letters and digits go to the filter now.
func (p *Panel) IsFiltering() bool { return p.filtering }
