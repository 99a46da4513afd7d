package ui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"devtask/ui/logview"
)

// binding is a key with what it does. The footer and the help are drawn from these.
type binding struct {
	// keys are separated by spaces; the first is the one shown.
	keys string
	help string
	// hint is the word in the footer, if it has a place there.
	hint string
	do   func() tea.Cmd
}

// does is a binding's function for something that starts no work.
func does(change func()) func() tea.Cmd {
	return func() tea.Cmd {
		change()
		return nil
	}
}

// typist is a screen that takes text as well as keys.
type typist interface {
	// typed reports whether it used the key. It is asked first, and asked again
	// with unbound set if no binding wanted the key.
	typed(key tea.KeyMsg, unbound bool) bool
}

func (a *app) keys(msg tea.KeyMsg) tea.Cmd {
	if msg.Type != tea.KeyRunes || msg.Paste || len(msg.Runes) == 1 {
		return a.key(msg)
	}
	// Keys that were typed quickly arrive as one message.
	cmds := make([]tea.Cmd, len(msg.Runes))
	for i, r := range msg.Runes {
		cmds[i] = a.key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
	}
	return tea.Batch(cmds...)
}

func (a *app) key(msg tea.KeyMsg) tea.Cmd {
	name := strings.Replace(msg.String(), " ", "space", 1)
	if a.flash = ""; a.dialog != nil && name != "ctrl+z" {
		if name != "ctrl+c" || !a.board.busy() {
			return a.dialog.key(a, msg)
		}
		a.dialog = nil
	}
	t, takesText := a.top().(typist)
	if takesText && t.typed(msg, false) {
		return nil
	}
	for _, b := range a.allBindings() {
		if slices.Contains(strings.Fields(b.keys), name) {
			return b.do()
		}
	}
	if takesText {
		t.typed(msg, true)
	}
	return nil
}

func (a *app) allBindings() []binding {
	var all []binding
	if a.top() != nil {
		all = a.top().bindings()
	}
	if len(a.screens) > 1 {
		all = append(all, binding{"esc", "go back", "back", a.back})
	}
	return append(all,
		binding{"q", "quit", "quit", a.quit},
		binding{"ctrl+c", "stop; twice to kill", "", a.ctrlC},
		binding{"ctrl+z", "suspend", "", func() tea.Cmd { return a.handOver(a.Procs.Suspend, nil) }},
		binding{"?", "list the keys", "", does(a.help)},
	)
}

func (a *app) ctrlC() tea.Cmd {
	if !a.board.busy() {
		return a.leave()
	}
	a.board.interrupt()
	a.flash, a.leaving = "Stopping, then saving. Ctrl-C again kills at once, and still saves.", a.leaving || a.first != nil
	return nil
}

func (a *app) quit() tea.Cmd {
	if !a.board.busy() {
		return a.leave()
	}
	if a.watching {
		a.board.interrupt()
		return a.leave()
	}
	a.dialog = &dialog{heading: "Stop and quit?", lines: []string{"Tasks are still running. What they have done so far is saved."}, confirm: func(string) tea.Cmd {
		a.board.interrupt()
		return a.leave()
	}}
	return nil
}

func (a *app) help() {
	const keyWidth, columnWidth = 13, 37
	var lines []string
	for _, b := range a.allBindings() {
		names := keyNames(b.keys)
		for ansi.StringWidth(names) >= keyWidth {
			names = names[:strings.LastIndexByte(names, ' ')]
		}
		lines = append(lines, a.Theme.Accent(fit(names, keyWidth))+b.help)
	}
	if half := (len(lines) + 1) / 2; len(lines) > a.height-chromeRows-2 && a.width > 2*columnWidth+3 {
		lines = beside(fill(lines[:half], columnWidth, half), fill(lines[half:], columnWidth, half))
	}
	a.dialog = &dialog{heading: "Keys", lines: lines, styled: true}
}

func keyNames(keys string) string {
	names := strings.Fields(keys)
	for i, name := range names {
		if short, ok := map[string]string{"pgdown": "pgdn", "shift+up": "⇧↑", "shift+down": "⇧↓", "shift+tab": "⇧tab", "up": "↑", "down": "↓", "left": "←", "right": "→"}[name]; ok {
			names[i] = short
		}
	}
	return strings.Join(names, " ")
}

// cursor is a position in a list that is longer than its window.
type cursor struct{ at, top int }

func (c *cursor) move(by, length int) { c.at = max(0, min(c.at+by, length-1)) }

// window returns the part of the list to show.
func (c *cursor) window(length, height int) (from, to int) {
	c.move(0, length)
	c.top = max(0, min(c.top, c.at, length-height), c.at-height+1)
	return c.top, min(length, c.top+height)
}

// toggled marks an item of a list, or takes its mark off.
func toggled(marked []string, item string) []string {
	if i := slices.Index(marked, item); i >= 0 {
		return slices.Delete(marked, i, i+1)
	}
	return append(marked, item)
}

// listBindings move through a whole list.
func listBindings(move func(by int)) []binding {
	const page, all = 10, 1 << 30
	return []binding{
		{"up k", "move up", "", does(func() { move(-1) })},
		{"down j", "move down", "", does(func() { move(1) })},
		{"pgup ctrl+b", "move up a page", "", does(func() { move(-page) })},
		{"pgdown ctrl+f", "move down a page", "", does(func() { move(page) })},
		{"home", "go to the first", "", does(func() { move(-all) })},
		{"end G", "go to the last", "", does(func() { move(all) })},
	}
}

// viewBindings scroll and search the text that view returns, which may be nil.
func (a *app) viewBindings(view func() *logview.View) []binding {
	on := func(change func(*logview.View)) func() tea.Cmd {
		return does(func() {
			if v := view(); v != nil {
				change(v)
			}
		})
	}
	report := func(found bool) {
		if !found {
			a.flash = "No match."
		}
	}
	return []binding{
		{"pgup ctrl+u", "scroll up a page", "", on(func(v *logview.View) { v.Scroll(-v.Page()) })},
		{"pgdown ctrl+d", "scroll down a page", "", on(func(v *logview.View) { v.Follow = v.Scroll(v.Page()) })},
		{"K shift+up", "scroll up a line", "", on(func(v *logview.View) { v.Scroll(-1) })},
		{"J shift+down", "scroll down a line", "", on(func(v *logview.View) { v.Scroll(1) })},
		{"g home", "go to the start", "", on(func(v *logview.View) { v.Show(0) })},
		{"G end", "go to the end", "", on(func(v *logview.View) { v.Follow = true })},
		{"w", "wrap or cut long lines", "", on(func(v *logview.View) { v.Wrap = !v.Wrap })},
		{"/", "search", "search", on(func(v *logview.View) {
			a.ask(&dialog{heading: "Search", inline: true, confirm: func(query string) tea.Cmd {
				report(v.Search(query))
				return nil
			}}, "")
		})},
		{"n", "next match", "", on(func(v *logview.View) { report(v.Next(1)) })},
		{"N", "previous match", "", on(func(v *logview.View) { report(v.Next(-1)) })},
	}
}
