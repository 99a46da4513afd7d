package result

import (
	"fmt"
	"slices"
	"strings"

	"devtask/internal/text"
	"devtask/task/record"
	"devtask/ui/logview"
	"devtask/ui/plain"
	"devtask/ui/theme"
)

// A diff holds files until it has enoughLines. One file may take it up to maxLines.
const (
	enoughLines = 3000
	maxLines    = 10_000
	maxBytes    = 1 << 20
)

// position is a hunk of a file, or with a hunk of -1 the file's heading.
type position struct{ file, hunk int }

func headingOf(file int) position { return position{file, -1} }

// diff is the text of some files of a change, which follow one another.
type diff struct {
	*logview.View
	// lines has the number of each position's line, and positions is the reverse.
	lines     map[position]int
	positions map[int]position
	order     []position
	bytes     int
}

// diffFrom starts at one of the files. Whole is the command that prints all of them.
func diffFrom(t theme.Theme, files []record.FileChange, first int, whole string) *diff {
	d := &diff{View: logview.NewView(t.Colour), lines: map[position]int{}, positions: map[int]position{}}
	d.Wrap = true
	for i := first; i < len(files); i++ {
		if d.length() > enoughLines || d.bytes > maxBytes {
			d.add(t.Dim(fmt.Sprintf("j goes on to the other %s.", text.Count(len(files)-i, "file"))))
			break
		}
		if i > first {
			d.add("")
		}
		d.head(headingOf(i), t.Bold(plain.FileHeading(files[i])))
		isCut := files[i].Cut
		for n, hunk := range files[i].Hunks {
			if d.isFull() {
				isCut = true
				break
			}
			d.head(position{i, n}, t.Accent(text.Safe(hunk.Header)))
			hasFitted := d.addHunk(t, hunk.Lines)
			isCut = isCut || !hasFitted
		}
		if isCut {
			d.add(t.Warn("The rest of this file is left out here. To read it: " + whole))
		}
	}
	return d
}

func (d *diff) length() int {
	_, end := d.Span()
	return end
}

func (d *diff) isFull() bool { return d.length() > maxLines || d.bytes > maxBytes }

func (d *diff) add(line string) {
	d.bytes += len(line)
	_, _ = d.Write([]byte(line + "\n"))
}

func (d *diff) head(at position, line string) {
	number := d.length()
	d.lines[at] = number
	d.positions[number] = at
	d.order = append(d.order, at)
	d.add(line)
}

// addHunk pairs each run of removed lines with the added ones after it. It reports whether all fitted.
func (d *diff) addHunk(t theme.Theme, lines []string) bool {
	leading := func(lines []string, sign string) int {
		if i := slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, sign) }); i >= 0 {
			return i
		}
		return len(lines)
	}
	const longest = 1500
	body := func(line string) string {
		line = strings.ReplaceAll(strings.TrimSuffix(line[1:], "\r"), "\t", "    ")
		if len(line) > longest {
			line = strings.ToValidUTF8(line[:longest], "") + "…"
		}
		return text.Safe(line)
	}
	for len(lines) > 0 {
		removed := leading(lines, "-")
		added := leading(lines[removed:], "+")
		styled := make([]string, min(max(1, removed+added), maxLines))
		for i := range styled {
			switch partner := removed + i; {
			case styled[i] != "" || lines[i] == "":
			case i < removed && i < added && partner < len(styled) && d.length()+i < enoughLines:
				old, now := changedWords(body(lines[i]), body(lines[partner]))
				styled[i], styled[partner] = marked(t, t.Bad, "-", old), marked(t, t.Good, "+", now)
			default:
				styled[i] = plain.DiffLine(t, lines[i][:1]+body(lines[i]))
			}
			if d.isFull() {
				return false
			}
			d.add(styled[i])
		}
		lines = lines[len(styled):]
	}
	return true
}

func marked(t theme.Theme, style theme.Style, sign string, spans []span) string {
	line := style(sign)
	for _, s := range spans {
		if s.isChanged {
			line += t.Selected(style(s.text))
		} else {
			line += style(s.text)
		}
	}
	return line
}

// positionAt is the last position at or above a line.
func (d *diff) positionAt(line int) position {
	i, isThere := slices.BinarySearchFunc(d.order, line, func(at position, line int) int { return d.lines[at] - line })
	if !isThere {
		i = max(0, i-1)
	}
	return d.order[i]
}

// firstChange is the number, in the new file, of the first line that a hunk adds or that follows what it removes.
func firstChange(file record.FileChange, hunk int) (line int) {
	if hunk >= len(file.Hunks) {
		return 0
	}
	_, numbers, _ := strings.Cut(file.Hunks[hunk].Header, " +")
	_, _ = fmt.Sscanf(numbers, "%d", &line)
	isChange := func(text string) bool { return !strings.HasPrefix(text, " ") }
	return max(1, line+max(0, slices.IndexFunc(file.Hunks[hunk].Lines, isChange)))
}
