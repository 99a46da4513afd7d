package main

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"strings"
)

// pen is the style that the screen's sequences have set so far.
type pen struct {
	colour               string
	bold, faint, reverse bool
}

func (p *pen) apply(codes string) {
	palette := map[string]string{"31": "#f07178", "32": "#98c379", "33": "#e5c07b", "36": "#56b6c2", "39": ""}
	for code := range strings.SplitSeq(codes, ";") {
		if colour, known := palette[code]; known {
			p.colour = colour
		}
		switch code {
		case "", "0":
			*p = pen{}
		case "1":
			p.bold = true
		case "2":
			p.faint = true
		case "7":
			p.reverse = true
		}
	}
}

func svg(screen string) string {
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %d" `+
		`font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="14">`+
		"\n"+`<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n",
		columns*cellWidth+2*margin, rows*cellHeight+2*margin, backdrop)
	var p pen
	token := regexp.MustCompile(`\x1b\[([0-9;]*)m| +|[^\x1b ]+`)
	for row, line := range strings.Split(screen, "\n") {
		column := 0
		for _, match := range token.FindAllStringSubmatch(line, -1) {
			if match[0][0] == '\x1b' {
				p.apply(match[1])
				continue
			}
			width := len([]rune(match[0]))
			p.draw(&b, match[0], margin+float64(column)*cellWidth, margin+row*cellHeight, float64(width)*cellWidth)
			column += width
		}
	}
	return b.String() + "</svg>\n"
}

func (p *pen) draw(b *strings.Builder, word string, x float64, y int, width float64) {
	fill, style := cmp.Or(p.colour, foreground), ""
	if p.reverse {
		fmt.Fprintf(b, `<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`, x, y, width+0.5, cellHeight, fill)
		fill = backdrop
	}
	if p.bold {
		style = ` font-weight="bold"`
	}
	if p.faint {
		style += ` opacity=".55"`
	}
	if word[0] != ' ' {
		fmt.Fprintf(b, `<text x="%.1f" y="%d" textLength="%.1f" fill="%s"%s>%s</text>`+"\n",
			x, y+cellHeight-4, width, fill, style, html.EscapeString(word))
	}
}
