package config

import (
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/internal/text"
)

// maxSize bounds a config file, and what its aliases expand to.
const maxSize = 1 << 20

// reader walks a YAML document. It keeps the first error and carries on, so
// that the code which describes the file's shape need not check at every step.
type reader struct {
	file, dir, home string
	lines           []string
	err             *Error
	// runes holds the lines that were looked at by column; one line may be the whole file.
	runes map[int][]rune
	// merging is how many merge keys deep the reader is.
	merging int
}

func (r *reader) at(line, column int) position {
	at := position{file: r.file, line: line, column: column}
	if line >= 1 && line <= len(r.lines) {
		at.source = r.lines[line-1]
	}
	return at
}

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = r.at(n.Line, n.Column).errorf(format, args...)
	}
}

// parse returns the document's root, or nil for an empty or broken one.
func (r *reader) parse(source string) *yaml.Node {
	r.lines = strings.Split(source, "\n")
	documents, err := decodeAll(source)
	if r.err = r.pasted(); r.err != nil {
		return nil
	}
	switch {
	case err != nil:
		r.err = r.syntaxError(err)
		return nil
	case len(documents) == 0:
		return nil
	case len(documents) > 1:
		r.fail(documents[1], "a second YAML document starts here; remove the --- line above it")
		return nil
	}
	if expandedSize(documents[0], map[*yaml.Node]int{}) > maxSize {
		r.err = position{file: r.file}.errorf("its aliases expand to more than 1 MiB, or refer to themselves; use fewer of them")
		return nil
	}
	return documents[0]
}

// pasted finds what copying from a web page leaves behind, and no editor shows.
func (r *reader) pasted() *Error {
	if strings.HasPrefix(r.lines[0], "```") {
		return r.at(1, 1).errorf("this is a Markdown fence; remove it, and the one at the end")
	}
	misplaced := regexp.MustCompile(`^( *(?:-|[\w-]+:)?)\x{a0}`)
	for i, line := range r.lines {
		if strings.Contains(line, "\u00a0") {
			if match := misplaced.FindStringSubmatch(line); match != nil {
				return r.at(i+1, len(match[1])+1).errorf("this is a no-break space, which YAML reads as text; type an ordinary one")
			}
		}
	}
	return nil
}

func decodeAll(source string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(source)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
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
	return r.at(line, indent+1).errorf("not valid YAML: %s. Check the indentation, and put quotes around a command that holds \": \" or starts with a symbol", problem)
}

func expandedSize(n *yaml.Node, known map[*yaml.Node]int) int {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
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

func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

type entry struct{ key, value *yaml.Node }

// entries lists a mapping in order, with merge keys expanded.
func (r *reader) entries(n *yaml.Node, noun, where string) []entry {
	if n = follow(n); isNull(n) {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.fail(n, "expected lines of the form \"name: value\" %s", where)
		return nil
	}
	var own, merged []entry
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := follow(pair[0]), follow(pair[1])
		switch first, twice := seen[key.Value]; {
		case key.Tag == "!!merge":
			merged = append(merged, r.merged(key, value, noun, where)...)
		case key.Kind != yaml.ScalarNode:
			r.fail(key, "expected a name %s", where)
		case twice:
			r.fail(key, "duplicate %s %q %s: it is also on line %d. Remove or rename one", noun, key.Value, where, first)
		default:
			seen[key.Value] = key.Line
			own = append(own, entry{key, value})
		}
	}
	merged = slices.DeleteFunc(merged, func(e entry) bool {
		_, shadowed := seen[e.key.Value]
		seen[e.key.Value] = e.key.Line
		return shadowed
	})
	return append(merged, own...)
}

func (r *reader) merged(key, sources *yaml.Node, noun, where string) []entry {
	if r.merging == maxNesting {
		r.fail(key, "merge keys are nested more than %d deep; merge the mappings in one list", maxNesting)
		return nil
	}
	r.merging++
	defer func() { r.merging-- }()
	var all []entry
	for _, source := range items(sources) {
		all = append(all, r.entries(source, noun, where)...)
	}
	return all
}

// fields says what to do with each key that a mapping may have.
type fields map[string]func(*yaml.Node)

func (r *reader) mapping(n *yaml.Node, where string, known fields) {
	for _, e := range r.entries(n, "key", where) {
		name := e.key.Value
		if read, ok := known[name]; ok {
			read(e.value)
			continue
		}
		if strings.HasPrefix(name, "x-") { // a home for anchors
			continue
		}
		if r.err != nil { // advice is costly, and only the first is shown
			return
		}
		valid := slices.Sorted(maps.Keys(known))
		advice := text.Suggest(strings.ReplaceAll(name, "-", "_"), valid)
		if strings.Contains(name, " ") {
			advice = ` If this is a command, put quotes around it: it holds ": ".`
		} else if advice == "" {
			advice = " The keys here are " + strings.Join(valid, ", ") + "."
		}
		r.fail(e.key, "unknown key %q %s.%s", name, where, advice)
	}
}

// items reads a single value as a list of one.
func items(n *yaml.Node) []*yaml.Node {
	switch n = follow(n); {
	case isNull(n):
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	}
	list := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		list[i] = follow(item)
	}
	return list
}

// scalar returns a value as it is written, so that 1.10 stays 1.10.
func (r *reader) scalar(n *yaml.Node) string {
	switch {
	case n.Kind != yaml.ScalarNode:
		r.fail(n, "expected a single value; put quotes around text that starts with [ or {, or holds \": \"")
	case strings.ContainsRune(n.Value, 0):
		r.fail(n, "this value holds a NUL character; remove it")
	case r.startsWithTag(n):
		// YAML drops the "!" of `! grep x`, which would turn the check around.
		r.fail(n, "YAML reads a leading ! as a tag and drops it; put quotes around the value")
	case !isNull(n):
		return n.Value
	}
	return ""
}

func (r *reader) startsWithTag(n *yaml.Node) bool {
	line, known := r.runes[n.Line]
	if !known {
		line = []rune(r.at(n.Line, n.Column).source)
		r.runes[n.Line] = line
	}
	start := string(line[min(n.Column-1, len(line)):min(n.Column+1, len(line))])
	return strings.HasPrefix(start, "!") && start != "!!"
}

func value[T any](r *reader, n *yaml.Node, parse func(string) (T, error)) T {
	parsed, err := parse(r.scalar(n))
	if err != nil {
		r.fail(n, "%v", err)
	}
	return parsed
}

func list[T any](r *reader, n *yaml.Node, parse func(string) (T, error)) []T {
	parsed := []T{}
	for _, item := range items(n) {
		parsed = append(parsed, value(r, item, parse))
	}
	return parsed
}
