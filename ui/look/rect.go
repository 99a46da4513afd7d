package look

// Rect is a part of the screen.
type Rect struct{ X, Y, Width, Height int }

// Has reports whether a cell lies in it.
func (r Rect) Has(x, y int) bool { return x >= r.X && x < r.X+r.Width && y >= r.Y && y < r.Y+r.Height }

// CutTop splits off some rows, or as many as it has.
func (r Rect) CutTop(rows int) (top, rest Rect) {
	rows = max(0, min(rows, r.Height))
	return Rect{r.X, r.Y, r.Width, rows}, Rect{r.X, r.Y + rows, r.Width, r.Height - rows}
}

// CutBottom is CutTop from the other end.
func (r Rect) CutBottom(rows int) (rest, bottom Rect) { return r.CutTop(r.Height - rows) }

// CutLeft splits off some columns.
func (r Rect) CutLeft(columns int) (left, rest Rect) {
	columns = max(0, min(columns, r.Width))
	return Rect{r.X, r.Y, columns, r.Height}, Rect{r.X + columns, r.Y, r.Width - columns, r.Height}
}

// Inner is what a border leaves of it.
func (r Rect) Inner() Rect { return Rect{r.X + 1, r.Y + 1, max(0, r.Width-2), max(0, r.Height-2)} }

// Row is one of its rows.
func (r Rect) Row(n int) Rect { return Rect{r.X, r.Y + n, r.Width, 1} }
