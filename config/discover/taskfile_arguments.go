package discover

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// taskfileIgnores picks the NAME=value pairs after -- that were meant as variables: all of
// them if nothing reads CLI_ARGS, and else those whose names are read too.
func taskfileIgnores(task Task, pairs []string) []string {
	t := newTaskfile(&budget{})
	all, _ := t.scan(task.file)
	read := variableReads{all: all, budget: t.budget, seen: map[*yaml.Node]bool{}, names: map[string]bool{}}
	for _, node := range t.shared {
		read.walk(node, "")
	}
	read.call(task.Name)
	if !read.names["CLI_ARGS"] && !read.names["CLI_ARGS_LIST"] {
		return pairs
	}
	return slices.DeleteFunc(pairs, func(pair string) bool { return !read.names[variableOf(pair)] })
}

// variableReads collects the variables that a task reads, with the tasks that it calls.
type variableReads struct {
	all    entries
	budget *budget
	seen   map[*yaml.Node]bool
	names  map[string]bool
}

func (r variableReads) call(name string) {
	if !r.budget.spend(len(r.all)) {
		return
	}
	if e, found := r.all.find(name); found {
		r.walk(e.node, e.namespace)
	}
}

func (r variableReads) walk(node *yaml.Node, namespace string) {
	if r.seen[node] {
		return
	}
	r.seen[node] = true
	for _, after := range strings.Split(node.Value, ".")[1:] {
		r.names[after[:nameLength(after)]] = true
	}
	for key, value := range pairs(node) {
		switch key {
		case "task":
			r.call(inNamespace(namespace, value.Value))
		case "deps":
			for _, dependency := range value.Content {
				r.call(inNamespace(namespace, resolveAlias(dependency).Value))
			}
		}
	}
	for _, child := range node.Content {
		r.walk(resolveAlias(child), namespace)
	}
}
