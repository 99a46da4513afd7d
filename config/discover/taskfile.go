package discover

import (
	"cmp"
	"errors"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/internal/disk"
)

func taskfileNames() []string {
	return []string{
		"Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml",
		"Taskfile.dist.yml", "taskfile.dist.yml", "Taskfile.dist.yaml", "taskfile.dist.yaml",
	}
}

// taskfile collects the tasks of a Taskfile and of those that it includes.
type taskfile struct {
	budget *budget
	// open holds the files that are being read, so that a loop of includes ends.
	open  map[string]bool
	tasks []Task
}

func readTaskfile(path, _ string, b *budget) ([]Task, error) {
	t := taskfile{budget: b, open: map[string]bool{}}
	err := t.scan(path, "")
	return t.tasks, err
}

func (t *taskfile) scan(path, namespace string) error {
	if t.open[path] {
		return nil
	}
	t.open[path] = true
	defer delete(t.open, path)
	source, err := t.budget.read(path)
	if err != nil {
		return err
	}
	var document yaml.Node
	err = yaml.Unmarshal([]byte(source), &document)
	if err != nil || len(document.Content) == 0 {
		return err
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode && top.Tag != "!!null" {
		return errors.New("it is not a YAML mapping")
	}
	for name, task := range pairs(t.field(top, "tasks")) {
		if isTrue(t.field(task, "internal")) || strings.Contains(name, "*") {
			continue
		}
		if !t.budget.admit(namespace + name) {
			return nil
		}
		desc := t.describe(task)
		t.tasks = append(t.tasks, viaTool("task", namespace+name, "--", desc))
	}
	for name, include := range pairs(t.field(top, "includes")) {
		if t.budget.err() != nil || isTrue(t.field(include, "internal")) {
			continue
		}
		included := filepath.Join(filepath.Dir(path), cmp.Or(t.field(include, "taskfile").Value, include.Value))
		if disk.IsDir(included) {
			included = firstIn(included, taskfileNames())
		}
		inner := namespace
		if !isTrue(t.field(include, "flatten")) {
			inner += name + ":"
		}
		_ = t.scan(included, inner) // it may be optional, remote or templated
	}
	return nil
}

// describe gives a task's desc, or else the first line of its summary.
func (t *taskfile) describe(task *yaml.Node) string {
	summary := t.field(task, "summary").Value
	summary, _, _ = strings.Cut(strings.TrimSpace(summary[:min(len(summary), maxDesc)]), "\n")
	return cmp.Or(t.field(task, "desc").Value, strings.ToValidUTF8(summary, ""))
}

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
