package ui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

func (a *app) help() {
	const keyWidth, columnWidth = 13, 37
	var lines []string
	for _, b := range a.allBindings() {
		names := keyNames(b.keys)
		for ansi.StringWidth(names) >= keyWidth {
			names = names[:strings.LastIndexByte(names, ' ')]
		}
		lines = append(lines, a.Theme.Accent(fit(names, keyWidth))+b.help)
	}
	if half := (len(lines) + 1) / 2; len(lines) > a.height-chromeRows-2 && a.width > 2*columnWidth+3 {
		lines = beside(fill(lines[:half], columnWidth, half), fill(lines[half:], columnWidth, half))
	}
	a.dialog = &dialog{heading: "Keys", lines: lines, styled: true}
}

var shortKeyNames = map[string]string{
	"up":         "↑",
	"down":       "↓",
	"left":       "←",
	"right":      "→",
	"pgdown":     "pgdn",
	"shift+up":   "⇧↑",
	"shift+down": "⇧↓",
	"shift+tab":  "⇧tab",
}

func keyNames(keys string) string {
	names := strings.Fields(keys)
	for i, name := range names {
		if short, ok := shortKeyNames[name]; ok {
			names[i] = short
		}
	}
	return strings.Join(names, " ")
}
