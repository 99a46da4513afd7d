package discover

import (
	"strconv"
	"strings"
)

// unknown stands for text that only running a command would give. No name holds it.
const unknown = "\x00"

// These bound the expansions of one Makefile. Past them every reference is unknown, and
// the names that are written out are still found.
const (
	// maxWork is in bytes that are read or made. Each reference and word costs stepCost more.
	maxWork  = 32 << 20
	stepCost = 32
	maxDepth = 1000
)

// expander gives references their values.
type expander struct {
	// dir and root are masked, like every path that is made of them.
	dir, root string
	variables variables
	files     *globber
	eval      func(source string)

	// arguments are those of the innermost $(call), and bound the variables of $(foreach).
	arguments []string
	bound     map[string]string
	// expanding holds the variables whose values are being made, so that none refers to itself.
	expanding   map[string]bool
	work, depth int
	// uncertain is set when a value is used that may differ in make.
	uncertain bool
}

func newExpander(dir, root string, eval func(string)) *expander {
	return &expander{
		dir: mask(dir), root: mask(root), variables: newVariables(mask(dir)), files: newGlobber(dir), eval: eval,
		bound: map[string]string{}, expanding: map[string]bool{},
	}
}

func (e *expander) spend(work int) bool {
	e.work = min(e.work+work, maxWork+1)
	return e.work <= maxWork
}

// isUncertain reports whether do uses a value that may differ in make.
func (e *expander) isUncertain(do func()) bool {
	before := e.uncertain
	e.uncertain = false
	do()
	doubted := e.uncertain
	e.uncertain = before
	return doubted
}

func (e *expander) giveUp() string {
	e.uncertain = true
	return unknown
}

func (e *expander) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	e.depth++
	defer func() { e.depth-- }()
	var expanded strings.Builder
	for {
		i := strings.IndexByte(text, '$')
		if i < 0 {
			return expanded.String() + text
		}
		end := i + referenceLength(text[i:])
		if end-i == len(text) && expanded.Len() == 0 {
			return e.reference(text)
		}
		expanded.WriteString(text[:i])
		expanded.WriteString(e.reference(text[i:end]))
		text = text[end:]
	}
}

func (e *expander) reference(written string) string {
	if written == "$$" || written == "$" {
		return "$"
	}
	if e.depth > maxDepth || !e.spend(stepCost+len(written)) {
		return e.giveUp()
	}
	var value string
	switch opening := written[1]; {
	case opening != '(' && opening != '{':
		value = e.valueOf(written[1:])
	case written[len(written)-1] == closing(opening):
		value = e.bracketed(written[2:len(written)-1], opening)
	default:
		return e.giveUp()
	}
	if !e.spend(len(value)) {
		return e.giveUp()
	}
	return value
}

// bracketed is the value of a function, a variable, or a substitution such as SRC:.c=.o.
func (e *expander) bracketed(inner string, opening byte) string {
	word, rest := firstWord(inner)
	if count := argumentsOf(word); count > 0 && word != inner {
		return e.function(word, splitArguments(rest, opening, count))
	}
	inner = e.expand(inner)
	name, substitution, _ := strings.Cut(inner, ":")
	pattern, replacement, substitutes := strings.Cut(substitution, "=")
	if !substitutes {
		return e.valueOf(inner)
	}
	if !strings.Contains(pattern, "%") {
		pattern, replacement = "%"+pattern, "%"+replacement
	}
	return e.textFunction("patsubst", []string{pattern, replacement, e.valueOf(name)})
}

func (e *expander) lookUp(name string) variable {
	if value, isBound := e.bound[name]; isBound {
		return variable{parts: []string{value}, simple: true, origin: "automatic"}
	}
	if len(name) > 0 && name[0] >= '0' && name[0] <= '9' {
		if i, err := strconv.Atoi(name); err == nil && i < len(e.arguments) {
			return variable{parts: []string{e.arguments[i]}, simple: true, origin: "automatic"}
		}
	}
	if strings.Contains(name, unknown) {
		return variable{parts: []string{e.giveUp()}, simple: true}
	}
	v := e.variables.get(name)
	e.uncertain = e.uncertain || v.uncertain
	return v
}

// written is a variable's value with its references left in.
func (e *expander) written(v variable) string {
	for _, part := range v.parts {
		if !e.spend(1 + len(part)) {
			return e.giveUp()
		}
	}
	return strings.Join(v.parts, " ")
}

func (e *expander) valueOf(name string) string {
	v := e.lookUp(name)
	if v.simple || !v.isDefined() {
		return e.written(v)
	}
	if e.expanding[name] {
		return e.giveUp()
	}
	e.expanding[name] = true
	defer delete(e.expanding, name)
	return e.expand(e.written(v))
}
