package discover

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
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

func taskfileTask(name, desc string) Task { return viaTool("task", name, "--", desc) }

// taskfile reads a Taskfile and those that it includes.
type taskfile struct {
	budget *budget
	// open holds the files that are being read, which stops a cycle of includes.
	open map[string]bool
	// shared are the vars and env of the files and of their includes, which many tasks see.
	shared []*yaml.Node
}

// entry is a task, under the names that it has in the file that includes it.
type entry struct {
	name, desc string
	aliases    []string
	internal   bool
	// namespace is the prefix for its calls of other tasks.
	namespace string
	node      *yaml.Node
}

type entries []entry

func newTaskfile(b *budget) *taskfile { return &taskfile{budget: b, open: map[string]bool{}} }

func readTaskfile(dir, file, _ string, b *budget) (taskList, error) {
	all, err := newTaskfile(b).scan(filepath.Join(dir, file))
	// Task refuses an alias that two tasks have, and prefers a task's name to any.
	claims := map[string]int{}
	for _, e := range all {
		claims[e.name]++
		for _, alias := range e.aliases {
			claims[alias]++
		}
	}
	isUnfit := func(alias string) bool { return claims[alias] > 1 || strings.Contains(alias, "*") }
	var found taskList
	for _, e := range all {
		if !e.internal && !strings.Contains(e.name, "*") {
			task := taskfileTask(e.name, e.desc)
			task.Aliases = slices.DeleteFunc(slices.Clone(e.aliases), isUnfit)
			found.tasks = append(found.tasks, task)
		}
	}
	found.unlisted = func(name string) (Task, bool) {
		e, has := all.find(name)
		// A task that fits any name would make a task of every typo.
		return taskfileTask(name, e.desc), has && !e.internal && strings.Trim(e.name, "*") != ""
	}
	return found, err
}

// find chooses as Task does: by name, then by alias, then by the first wildcard that fits.
func (all entries) find(name string) (entry, bool) {
	fits := func(pattern string) bool { return matchesWildcards(pattern, name) }
	for _, isMeant := range []func(entry) bool{
		func(e entry) bool { return e.name == name },
		func(e entry) bool { return slices.Contains(e.aliases, name) },
		func(e entry) bool { return fits(e.name) || slices.ContainsFunc(e.aliases, fits) },
	} {
		if i := slices.IndexFunc(all, isMeant); i >= 0 {
			return all[i], true
		}
	}
	return entry{}, false
}

