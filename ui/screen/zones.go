package screen

import (
	"slices"

	"devtask/ui/look"
)

// Notch is how many rows one step of the wheel scrolls.
const Notch = 3

// Zones are the parts of a frame that take the mouse. A later one lies over an earlier.
type Zones []zone

type zone struct {
	area  look.Rect
	click func() Intent
	wheel func(rows int)
}

// OnClick makes an area take clicks.
func (c Canvas) OnClick(area look.Rect, click func() Intent) {
	*c.Zones = append(*c.Zones, zone{area: area, click: click})
}

// OnWheel makes an area scroll, down if rows is positive.
func (c Canvas) OnWheel(area look.Rect, wheel func(rows int)) {
	*c.Zones = append(*c.Zones, zone{area: area, wheel: wheel})
}

// OnNotch makes an area move through a list, one item for each step of the wheel.
func (c Canvas) OnNotch(area look.Rect, move func(by int)) {
	c.OnWheel(area, func(rows int) { move(rows / Notch) })
}

// Click clicks a cell.
func (z Zones) Click(x, y int) Intent {
	for _, one := range slices.Backward(z) {
		if one.click != nil && one.area.Has(x, y) {
			return one.click()
		}
	}
	return nil
}

// Wheel turns the wheel over a cell.
func (z Zones) Wheel(x, y, rows int) {
	for _, one := range slices.Backward(z) {
		if one.wheel != nil && one.area.Has(x, y) {
			one.wheel(rows)
			return
		}
	}
}
