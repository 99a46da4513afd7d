package config

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// tagFinder looks in a file's text for the tags of its values, since the library keeps
// no trace of a lone "!".
type tagFinder struct {
	lines []string
	// runes holds the lines that were looked at by column; one line may be the whole file.
	runes map[int][]rune
	// anchored holds the answers for values with an anchor, to which any number of aliases lead.
	anchored map[*yaml.Node]bool
}

func newTagFinder(lines []string) *tagFinder {
	return &tagFinder{lines: lines, runes: map[int][]rune{}, anchored: map[*yaml.Node]bool{}}
}

// isTagged reports whether a value has a tag other than YAML's own, such as !!str.
func (f *tagFinder) isTagged(n *yaml.Node) bool {
	start := f.from(n.Line, n.Column)
	if n.Anchor == "" || len(start) == 0 || start[0] != '&' {
		return startsWithTag(start)
	}
	tagged, known := f.anchored[n]
	if !known {
		tagged = startsWithTag(f.nextWord(n.Line, n.Column+len("&"+n.Anchor)))
		f.anchored[n] = tagged
	}
	return tagged
}

// from is the rest of a line. Lines and columns count from 1.
func (f *tagFinder) from(line, column int) []rune {
	runes, known := f.runes[line]
	if !known && line <= len(f.lines) {
		runes = []rune(f.lines[line-1])
		f.runes[line] = runes
	}
	return runes[min(column-1, len(runes)):]
}

// nextWord is like from, but passes over blanks, comments and the ends of lines.
func (f *tagFinder) nextWord(line, column int) []rune {
	for ; line <= len(f.lines); line, column = line+1, 1 {
		rest := f.from(line, column)
		for len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t') {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0] != '#' {
			return rest
		}
	}
	return nil
}

func startsWithTag(written []rune) bool {
	start := string(written[:min(2, len(written))])
	return strings.HasPrefix(start, "!") && start != "!!"
}
