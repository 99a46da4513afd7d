package logview

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// View is a window on a buffer.
type View struct {
	*Buffer
	// Follow keeps the end in sight.
	Follow bool
	Wrap   bool

	// top is the first line shown, and skip how many of its wrapped rows lie above.
	top, skip, left int
	width, height   int
	pattern         *regexp.Regexp
	match           int
	// These are pointers, since a View must stay comparable.
	decorate *func(number int, line string) string
	numbers  *[]int
}

// NewView returns a view on an empty buffer.
func NewView(colour bool) *View { return &View{Buffer: NewBuffer(colour), width: 80, height: 24} }

// Decorate has a function change each line before it is shown.
func (v *View) Decorate(change func(number int, line string) string) { v.decorate = &change }

// rows is a line as it is shown.
func (v *View) rows(number int) []string {
	line := v.Line(number)
	if v.decorate != nil {
		line = (*v.decorate)(number, line)
	}
	if v.pattern != nil {
		if visible := ansi.Strip(line); v.pattern.MatchString(visible) {
			style := "\x1b[4;1m"
			if number == v.match {
				style = "\x1b[7;1m"
			}
			line = v.pattern.ReplaceAllString(visible, style+"${0}"+reset)
		}
	}
	if !v.Wrap {
		return []string{ansi.Cut(line, v.left, v.left+v.width)}
	}
	return Wrap(line, v.width)
}

// bottom is the position at which the last row is the window's last.
func (v *View) bottom() (top, skip int) {
	first, top := v.Span()
	need := v.height
	for top > first && need > 0 {
		top--
		need -= len(v.rows(top))
	}
	return top, max(0, -need)
}

// clamp keeps the position within the buffer, and reports whether it is at the end.
func (v *View) clamp() bool {
	if first, _ := v.Span(); v.top < first {
		v.top, v.skip = first, 0
	}
	top, skip := v.bottom()
	if v.Follow || v.top > top || v.top == top && v.skip >= skip {
		v.top, v.skip = top, skip
		return true
	}
	return false
}

// Render returns at most height rows, none wider than width.
func (v *View) Render(width, height int) []string {
	v.width, v.height = max(2, width), max(1, height)
	v.clamp()
	var rows []string
	var numbers []int
	_, end := v.Span()
	for number := v.top; number < end && len(rows) < v.height; number++ {
		own := v.rows(number)
		if number == v.top {
			own = own[min(v.skip, len(own)-1):]
		}
		rows = append(rows, own...)
		numbers = append(numbers, slices.Repeat([]int{number}, len(own))...)
	}
	shown := min(len(rows), v.height)
	v.numbers = new(numbers[:shown])
	return rows[:shown]
}

// Scroll moves by rows, down if positive, and reports whether the end is in sight.
func (v *View) Scroll(rows int) (atEnd bool) {
	v.clamp()
	v.Follow = false
	first, end := v.Span()
	v.skip += rows
	for v.skip < 0 && v.top > first {
		v.top--
		v.skip += len(v.rows(v.top))
	}
	for v.top < end && v.skip >= len(v.rows(v.top)) {
		v.skip -= len(v.rows(v.top))
		v.top++
	}
	v.skip = max(0, v.skip)
	return v.clamp()
}

// Page is how many rows a page key moves.
func (v *View) Page() int { return max(1, v.height-1) }

// Pan moves sideways, when lines are not wrapped.
func (v *View) Pan(columns int) { v.left = min(max(0, v.left+columns), maxColumns) }

// Show puts a line at the top.
func (v *View) Show(number int) {
	v.Follow = false
	v.top, v.skip = number, 0
}

// Reveal puts a line in the upper part of the window.
func (v *View) Reveal(number int) {
	v.Show(number)
	v.Scroll(-v.height / 3)
}

// Numbers are those of the lines that the rows of the last Render belong to.
func (v *View) Numbers() []int {
	if v.numbers == nil {
		return nil
	}
	return *v.numbers
}

// Top is the number of the first line in sight.
func (v *View) Top() int { return v.top }

// Searching reports whether there is a query for Next to find.
func (v *View) Searching() bool { return v.pattern != nil }

// Search highlights query, in any case unless it has a capital, and shows the
// first match from the top of the window on. An empty query ends the search.
func (v *View) Search(query string) (found bool) {
	v.pattern = nil
	if query == "" {
		return true
	}
	flags := ""
	if query == strings.ToLower(query) {
		flags = "(?i)"
	}
	v.pattern, _ = regexp.Compile(flags + regexp.QuoteMeta(query))
	v.match = v.top - 1
	return v.Next(1)
}

// Next shows the next match, or with -1 the one before, going round at the ends.
func (v *View) Next(direction int) (found bool) {
	first, end := v.Span()
	count := end - first
	for step := 1; v.pattern != nil && step <= count; step++ {
		number := first + ((v.match-first+direction*step)%count+count)%count
		visible := ansi.Strip(v.Line(number))
		if at := v.pattern.FindStringIndex(visible); at != nil {
			v.match = number
			v.Show(number)
			column := ansi.StringWidth(visible[:at[0]])
			if v.Wrap {
				v.skip = len(Wrap(ansi.Truncate(visible, column+1, ""), v.width)) - 1
			} else {
				v.left = max(0, ansi.StringWidth(visible[:at[1]])-v.width)
			}
			v.Scroll(-v.height / 3)
			return true
		}
	}
	return false
}

// Position says where the window is, or nothing if all is in sight.
func (v *View) Position() string {
	first, end := v.Span()
	if top, skip := v.bottom(); top == first && skip == 0 && first == 0 {
		return ""
	}
	if v.Follow {
		return "following"
	}
	return fmt.Sprintf("line %d of %d", v.top+1, end)
}
