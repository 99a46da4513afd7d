package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devtask/internal/text"
)

func (in *invocation) note(message string) {
	_, _ = fmt.Fprintln(in.Stderr, in.err.Dim("devtask:"), text.SafeLines(message))
}

func printLines(w io.Writer, lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

func printJSON[T any](w io.Writer, values ...T) error {
	for _, value := range values {
		if err := json.NewEncoder(w).Encode(value); err != nil {
			return err
		}
	}
	return nil
}

// printReport prints a command's report in the form that was asked for.
func printReport[T any](in *invocation, value T, lines []string) error {
	if in.json {
		return printJSON(in.Stdout, value)
	}
	return printLines(in.Stdout, lines...)
}

// gap is the room between two columns.
const gap = 2

// table lines up the cells of rows.
func table(rows [][]string) []string { return layOut(rows, widthsOf(rows)) }

// shrinkRules says how a table shrinks to fit a narrow terminal. It names columns by their index.
type shrinkRules struct {
	// least is the width to which a column may be cut. The others stay whole.
	least map[int]int
	// dropped are left out, in this order, until the rest can be cut to fit.
	dropped []int
}

// tableWithin is a table whose lines are no wider than room.
func tableWithin(rows [][]string, room int, how shrinkRules) []string {
	whole := widthsOf(rows)
	widths := slices.Clone(whole)
	for column, least := range how.least {
		widths[column] = min(whole[column], least)
	}
	for _, column := range how.dropped {
		if lineWidth(widths) > room {
			widths[column] = 0
		}
	}
	// What room is left goes back to the columns that were cut, in turns.
	for range room {
		for column, width := range widths {
			if width > 0 && width < whole[column] && lineWidth(widths) < room {
				widths[column]++
			}
		}
	}
	lines := layOut(rows, widths)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, room, "…")
	}
	return lines
}

func widthsOf(rows [][]string) []int {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	return widths
}

func lineWidth(widths []int) int {
	total := -gap
	for _, width := range widths {
		if width > 0 {
			total += width + gap
		}
	}
	return total
}

// layOut cuts or pads each cell to the width of its column, and leaves out a column of none.
func layOut(rows [][]string, widths []int) []string {
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			if widths[i] > 0 {
				cell = ansi.Truncate(cell, widths[i], "…")
				lines[n] += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+gap)
			}
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}
