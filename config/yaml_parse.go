package config

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// read parses a file's text, hands its root to walk, and returns the first mistake.
func (r *reader) read(source string, walk func(*reader, *yaml.Node)) error {
	// YAML counts these as line ends too, in the places that it gives its nodes.
	lineEnds := strings.NewReplacer("\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
	r.lines = strings.Split(lineEnds.Replace(source), "\n")
	r.tags = newTagFinder(r.lines)
	root, err := r.parse(source)
	if err != nil || root == nil {
		return err
	}
	walk(r, root)
	if r.err != nil {
		return r.err
	}
	return nil
}

// parse returns the document's root, or nil for an empty one.
func (r *reader) parse(source string) (*yaml.Node, error) {
	if err := r.pasted(); err != nil {
		return nil, err
	}
	documents, err := decodeAll(source)
	switch {
	case err != nil:
		return nil, r.syntaxError(err)
	case len(documents) == 0:
		return nil, nil
	case len(documents) > 1:
		return nil, r.atNode(documents[1]).errorf("a second YAML document starts here; remove the --- line above it")
	case expandedSize(documents[0], map[*yaml.Node]int{}) > maxSize:
		wholeFile := position{file: r.file}
		return nil, wholeFile.errorf("its aliases expand to more than 1 MiB, or refer to themselves; use fewer of them")
	}
	return documents[0], nil
}

// pasted finds what copying from a web page leaves behind, and no editor shows.
func (r *reader) pasted() *Error {
	if strings.HasPrefix(r.lines[0], "```") {
		return r.at(1, 1).errorf("this is a Markdown fence; remove it, and the one at the end")
	}
	misplaced := regexp.MustCompile(`^( *(?:-|[\w-]+:)?)\x{a0}`)
	for i, line := range r.lines {
		if !strings.Contains(line, "\u00a0") {
			continue
		}
		if match := misplaced.FindStringSubmatch(line); match != nil {
			at := r.at(i+1, len(match[1])+1)
			return at.errorf("this is a no-break space, which YAML reads as text; type an ordinary one")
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
func (r *reader) syntaxError(err error) *Error {
	prefix := regexp.MustCompile(`^yaml: (line \d+: )?`)
	problem := prefix.ReplaceAllString(err.Error(), "")
	line := 1 + sort.Search(len(r.lines)-1, func(i int) bool {
		_, partErr := decodeAll(strings.Join(r.lines[:i+1], "\n") + "\n")
		return partErr != nil && prefix.ReplaceAllString(partErr.Error(), "") == problem
	})
	source := r.lines[line-1]
	indent := len(source) - len(strings.TrimLeft(source, " \t"))
	if tab := strings.IndexByte(source[:indent], '\t'); tab >= 0 {
		return r.at(line, tab+1).errorf("this line is indented with a tab, which YAML forbids; use spaces")
	}
	return r.at(line, indent+1).errorf("not valid YAML: %s. "+
		"Check the indentation, and put quotes around a command that holds \": \" or starts with a symbol", problem)
}

func expandedSize(n *yaml.Node, known map[*yaml.Node]int) int {
	n = follow(n)
	if size, seen := known[n]; seen {
		return size
	}
	known[n] = maxSize + 1 // what a cycle finds
	size := len(n.Value) + 1
	for _, child := range n.Content {
		size = min(size+expandedSize(child, known), maxSize+1)
	}
	known[n] = size
	return size
}
