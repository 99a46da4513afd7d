package discover

import (
	"cmp"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"devtask/internal/disk"
)

// argumentsOf is the most arguments that a function takes, or 0 for a word that names none.
func argumentsOf(function string) int {
	switch function {
	case "strip", "sort", "words", "firstword", "lastword", "dir", "notdir", "suffix", "basename", "wildcard",
		"realpath", "abspath", "value", "eval", "origin", "flavor", "shell", "error", "warning", "info", "guile":
		return 1
	case "findstring", "filter", "filter-out", "word", "addsuffix", "addprefix", "join", "file":
		return 2
	case "subst", "patsubst", "wordlist", "if", "foreach", "let":
		return 3
	case "and", "or", "call", "intcmp":
		return math.MaxInt
	default:
		return 0
	}
}

// function applies a function to arguments that are not yet expanded.
func (e *expander) function(name string, written []string) string {
	argument := func(i int) string {
		if i >= len(written) {
			return ""
		}
		return written[i]
	}
	switch name {
	case "error", "warning", "info":
		return ""
	case "if":
		if strings.TrimSpace(e.expand(written[0])) != "" {
			return e.expand(argument(1))
		}
		return e.expand(argument(2))
	case "and", "or":
		var value string
		for _, condition := range written {
			value = e.expand(strings.TrimSpace(condition))
			if (value == "") == (name == "and") {
				break
			}
		}
		return value
	case "foreach":
		return e.forEach(strings.TrimSpace(e.expand(written[0])), e.expand(argument(1)), argument(2))
	case "let":
		return e.let(e.words(e.expand(written[0])), e.words(e.expand(argument(1))), argument(2))
	}
	for i := range written {
		written[i] = e.expand(written[i])
	}
	return e.apply(name, written)
}

func (e *expander) apply(name string, arguments []string) string {
	first := strings.TrimSpace(arguments[0])
	switch name {
	case "call":
		return e.call(first, arguments)
	case "eval":
		e.variables.incomplete = e.variables.incomplete || first == unknown
		e.eval(arguments[0])
		return ""
	case "value":
		return e.written(e.lookUp(first))
	case "origin", "flavor":
		return describeVariable(e.lookUp(first), name)
	case "shell":
		return e.evalShell(e.words(first))
	case "wildcard", "realpath", "abspath":
		return e.paths(name, first)
	default:
		return e.textFunction(name, arguments)
	}
}

func describeVariable(v variable, aspect string) string {
	switch {
	case !v.isDefined():
		return "undefined"
	case aspect == "flavor" && v.simple:
		return "simple"
	case aspect == "flavor":
		return "recursive"
	case v.override:
		return "override"
	default:
		return cmp.Or(v.origin, "file")
	}
}

func (e *expander) call(name string, arguments []string) string {
	if argumentsOf(name) > 0 && name != "call" && len(arguments) > 1 {
		return e.apply(name, arguments[1:])
	}
	v := e.lookUp(name)
	if v.simple {
		return e.written(v)
	}
	outer := e.arguments
	e.arguments = arguments
	defer func() { e.arguments = outer }()
	return e.expand(e.written(v))
}

func (e *expander) forEach(name, list, body string) string {
	words := e.words(list)
	for i, word := range words {
		if !e.spend(len(name) + len(body)) {
			return e.giveUp()
		}
		unbind := e.bind(name, word)
		words[i] = e.expand(body)
		unbind()
	}
	return strings.Join(words, " ")
}

func (e *expander) let(names, words []string, body string) string {
	for i, name := range names {
		own := words[min(i, len(words)):]
		if i < len(names)-1 {
			own = own[:min(1, len(own))]
		}
		defer e.bind(name, strings.Join(own, " "))()
	}
	return e.expand(body)
}

func (e *expander) bind(name, value string) (unbind func()) {
	outer, wasBound := e.bound[name]
	e.bound[name] = value
	return func() {
		e.bound[name] = outer
		if !wasBound {
			delete(e.bound, name)
		}
	}
}

// evalShell evaluates, without running them, the few commands with which Makefiles find their own parts.
func (e *expander) evalShell(words []string) string {
	command := strings.Join(words, " ")
	system := map[string]string{"linux": "Linux", "darwin": "Darwin"}[runtime.GOOS]
	switch {
	case command == "pwd" || command == "pwd -P":
		return e.dir
	case command == "git rev-parse --show-toplevel" && e.root != "":
		return e.root
	case (command == "uname" || command == "uname -s") && system != "":
		return system
	case len(words) == 2 && words[0] == "dirname" && !strings.ContainsAny(words[1], unknown+"$`;|&<>*"):
		return filepath.Dir(filepath.Clean(strings.Trim(words[1], `"'`)))
	default:
		return e.giveUp()
	}
}