func (t *taskfile) scan(path string) (entries, error) {
	if t.open[path] {
		return nil, nil
	}
	t.open[path] = true
	defer delete(t.open, path)
	source, err := t.budget.read(path)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	err = yaml.Unmarshal([]byte(source), &document)
	if err != nil || len(document.Content) == 0 {
		return nil, err
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode && top.Tag != "!!null" {
		return nil, errors.New("it is not a YAML mapping")
	}
	variables := t.field(top, "vars")
	t.shared = append(t.shared, variables, t.field(top, "env"))
	var all entries
	for name, task := range pairs(t.field(top, "tasks")) {
		e := entry{name: name, desc: t.describe(task), aliases: t.texts(task, "aliases"), node: task}
		e.internal = isTrue(t.field(task, "internal"))
		if !t.budget.admit(name) {
			return all, nil
		}
		all = append(all, e)
	}
	for namespace, include := range pairs(t.field(top, "includes")) {
		if t.budget.err() != nil {
			break
		}
		t.shared = append(t.shared, t.field(include, "vars"))
		written := cmp.Or(t.field(include, "taskfile").Value, include.Value)
		included := disk.From(filepath.Dir(path), withHome(os.ExpandEnv(t.render(written, variables))))
		if isDir(included) {
			included = firstIn(included, taskfileNames())
		}
		inner, innerErr := t.scan(included)
		isRequired := !isTrue(t.field(include, "optional")) && !strings.ContainsAny(written, ":{$")
		if innerErr != nil &&
			(disk.Exists(included) || isRequired) { // any other may be remote, or have a computed path
			return all, fmt.Errorf("in %s, %w", filepath.Base(included), innerErr)
		}
		all = t.merge(all, inner, namespace, include)
	}
	return all, nil
}

// merge adds the tasks of an included file to those of the file that includes it.
func (t *taskfile) merge(all, inner entries, namespace string, include *yaml.Node) entries {
	excludes, aliases := t.texts(include, "excludes"), t.texts(include, "aliases")
	isFlat, isInternal := isTrue(t.field(include, "flatten")), isTrue(t.field(include, "internal"))
	for _, e := range inner {
		if !t.budget.spend(len(excludes)) {
			break
		}
		if slices.ContainsFunc(excludes, e.isExcludedBy) {
			continue
		}
		e.internal = e.internal || isInternal
		if isFlat {
			all = append(all, e)
			continue
		}
		own := t.within(e, namespace, aliases)
		if e.name == "default" && !slices.ContainsFunc(all, func(other entry) bool { return other.name == namespace }) {
			own.aliases = slices.Concat(own.aliases, []string{namespace}, aliases)
		}
		if t.budget.spend(len(own.name) + len(own.namespace)) {
			all = append(all, own)
		}
	}
	return all
}

func (e entry) isExcludedBy(exclude string) bool {
	if namespace, isWhole := strings.CutSuffix(exclude, ":*"); isWhole {
		return strings.HasPrefix(e.name, namespace+":")
	}
	return e.name == exclude
}

// within puts a task in a namespace, which may have aliases too.
func (t *taskfile) within(e entry, namespace string, others []string) entry {
	own := e
	own.name = inNamespace(namespace+":", e.name)
	own.namespace = namespace + ":" + e.namespace
	own.aliases = nil
	for _, space := range append([]string{namespace}, others...) {
		for _, name := range append([]string{e.name}, e.aliases...) {
			alias := inNamespace(space+":", name)
			if !t.budget.spend(1 + len(alias)) {
				return own
			}
			if alias != own.name {
				own.aliases = append(own.aliases, alias)
			}
		}
	}
	return own
}

// inNamespace leaves a name that starts with a colon outside.
func inNamespace(namespace, name string) string {
	if outer, isOutside := strings.CutPrefix(name, ":"); isOutside {
		return outer
	}
	return namespace + name
}

// render fills in the plain templates of an include's path: {{OS}}, {{ARCH}}, {{.NAME}}
// and {{env "NAME"}}, with or without a default. Any other is left, and names no file.
func (t *taskfile) render(written string, variables *yaml.Node) string {
	var rendered strings.Builder
	for {
		before, rest, _ := strings.Cut(written, "{{")
		action, after, isClosed := strings.Cut(rest, "}}")
		if !isClosed {
			return rendered.String() + written
		}
		action, fallback, _ := strings.Cut(action, "| default ")
		value, isPlain := t.evaluate(strings.TrimSpace(action), variables)
		if !isPlain || !t.budget.spend(len(value)) {
			return rendered.String() + written
		}
		rendered.WriteString(before + cmp.Or(value, strings.Trim(fallback, `" `)))
		written = after
	}
}

func (t *taskfile) evaluate(action string, variables *yaml.Node) (value string, isPlain bool) {
	if name, isVariable := strings.CutPrefix(action, "."); isVariable {
		return cmp.Or(t.field(variables, name).Value, os.Getenv(name)), nameLength(name) == len(name)
	}
	if name, isEnv := strings.CutPrefix(action, "env "); isEnv {
		return os.Getenv(strings.Trim(name, `"`)), true
	}
	value, isPlain = map[string]string{"OS": runtime.GOOS, "ARCH": runtime.GOARCH}[action]
	return value, isPlain
}

// describe gives a task's desc, or else the first line of its summary.
func (t *taskfile) describe(task *yaml.Node) string {
	summary := t.field(task, "summary").Value
	summary, _, _ = strings.Cut(strings.TrimSpace(summary[:min(len(summary), maxDesc)]), "\n")
	return cmp.Or(t.field(task, "desc").Value, strings.ToValidUTF8(summary, ""))
}

// field returns the value of a key, or an empty node. The library's own decoding is quadratic in a mapping's
// size, and repeats that for each alias.
func (t *taskfile) field(mapping *yaml.Node, key string) *yaml.Node {
	var none yaml.Node
	for queue := []*yaml.Node{mapping}; len(queue) > 0; queue = queue[1:] {
		source := resolveAlias(queue[0])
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
		text := resolveAlias(item).Value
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

func resolveAlias(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

func pairs(mapping *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		if mapping.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(mapping.Content, 2) {
			if !yield(pair[0].Value, resolveAlias(pair[1])) {
				return
			}
		}
	}
}
