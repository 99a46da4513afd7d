package screen

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// Binding is a key with what it does. The footer and the menu are drawn from these.
type Binding struct {
	// Keys are separated by spaces; the first is the one shown.
	Keys string
	Help string
	// Hint is the word in the footer, if it has a place there.
	Hint string
	Do   func() Intent
}

// Bindings is a list under construction.
type Bindings []Binding

// Add binds keys to a function.
func (b *Bindings) Add(keys, help, hint string, do func() Intent) {
	*b = append(*b, Binding{keys, help, hint, do})
}

// Offer binds keys to an intent, if a condition holds.
func (b *Bindings) Offer(when bool, keys, help, hint string, intent Intent) {
	if when {
		b.Add(keys, help, hint, func() Intent { return intent })
	}
}

// Change binds keys to a change of the model itself, if a condition holds.
func (b *Bindings) Change(when bool, keys, help, hint string, change func()) {
	if when {
		b.Add(keys, help, hint, Does(change))
	}
}

// Moves binds the keys that move through a whole list.
func (b *Bindings) Moves(length int, move func(by int)) {
	const page, all = 10, 1 << 30
	when := length > 1
	b.Change(when, "up k", "move up", "", func() { move(-1) })
	b.Change(when, "down j", "move down", "", func() { move(1) })
	b.Change(when, "pgup ctrl+b", "move up a page", "", func() { move(-page) })
	b.Change(when, "pgdown ctrl+f", "move down a page", "", func() { move(page) })
	b.Change(when, "home", "go to the first", "", func() { move(-all) })
	b.Change(when, "end G", "go to the last", "", func() { move(all) })
}

// Does makes a change that asks for nothing.
func Does(change func()) func() Intent {
	return func() Intent {
		change()
		return nil
	}
}

// NameOf is a key as bindings spell it.
func NameOf(key tea.KeyMsg) string { return strings.Replace(key.String(), " ", "space", 1) }

// Find is the first of some bindings that has a key.
func Find(bindings []Binding, name string) (Binding, bool) {
	i := slices.IndexFunc(bindings, func(b Binding) bool { return slices.Contains(strings.Fields(b.Keys), name) })
	if i < 0 {
		return Binding{}, false
	}
	return bindings[i], true
}

// Reachable leaves out the keys that an earlier binding has.
func Reachable(bindings []Binding) (reachable []Binding) {
	taken := map[string]bool{}
	for _, b := range bindings {
		keys := slices.DeleteFunc(strings.Fields(b.Keys), func(key string) bool { return taken[key] })
		for _, key := range keys {
			taken[key] = true
		}
		b.Keys = strings.Join(keys, " ")
		if b.Keys != "" {
			reachable = append(reachable, b)
		}
	}
	return reachable
}

// Key is the first of its keys, as it is shown.
func (b Binding) Key() string { return strings.Fields(b.AllKeys())[0] }

// AllKeys are its keys, as they are shown.
func (b Binding) AllKeys() string {
	short := map[string]string{
		"up": "↑", "down": "↓", "left": "←", "right": "→", "pgdown": "pgdn",
		"shift+up": "⇧↑", "shift+down": "⇧↓", "shift+tab": "⇧tab",
	}
	names := strings.Fields(b.Keys)
	for i, name := range names {
		if short[name] != "" {
			names[i] = short[name]
		}
	}
	return strings.Join(names, " ")
}
