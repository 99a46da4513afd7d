// Package background keeps Bubble Tea from asking the terminal for its background colour. Bubble Tea
// does so in its own init, which swallows typed-ahead input and stalls on a terminal that does not answer.
//
// The init here runs first and gives the answer, as long as this package imports nothing but lipgloss
// and its path sorts before "github.com".
package background

import "github.com/charmbracelet/lipgloss"

func init() { lipgloss.SetHasDarkBackground(true) } //nolint:gochecknoinits // see above
