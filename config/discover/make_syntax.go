package discover

import (
	"strings"
	"unicode/utf8"
)

const blanks = " \t"

// lines yields a Makefile's lines, each joined with those that continue it.
type lines struct{ rest string }

func (l *lines) next() (line string, more bool) {
	if l.rest == "" {
		return "", false
	}
	var parts []string
	for {
		line, l.rest, _ = strings.Cut(l.rest, "\n")
		if len(parts) > 0 {
			line = strings.TrimLeft(line, blanks)
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 0 {
			return strings.Join(append(parts, line), " "), true
		}
		parts = append(parts, strings.TrimRight(line[:len(line)-1], blanks))
	}
}

// block takes the lines up to the endef of a define.
func (l *lines) block() string {
	var body []string
	depth := 1
	for line, more := l.next(); more; line, more = l.next() {
		code, _, _ := strings.Cut(line, "#")
		switch word, _ := firstWord(strings.TrimLeft(code, " ")); word {
		case "define":
			depth++
		case "endef":
			depth--
		}
		if depth == 0 {
			break
		}
		body = append(body, line)
	}
	return strings.Join(body, "\n")
}

func firstWord(text string) (word, rest string) {
	i := strings.IndexAny(text, blanks)
	if i < 0 {
		return text, ""
	}
	return text[:i], strings.TrimLeft(text[i:], blanks)
}

// cutOutside cuts before the first of these characters that is neither escaped nor in a $(reference).
func cutOutside(text, characters string) (before, from string) {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '$':
			i += referenceLength(text[i:]) - 1
		case strings.IndexByte(characters, text[i]) >= 0:
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// referenceLength measures the $x, $(x) or ${x} at the start of a text. An unclosed one runs to the end.
func referenceLength(text string) int {
	if len(text) < 2 || text[1] != '(' && text[1] != '{' {
		return min(len(text), 2)
	}
	opening, depth := text[1], 0
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case opening:
			depth++
		case closing(opening):
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func closing(opening byte) byte {
	if opening == '{' {
		return '}'
	}
	return ')'
}

// splitArguments cuts at the commas outside brackets, into at most so many parts.
func splitArguments(text string, opening byte, most int) []string {
	arguments := make([]string, 0, min(most, 3))
	start, depth := 0, 0
	for i := 0; i < len(text) && len(arguments) < most-1; i++ {
		switch {
		case text[i] == opening:
			depth++
		case text[i] == closing(opening):
			depth--
		case text[i] == ',' && depth == 0:
			arguments = append(arguments, text[start:i])
			start = i + 1
		}
	}
	return append(arguments, text[start:])
}

// fileNames splits a list in which a backslash keeps a space, a colon or a # in a name.
func fileNames(list string) []string {
	var names []string
	var name []byte
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list) || strings.IndexByte(" \t\n", list[i]) >= 0:
			if len(name) > 0 {
				names = append(names, withoutDotSlash(string(name)))
				name = name[:0]
			}
		case list[i] == '\\' && i+1 < len(list) && strings.IndexByte(" :#", list[i+1]) >= 0:
			i++
			name = append(name, list[i])
		default:
			name = append(name, list[i])
		}
	}
	return names
}

// maskBase is an offset into Unicode's private use area, whose runes stand for escaped characters.
const maskBase = '\uf000'

// mask replaces the characters in the checkout's path that are special to make. Make will see the worktree's
// path instead, so they must not affect the targets.
func mask(path string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" \t:;=#%$*?[(),\\'\"&", r) {
			return maskBase + r
		}
		return r
	}, path)
}

func unmask(path string) string {
	return strings.Map(func(r rune) rune {
		if r >= maskBase && r < maskBase+utf8.RuneSelf {
			return r - maskBase
		}
		return r
	}, path)
}

type assignment struct {
	name, operator, value string
	override              bool
	// isBlock is set for a define, whose value is on the next lines.
	isBlock bool
}

func parseAssignment(code string) (assignment, bool) {
	var a assignment
	for {
		name, operator, value := cutOperator(code)
		if operator != "" {
			a.name, a.operator, a.value = name, operator, strings.ReplaceAll(value, `\#`, "#")
			return a, true
		}
		if a.isBlock {
			a.name, a.operator = code, "="
			return a, true
		}
		word, rest := firstWord(code)
		switch word {
		case "override":
			a.override = true
		case "define":
			a.isBlock = true
		case "export", "unexport", "private":
		default:
			return a, false
		}
		code = rest
	}
}

// cutOperator takes apart `name = value`. The operator is empty for anything else.
func cutOperator(code string) (name, operator, value string) {
	name, rest := cutOutside(code, " \t:=")
	if strings.HasPrefix(rest, "=") && name != "" && strings.IndexByte("+?!", name[len(name)-1]) >= 0 {
		name, rest = name[:len(name)-1], code[len(name)-1:]
	}
	rest = strings.TrimLeft(rest, blanks)
	for _, operator := range []string{"=", ":=", "::=", ":::=", "+=", "?=", "!="} {
		if value, found := strings.CutPrefix(rest, operator); found {
			return name, operator, strings.TrimLeft(value, blanks)
		}
	}
	return "", "", ""
}
