package ui

import (
	"slices"

	"github.com/charmbracelet/x/ansi"
)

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

// row is a line of a list. The one under the cursor has an arrow as well as a bar.
func (a *app) row(left, right string, width int, selected bool) string {
	if selected {
		return a.Theme.Selected("›" + ansi.Strip(spread(left, right, width-1)))
	}
	return " " + spread(left, right, width-1)
}
