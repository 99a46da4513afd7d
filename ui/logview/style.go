package logview

import (
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const reset = "\x1b[m"

// style is the SGR state of a stream. Only these attributes are passed on:
// colours, bold, faint, italic, underline, reverse and strike-through.
type style struct {
	attributes             [10]bool
	foreground, background string
}

func (p *style) apply(params ansi.Params) {
	if len(params) == 0 {
		*p = style{}
	}
	for i := 0; i < len(params); i++ {
		code := params[i].Param(0)
		if code == 38 || code == 48 || code == 58 {
			colour, used := extendedColour(params[i:])
			i += used
			switch code {
			case 38:
				p.foreground = colour
			case 48:
				p.background = colour
			}
			continue
		}
		for i+1 < len(params) && params[i].HasMore() { // such as 4:3, a curly underline
			i++
		}
		switch {
		case code == 0:
			*p = style{}
		case code <= 4 || code == 7 || code == 9:
			p.attributes[code] = true
		case code == 22:
			p.attributes[1], p.attributes[2] = false, false
		case code >= 23 && code <= 29:
			p.attributes[code-20] = false
		case code == 39:
			p.foreground = ""
		case code == 49:
			p.background = ""
		case code >= 30 && code <= 37 || code >= 90 && code <= 97:
			p.foreground = strconv.Itoa(code)
		case code >= 40 && code <= 47 || code >= 100 && code <= 107:
			p.background = strconv.Itoa(code)
		}
	}
}

// extendedColour reads 38;5;n, 38;2;r;g;b and their spellings with colons.
func extendedColour(params ansi.Params) (colour string, used int) {
	if len(params) < 3 {
		return "", len(params) - 1
	}
	values := params[2:3]
	if params[1].Param(0) == 2 {
		values = params[2:min(5, len(params))]
		if len(params) > 5 && params[4].HasMore() {
			values = params[3:6] // after the id of a colour space
			used = 1
		}
	}
	used += 1 + len(values)
	colour = strconv.Itoa(params[0].Param(0))
	switch len(values) {
	case 1:
		colour += ";5"
	case 3:
		colour += ";2"
	default:
		return "", used
	}
	for _, value := range values {
		colour += ";" + strconv.Itoa(value.Param(0)&0xff)
	}
	return colour, used
}

// sequence sets the style from any state, or is empty for the default style.
func (p *style) sequence(colour bool) string {
	var codes []string
	for code, on := range p.attributes {
		if on {
			codes = append(codes, strconv.Itoa(code))
		}
	}
	for _, code := range []string{p.foreground, p.background} {
		if code != "" && colour {
			codes = append(codes, code)
		}
	}
	if len(codes) == 0 {
		return ""
	}
	return "\x1b[0;" + strings.Join(codes, ";") + "m"
}
