package logview

import "slices"

// A line of a buffer is one row of the program's terminal, or several if it wrapped.

func (b *Buffer) moveTo(column int) { b.column, b.atEdge = column, false }

// rowStart is where in its line the cursor's row starts.
func (b *Buffer) rowStart() int {
	switch {
	case b.Columns <= 0:
		return 0
	case b.atEdge:
		return max(0, b.column-b.Columns)
	}
	return b.column - b.column%b.Columns
}

func (b *Buffer) rowEnd() int {
	if b.Columns <= 0 {
		return maxColumns
	}
	return min(maxColumns, b.rowStart()+b.Columns)
}

// lastRowStart is where the last row of the cursor's line starts.
func (b *Buffer) lastRowStart() int {
	if b.Columns <= 0 {
		return 0
	}
	last := max(0, len(b.live[b.row])-1)
	return last - last%b.Columns
}

func (b *Buffer) up(rows int) {
	start := b.rowStart()
	offset := min(b.column, b.rowEnd()-1) - start
	for ; rows > 0 && (start > 0 || b.row > 0); rows-- {
		if start > 0 {
			start = max(0, start-b.Columns)
			continue
		}
		b.row--
		start = b.lastRowStart()
	}
	b.moveTo(max(0, start+offset))
}

func (b *Buffer) down(rows int) {
	start := b.rowStart()
	offset := min(b.column, b.rowEnd()-1) - start
	for ; rows > 0 && (start < b.lastRowStart() || b.row < len(b.live)-1); rows-- {
		if start < b.lastRowStart() {
			start += b.Columns
			continue
		}
		b.row, start = b.row+1, 0
	}
	b.moveTo(max(0, start+offset))
}

// eraseRow erases from the cursor to the row's end, or with mode 1 from its start, or else all of it.
func (b *Buffer) eraseRow(mode int) {
	switch mode {
	case 0:
		b.erase(b.column, b.rowEnd())
	case 1:
		b.erase(b.rowStart(), b.column+1)
	default:
		b.erase(b.rowStart(), b.rowEnd())
	}
}

func (b *Buffer) erase(from, to int) {
	line := b.live[b.row]
	if from >= len(line) {
		return
	}
	// Half of a wide character cannot stay.
	if from > 0 && line[from].text == "" {
		line[from-1].text = " "
	}
	if to < len(line) {
		for i := from; i < len(line) && (i < to || line[i].text == ""); i++ {
			line[i] = cell{text: " "}
		}
		return
	}
	b.live[b.row] = line[:from]
	if from == 0 || b.Columns <= 0 || from != b.rowStart() {
		return
	}
	// An erased row still takes its place, now as a line of its own.
	b.live = slices.Insert(b.live, b.row+1, nil)
	b.row++
	b.moveTo(b.column - from)
	if len(b.live) > liveRows {
		b.freeze(render(b.live[0]))
		b.live, b.row = slices.Delete(b.live, 0, 1), b.row-1
	}
}
