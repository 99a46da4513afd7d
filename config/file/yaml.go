package file

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/config"
	"devtask/internal/text"
)

// reader walks a YAML document. It keeps the first error and carries on, so
// that the code which describes the file's shape need not check at every step.
type reader struct {
	Source
	lines []string
	err   *config.Error
	tags  *tagFinder
	// merging is how many merge keys deep the reader is.
	merging int
}

func (r *reader) at(line, column int) config.Position {
	at := config.Position{File: r.Shown, Line: line, Column: column}
	if line >= 1 && line <= len(r.lines) {
		at.Source = r.lines[line-1]
	}
	return at
}

func (r *reader) atNode(n *yaml.Node) config.Position { return r.at(n.Line, n.Column) }

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = r.atNode(n).Errorf(format, args...)
	}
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
	n = follow(n)
	if isNull(n) {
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
		first, twice := seen[key.Value]
		switch {
		case key.Tag == "!!merge":
			merged = append(merged, r.merged(key, value, noun, where)...)
		case key.Kind != yaml.ScalarNode:
			r.fail(key, "expected a name %s", where)
		case twice:
			r.fail(key, "duplicate %s %q %s: it is also on line %d. Remove or rename one",
				noun, key.Value, where, first)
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
	if r.merging == config.MaxNesting {
		r.fail(key, "merge keys are nested more than %d deep; merge the mappings in one list", config.MaxNesting)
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
		if strings.HasPrefix(name, "x-") { // x- keys hold YAML anchors
			continue
		}
		if r.err != nil { // advice is costly, and only the first is shown
			return
		}
		r.fail(e.key, "unknown key %q %s.%s", name, where, known.adviceFor(name))
	}
}

func (known fields) adviceFor(unknown string) string {
	if strings.Contains(unknown, " ") {
		return ` If this is a command, put quotes around it: it holds ": ".`
	}
	// These are go-task's.
	ours := map[string]string{"cmds": "run", "cmd": "run", "vars": "params", "generates": "outputs", "sources": "memo"}
	if key := ours[unknown]; known[key] != nil {
		return fmt.Sprintf(" Did you mean %q?", key)
	}
	valid := slices.Sorted(maps.Keys(known))
	suggestion := text.Suggest(strings.ReplaceAll(unknown, "-", "_"), valid)
	return cmp.Or(suggestion, " The keys here are "+strings.Join(valid, ", ")+".")
}

// items reads a single value as a list of one.
func items(n *yaml.Node) []*yaml.Node {
	n = follow(n)
	switch {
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
	case r.tags.isTagged(n):
		// YAML drops the "!" of `! grep x`, which would invert the check.
		r.fail(n, "YAML reads a leading ! as a tag and drops it; put quotes around the value")
	case !isNull(n):
		return n.Value
	}
	return ""
}

// value parses a single value, and reports an error at its position.
func value[T any](r *reader, n *yaml.Node, parse func(string) (T, error)) T {
	parsed, err := parse(r.scalar(n))
	if err != nil {
		r.fail(n, "%v", err)
	}
	return parsed
}

// list reads one value or several. It is never nil.
func list[T any](r *reader, n *yaml.Node, parse func(string) (T, error)) []T {
	parsed := []T{}
	for _, item := range items(n) {
		parsed = append(parsed, value(r, item, parse))
	}
	return parsed
}
