package discover

import (
	"strconv"
	"strings"
)

// justToken is a name, a mark such as := or [, or the text of a string.
type justToken struct {
	text string
	kind justKind
	// depth counts the brackets around it.
	depth int
}

type justKind int

const (
	justMark justKind = iota
	justName
	justString
)

func (t justToken) is(text string) bool { return t.kind != justString && t.text == text }

// justLexer yields the items of a justfile, and passes over the bodies of its recipes.
type justLexer struct {
	rest string
	// isUnclosed is set if a string or a bracket took the rest of the file.
	isUnclosed bool
}

// item takes a line, with those that its brackets, strings and backslashes carry it over.
// A comment is returned only if it stands alone.
func (l *justLexer) item() (tokens []justToken, comment string) {
	switch l.rest[0] {
	case ' ', '\t':
		l.skipBodyLine()
		return nil, ""
	case '#':
		comment, l.rest, _ = strings.Cut(l.rest, "\n")
		return nil, comment
	}
	// No signature is as long, and a value's tokens are of no use.
	const mostTokens = 10_000
	depth := 0
	for l.rest != "" {
		token := l.token()
		switch {
		case token.is("\n") && depth == 0:
			return tokens, ""
		case token.is(""), token.is("\n"):
			continue
		case token.is(")"), token.is("]"), token.is("}"):
			depth = max(0, depth-1)
		}
		token.depth = depth
		if len(tokens) < mostTokens {
			tokens = append(tokens, token)
		}
		if token.is("(") || token.is("[") || token.is("{") {
			depth++
		}
	}
	l.isUnclosed = l.isUnclosed || depth > 0
	return tokens, ""
}

// token returns an empty token for blanks, comments and line continuations.
func (l *justLexer) token() justToken {
	if length := nameLength(l.rest); length > 0 {
		return justToken{text: l.take(length), kind: justName}
	}
	switch l.rest[0] {
	case ' ', '\t':
		l.take(1)
		return justToken{}
	case '\\':
		_, l.rest, _ = strings.Cut(l.rest, "\n")
		return justToken{}
	case '#':
		line, _, _ := strings.Cut(l.rest, "\n")
		l.take(len(line))
		return justToken{}
	case '\'', '"', '`':
		return justToken{text: l.quoted(), kind: justString}
	}
	if strings.HasPrefix(l.rest, ":=") || strings.HasPrefix(l.rest, "::") {
		return justToken{text: l.take(2)}
	}
	return justToken{text: l.take(1)}
}

func (l *justLexer) take(length int) string {
	taken := l.rest[:min(length, len(l.rest))]
	l.rest = l.rest[len(taken):]
	return taken
}

func (l *justLexer) quoted() string {
	delimiter := l.rest[:1]
	if triple := strings.Repeat(delimiter, 3); strings.HasPrefix(l.rest, triple) {
		delimiter = triple
	}
	l.take(len(delimiter))
	hasEscapes := delimiter[0] == '"'
	end := 0
	for ; end < len(l.rest) && !strings.HasPrefix(l.rest[end:], delimiter); end++ {
		if hasEscapes && l.rest[end] == '\\' {
			end++
		}
	}
	text := l.take(end)
	l.isUnclosed = l.isUnclosed || l.rest == ""
	l.take(len(delimiter))
	if !hasEscapes {
		return text
	}
	if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
		return unescaped
	}
	return text
}

// skipBodyLine follows an {{interpolation}} over lines that are not indented.
func (l *justLexer) skipBodyLine() {
	for l.rest != "" {
		switch {
		case strings.HasPrefix(l.rest, "{{{{"):
			l.take(4)
		case strings.HasPrefix(l.rest, "{{"):
			for l.rest != "" && !strings.HasPrefix(l.rest, "}}") {
				l.token()
			}
		case l.take(1) == "\n":
			return
		}
	}
}
