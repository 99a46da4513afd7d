package dialog

import (
	"strings"

	"devtask/ui/look"
	"devtask/ui/screen"
)

// maxWidth is the width of a dialog on a wide screen.
const maxWidth = 84

// widthIn leaves a margin, so that the borders behind a dialog stay whole.
func widthIn(room look.Rect) int {
	if room.Width < 40 {
		return room.Width
	}
	return min(maxWidth, room.Width-6)
}

// centred draws a box of lines in the middle of a room.
func centred(c screen.Canvas, box screen.Box, lines []string, room look.Rect) (string, look.Rect) {
	area := placeOf(len(lines), room)
	box.Focused, box.Title = true, c.Bold(box.Title)
	return c.Box(box, lines, area), area
}

func placeOf(lines int, room look.Rect) look.Rect {
	width, height := widthIn(room), min(room.Height, lines+2)
	return look.Rect{X: room.X + (room.Width-width)/2, Y: room.Y + (room.Height-height)/2, Width: width, Height: height}
}

// rowsIn is how many lines a dialog can have.
func rowsIn(room look.Rect) int {
	if room.Height < 12 {
		return room.Height - 2
	}
	return room.Height - 4
}

func padded(lines []string, width int) []string {
	var all []string
	for _, line := range lines {
		for part := range strings.SplitSeq(line, "\n") {
			all = append(all, " "+part)
		}
	}
	return look.Wrap(all, width-3)
}
