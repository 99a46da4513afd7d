package dotenv

import (
	"fmt"
	"strings"

	"devtask/internal/text"
)

// maxReferenceDepth bounds references inside each other, as in ${A:-${B}}.
const maxReferenceDepth = 100

// valueContext says where in a value some text is.
type valueContext struct {
	// quoted is set between double quotes.
	quoted bool
	// depth counts the references around it.
	depth int
}

// reference is ${name}, or ${name:-word} and its like.
type reference struct {
	name, word string
	// operator is one of - + ?, or zero.
	operator byte
	// colon makes an empty value count as none.
	colon bool
}

// expand replaces escapes and references. It stops once the size has passed maxDotenv.
func (d *dotenv) expand(value string, at valueContext) (string, error) {
	if at.depth > maxReferenceDepth {
		return "", fmt.Errorf("has references more than %d deep; give some a line of their own", maxReferenceDepth)
	}
	// After the last brace, each ${ would scan the whole rest for its end, which is quadratic.
	braced := strings.LastIndexByte(value, '}') + 1
	var out strings.Builder
	for i := 0; i < len(value) && d.size <= maxDotenv; {
		piece, width, err := d.pieceAt(value[i:], max(0, braced-i), at)
		if err != nil {
			return "", err
		}
		out.WriteString(piece)
		i += width
	}
	return out.String(), nil
}

// pieceAt expands the start of s. Every closing brace is within the first braced bytes.
func (d *dotenv) pieceAt(s string, braced int, at valueContext) (piece string, width int, err error) {
	if ref, refWidth := referenceAt(s[:braced]); refWidth > 0 {
		piece, err = d.valueOf(ref, at)
		return piece, refWidth, err
	}
	if name := nameAt(s[1:]); s[0] == '$' && name != "" {
		return d.shortValue(name, at), 1 + len(name), nil
	}
	piece, width = unescape(s, at.quoted)
	return piece, width, nil
}

// unescape reads the escape that s starts with, or else the text up to the next that may be one.
func unescape(s string, quoted bool) (piece string, width int) {
	switch pair := s[:min(2, len(s))]; {
	case pair == `\$`, pair == "$$":
		return "$", 2
	case pair == `\\` && !quoted:
		return pair, 2
	case quoted && len(pair) == 2 && pair[0] == '\\':
		if i := strings.IndexByte(`\"nrt`, pair[1]); i >= 0 {
			return "\\\"\n\r\t"[i : i+1], 2
		}
	}
	width = 1 + strings.IndexAny(s[1:], `\$`)
	if width == 0 {
		width = len(s)
	}
	return s[:width], width
}

// nameAt is the name that s starts with, if any.
func nameAt(s string) string {
	for i, r := range s {
		isLetter := r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if !isLetter && (i == 0 || r < '0' || r > '9') {
			return s[:i]
		}
	}
	return s
}

// referenceAt reads the reference that s starts with. S is empty, or ends with a brace.
// The width is zero for what is only text, such as ${a.b}.
func referenceAt(s string) (ref reference, width int) {
	rest, found := strings.CutPrefix(s, "${")
	if !found {
		return reference{}, 0
	}
	ref.name = nameAt(rest)
	rest, ref.colon = strings.CutPrefix(rest[len(ref.name):], ":")
	switch {
	case ref.name == "":
		return reference{}, 0
	case rest[0] == '}' && !ref.colon:
		return ref, len(s) - len(rest) + 1
	case !strings.ContainsAny(rest[:1], "-+?"):
		return reference{}, 0
	}
	end := closingBrace(rest)
	ref.operator, ref.word = rest[0], rest[1:end]
	return ref, len(s) - len(rest) + end + 1
}

// closingBrace passes over pairs of braces, as in a default that is JSON. If they are
// uneven, it is the one that s ends with.
func closingBrace(s string) int {
	open := 0
	for i := range len(s) {
		switch {
		case s[i] == '{':
			open++
		case s[i] == '}' && open == 0:
			return i
		case s[i] == '}':
			open--
		}
	}
	return len(s) - 1
}

// lookUp counts the value towards the size.
func (d *dotenv) lookUp(name string) (value string, set bool) {
	value, set = d.outer[name]
	if !set {
		value, set = d.own[name]
	}
	d.size += len(value)
	return value, set
}

// shortValue returns the value of $name.
func (d *dotenv) shortValue(name string, at valueContext) string {
	value, set := d.lookUp(name)
	if !set && at.depth == 0 {
		return "$" + name // more likely part of a password than a reference
	}
	return value
}

func (d *dotenv) valueOf(ref reference, at valueContext) (string, error) {
	value, set := d.lookUp(ref.name)
	present := set && (value != "" || !ref.colon)
	at.depth++
	switch {
	case ref.operator == '-' && !present, ref.operator == '+' && present:
		return d.expand(ref.word, at)
	case ref.operator == '?' && !present:
		return "", ref.missing(set)
	default:
		return value, nil
	}
}

// missing gives the file's own message as it is written: expanded, it could hold a secret.
func (ref reference) missing(set bool) error {
	state := "not set"
	if set {
		state = "empty"
	}
	if ref.word != "" {
		state += fmt.Sprintf(" (%.200s)", text.Safe(ref.word))
	}
	return fmt.Errorf("needs %s, which is %s; set it in your environment, or on an earlier line", ref.name, state)
}
