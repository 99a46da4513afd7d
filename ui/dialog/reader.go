package dialog

import (
	"devtask/ui/logview"
	"devtask/ui/screen"
)

// ScrollBindings are the keys that scroll and search a text. Moved is called after each that moves.
func ScrollBindings(v *logview.View, moved func()) (b screen.Bindings) {
	move := func(keys, help string, do func()) {
		b.Change(true, keys, help, "", func() {
			do()
			moved()
		})
	}
	report := func(found bool) screen.Intent {
		moved()
		if !found {
			return screen.Status("No match.")
		}
		return nil
	}
	b.Add("/", "search", "search", func() screen.Intent {
		search := func(query string) (screen.Intent, error) { return report(v.Search(query)), nil }
		return Ask(Line{Heading: "Search", Inline: true, OnSubmit: search}, "")
	})
	if v.Searching() {
		b.Add("n", "next match", "next", func() screen.Intent { return report(v.Next(1)) })
		b.Add("N", "previous match", "", func() screen.Intent { return report(v.Next(-1)) })
	}
	move("pgup ctrl+u", "scroll up a page", func() { v.Scroll(-v.Page()) })
	move("pgdown ctrl+d", "scroll down a page", func() { v.Follow = v.Scroll(v.Page()) })
	move("K shift+up", "scroll up a line", func() { v.Scroll(-1) })
	move("J shift+down", "scroll down a line", func() { v.Scroll(1) })
	move("g home", "go to the start", func() { v.Show(0) })
	move("G end", "go to the end", func() { v.Follow = true })
	b.Change(true, "w", "wrap or cut long lines", "", func() { v.Wrap = !v.Wrap })
	return b
}
