package ui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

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
	if s, ok := a.top().(*runScreen); ok && a.dialog == nil && s.pass(msg) {
		return nil
	}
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
	a.flash = ""
	if a.dialog != nil && name != "ctrl+z" {
		if name != "ctrl+c" || !a.board.busy() {
			return a.dialog.key(a, msg)
		}
		a.dialog = nil
	}
	t, takesText := a.top().(typist)
	if takesText {
		used := t.typed(msg, false)
		if used {
			return nil
		}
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
	if s, ok := a.top().(*runScreen); ok && a.Attached != nil && !a.board.busy() {
		const said = "What it has done is saved. To leave it running, press q."
		a.dialog = &dialog{heading: "Stop this run?", lines: []string{said}}
		a.dialog.confirm = func(string) tea.Cmd { return does(func() { s.cancel(s.stored) })() }
		return nil
	}
	if !a.board.busy() {
		return a.leave()
	}
	a.board.interrupt()
	a.flash = "Stopping, then saving. Ctrl-C again kills at once, and still saves."
	a.leaving = a.leaving || a.first != nil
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
	a.dialog = &dialog{
		heading: "Stop and quit?",
		lines:   []string{"Tasks are still running. What they have done so far is saved."},
		confirm: func(string) tea.Cmd {
			a.board.interrupt()
			return a.leave()
		},
	}
	return nil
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
