package discover

import (
	"cmp"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// field is the value of a key, or an empty node. The library's own decoding takes
// the square of a mapping's size, and takes it again for each alias.
func (t *taskfile) field(mapping *yaml.Node, key string) *yaml.Node {
	var none yaml.Node
	for queue := []*yaml.Node{mapping}; len(queue) > 0; queue = queue[1:] {
		source := followed(queue[0])
		if !t.budget.spend(1 + len(source.Content)) {
			return &none
		}
		if source.Kind == yaml.SequenceNode && source != mapping {
			queue = append(queue, source.Content...)
		}
		for name, value := range pairs(source) {
			if name == key && value.Tag != "!!null" {
				return value
			}
			if name == "<<" {
				queue = append(queue, value)
			}
		}
	}
	return &none
}

// texts is the list that a key has.
func (t *taskfile) texts(mapping *yaml.Node, key string) (texts []string) {
	for _, item := range t.field(mapping, key).Content {
		text := followed(item).Value
		if !t.budget.spend(1 + len(text)) {
			break
		}
		texts = append(texts, text)
	}
	return texts
}

func isTrue(n *yaml.Node) bool {
	var on bool
	return n.Kind == yaml.ScalarNode && n.Decode(&on) == nil && on
}

func followed(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

func pairs(mapping *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		if mapping.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(mapping.Content, 2) {
			if !yield(pair[0].Value, followed(pair[1])) {
				return
			}
		}
	}
}
