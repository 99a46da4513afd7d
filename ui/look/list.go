package look

import (
	"slices"
)

// Cursor is a position in a list that is longer than its window.
type Cursor struct {
	At  int
	top int
}

// Move stays within a list of some length.
func (c *Cursor) Move(by, length int) { c.At = max(0, min(c.At+by, length-1)) }

// Window returns the part of the list to show.
func (c *Cursor) Window(length, height int) (from, to int) {
	c.Move(0, length)
	c.top = max(0, min(c.top, c.At, length-height), c.At-max(1, height)+1)
	return c.top, min(length, c.top+height)
}

// Toggled marks an item of a list, or takes its mark off.
func Toggled[T comparable](marked []T, item T) []T {
	if i := slices.Index(marked, item); i >= 0 {
		return slices.Delete(slices.Clone(marked), i, i+1)
	}
	return append(slices.Clone(marked), item)
}
