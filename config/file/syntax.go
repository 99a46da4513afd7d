package file

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/config"
)

// read parses the file, passes its top-level keys to known, and returns the first mistake.
func (r *reader) read(where string, known fields) error {
	source, err := config.ReadText(r.Path, r.Shown, "move long commands into scripts")
	if err != nil {
		return err
	}
	// YAML counts these as line ends too, in the places that it gives its nodes.
	lineEnds := strings.NewReplacer("\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
	r.lines = strings.Split(lineEnds.Replace(source), "\n")
	r.tags = newTagFinder(r.lines)
	root, err := r.parse(source)
	if err != nil || root == nil {
		return err
	}
	r.mapping(root, where, known)
	if r.err != nil {
		return r.err
	}
	return nil
}

// parse returns the document's root, or nil for an empty one.
func (r *reader) parse(source string) (*yaml.Node, error) {
	if err := r.checkPasted(); err != nil {
		return nil, err
	}
	documents, err := decodeAll(source)
	switch {
	case err != nil:
		return nil, r.syntaxError(err)
	case len(documents) == 0:
		return nil, nil
	case len(documents) > 1:
		return nil, r.atNode(documents[1]).Errorf("a second YAML document starts here; remove the --- line above it")
	case expandedSize(documents[0], map[*yaml.Node]int{}) > config.MaxFileSize:
		wholeFile := config.Position{File: r.Shown}
		return nil, wholeFile.Errorf("its aliases expand to more than 1 MiB, or refer to themselves; use fewer of them")
	}
	return documents[0], nil
}

// checkPasted reports the leftovers of pasting from a web page: Markdown fences and no-break spaces.
func (r *reader) checkPasted() *config.Error {
	if strings.HasPrefix(r.lines[0], "```") {
		return r.at(1, 1).Errorf("this is a Markdown fence; remove it, and the one at the end")
	}
	misplaced := regexp.MustCompile(`^( *(?:-|[\w-]+:)?)\x{a0}`)
	for i, line := range r.lines {
		if !strings.Contains(line, "\u00a0") {
			continue
		}
		if match := misplaced.FindStringSubmatch(line); match != nil {
			at := r.at(i+1, len(match[1])+1)
			return at.Errorf("this is a no-break space, which YAML reads as text; type an ordinary one")
		}
	}
	return nil
}

func decodeAll(source string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(source))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
}

// syntaxError finds the line itself, since the library's is often that of the
// enclosing block: it is the first line with which the same problem appears.
func (r *reader) syntaxError(err error) *config.Error {
	prefix := regexp.MustCompile(`^yaml: (line \d+: )?`)
	problem := prefix.ReplaceAllString(err.Error(), "")
	line := 1 + sort.Search(len(r.lines)-1, func(i int) bool {
		_, partErr := decodeAll(strings.Join(r.lines[:i+1], "\n") + "\n")
		return partErr != nil && prefix.ReplaceAllString(partErr.Error(), "") == problem
	})
	source := r.lines[line-1]
	indent := len(source) - len(strings.TrimLeft(source, " \t"))
	if tab := strings.IndexByte(source[:indent], '\t'); tab >= 0 {
		return r.at(line, tab+1).Errorf("this line is indented with a tab, which YAML forbids; use spaces")
	}
	return r.at(line, indent+1).Errorf("not valid YAML: %s. "+
		"Check the indentation, and put quotes around a command that holds \": \" or starts with a symbol", problem)
}

func expandedSize(n *yaml.Node, known map[*yaml.Node]int) int {
	n = follow(n)
	if size, seen := known[n]; seen {
		return size
	}
	known[n] = config.MaxFileSize + 1 // what a cycle finds
	size := len(n.Value) + 1
	for _, child := range n.Content {
		size = min(size+expandedSize(child, known), config.MaxFileSize+1)
	}
	known[n] = size
	return size
}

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