func (e *expander) paths(function, list string) string {
	var paths []string
	for _, name := range e.words(list) {
		if function == "abspath" && !strings.Contains(name, unknown) {
			paths = append(paths, disk.From(e.dir, name))
			e.spend(len(e.dir))
			continue
		}
		found, complete := e.files.glob(name)
		for _, path := range found {
			if function == "realpath" {
				path = e.files.real(path)
			}
			paths = append(paths, path)
		}
		if !complete {
			paths = append(paths, e.giveUp())
		}
	}
	return strings.Join(paths, " ")
}

// words splits a list, unless the budget is spent.
func (e *expander) words(list string) []string {
	var words []string
	for word := range strings.FieldsSeq(list) {
		if !e.spend(stepCost + len(word)) {
			return []string{e.giveUp()}
		}
		words = append(words, word)
	}
	return words
}

// textFunction applies a function whose value depends on its arguments alone.
func (e *expander) textFunction(name string, arguments []string) string {
	count := argumentsOf(name)
	if len(arguments) < count {
		return e.giveUp()
	}
	first, last := arguments[0], arguments[count-1]
	switch name {
	case "subst":
		if first == "" {
			return last + arguments[1]
		}
		if !e.spend(strings.Count(last, first) * len(arguments[1])) {
			return e.giveUp()
		}
		return strings.ReplaceAll(last, first, arguments[1])
	case "findstring":
		if strings.Contains(last, first) {
			return first
		}
		return ""
	default:
		return strings.Join(e.listFunction(name, arguments[:count-1], e.words(last)), " ")
	}
}

// listFunction applies a function whose last argument is a list of words.
func (e *expander) listFunction(name string, others, words []string) []string {
	switch name {
	case "strip":
		return words
	case "sort":
		slices.Sort(words)
		return slices.Compact(words)
	case "firstword":
		return words[:min(1, len(words))]
	case "lastword":
		return words[max(0, len(words)-1):]
	case "words":
		if !slices.Contains(words, unknown) {
			return []string{strconv.Itoa(len(words))}
		}
	case "word", "wordlist":
		start, startErr := strconv.Atoi(strings.TrimSpace(others[0]))
		end, endErr := strconv.Atoi(strings.TrimSpace(others[len(others)-1]))
		if startErr == nil && endErr == nil && start > 0 {
			start = min(start-1, len(words))
			return words[start:max(start, min(end, len(words)))]
		}
	case "filter", "filter-out":
		return e.filter(e.words(others[0]), words, name == "filter")
	case "join":
		joined := e.words(others[0])
		for i, word := range words[:min(len(words), len(joined))] {
			joined[i] += word
		}
		return append(joined, words[min(len(words), len(joined)):]...)
	case "patsubst", "addprefix", "addsuffix", "dir", "notdir", "suffix", "basename":
		if e.spend(len(words) * len(strings.Join(others, ""))) {
			for i, word := range words {
				words[i] = wordFunction(name, others, word)
			}
			return slices.DeleteFunc(words, func(word string) bool { return word == "" })
		}
	}
	return []string{e.giveUp()}
}

func (e *expander) filter(patterns, words []string, keep bool) []string {
	plain, size := map[string]bool{}, 0
	var wild []string
	for _, pattern := range patterns {
		if strings.Contains(pattern, "%") {
			wild = append(wild, pattern)
			size += len(pattern)
		} else {
			plain[pattern] = true
		}
	}
	if !e.spend(size * len(words)) {
		return []string{e.giveUp()}
	}
	return slices.DeleteFunc(words, func(word string) bool {
		fits := func(pattern string) bool {
			_, fits := stemOf(pattern, word)
			return fits
		}
		return (plain[word] || slices.ContainsFunc(wild, fits)) != keep
	})
}

// wordFunction applies a function that takes each word by itself.
func wordFunction(name string, others []string, word string) string {
	base := strings.LastIndexByte(word, '/') + 1
	switch name {
	case "addprefix":
		return others[0] + word
	case "addsuffix":
		return word + others[0]
	case "patsubst":
		stem, fits := stemOf(others[0], word)
		switch {
		case !fits:
			return word
		case strings.Contains(others[0], "%"):
			return strings.Replace(others[1], "%", stem, 1)
		}
		return others[1]
	case "notdir":
		return word[base:]
	case "basename":
		return strings.TrimSuffix(word, filepath.Ext(word))
	}
	switch {
	case strings.Contains(word[base:], unknown):
		return unknown
	case name == "dir":
		return cmp.Or(word[:base], "./")
	default:
		return filepath.Ext(word)
	}
}
