package discover

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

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
