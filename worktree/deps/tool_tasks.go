package deps

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"

	"devtask/internal/text"
)

// marker is the file that gives a folder the tool's tasks, with its text.
func (t *tool) marker(dir string) (file, source string, err error) {
	for _, glob := range t.markers {
		if file = firstOf(dir, glob); file == "" {
			continue
		}
		source, err = readText(filepath.Join(dir, file))
		if err != nil || t.when == "" || hasMatch(t.when, source) {
			return file, source, err
		}
	}
	return "", "", nil
}

func (t *tool) Tasks(dir, root string) ([]Task, error) {
	file, source, err := t.marker(dir)
	if file == "" || err != nil {
		return nil, err
	}
	names, descs, err := t.keysIn(file, source)
	if err != nil {
		return nil, err
	}
	names = append(names, t.namesIn(source)...)
	if len(names)+len(t.guesses) == 0 {
		return nil, nil
	}
	program, hidden := t.program(dir, root), regexp.MustCompile(t.hidden)
	var tasks []Task
	seen := map[string]bool{}
	for _, name := range names {
		if task := t.task(program, name); !seen[name] {
			task.Desc, task.Hidden = descs[name], t.hidden != "" && hidden.MatchString(name)
			tasks, seen[name] = append(tasks, task), true
		}
	}
	for _, g := range t.guesses {
		if !seen[g.name] && (g.when == "" || hasMatch(g.when, source)) {
			tasks = append(tasks, t.guessed(program, g))
		}
	}
	for i := range tasks {
		tasks[i].Source = file
	}
	return tasks, nil
}

func (t *tool) task(program []string, name string) Task {
	task := ViaTool(text.Quote(program...), t.before, name, t.after, "")
	task.Tool, task.Prefix, task.Globbed = program[0], t.name, t.globs
	return task
}

func (t *tool) guessed(program []string, g guess) Task {
	task := t.task(program, g.name)
	task.Desc, task.Guessed, task.Outputs = g.desc, true, strings.Fields(g.outputs)
	task.Command = text.Quote(program...) + " " + cmp.Or(g.args, g.name)
	if !strings.Contains(g.args, `"$@"`) {
		task.Command += ` "$@"`
	}
	return task
}

// guessesOf lists the tasks in the row of a language that has code of its own.
func guessesOf(name string) (tasks []Task) {
	t := toolNamed(name)
	for _, g := range t.guesses {
		tasks = append(tasks, t.guessed([]string{name}, g))
	}
	return tasks
}

// namesIn finds the tasks in a file that is a program.
func (t *tool) namesIn(source string) (names []string) {
	for _, g := range t.implied {
		if hasMatch(g.when, source) {
			names = append(names, g.name)
		}
	}
	if t.section != "" {
		source = strings.Join(captures(t.section, source), "\n")
	}
	for _, pattern := range t.patterns {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(source, -1) {
			names = append(names, cmp.Or(match[1:]...))
		}
	}
	return names
}

// keysIn finds the tasks in a file that is data, with their descriptions.
func (t *tool) keysIn(file, source string) (names []string, descs map[string]string, err error) {
	var top map[string]any
	switch {
	case t.tables == nil || filepath.Ext(file) == ".yaml":
	case filepath.Ext(file) == ".toml":
		err = decodeTOML(source, &top)
	case t.allowsComments:
		source = string(jsonc.ToJSON([]byte(cmp.Or(source, "{}"))))
		fallthrough
	default:
		err = decodeJSON(source, &top)
	}
	descs = map[string]string{}
	for _, path := range t.tables {
		table := top
		for key := range strings.SplitSeq(path, ".") {
			table, _ = table[key].(map[string]any)
		}
		for name, written := range table {
			descs[name] = describe(written)
		}
	}
	var fields map[string]json.RawMessage
	if len(descs) > 0 && json.Unmarshal([]byte(source), &fields) == nil {
		names = keysInOrder(fields[t.tables[0]])
	}
	return append(names, slices.Sorted(maps.Keys(descs))...), descs, err
}

// describe is the description of a task in a table, or else its command.
func describe(written any) string {
	fields, _ := written.(map[string]any)
	for _, value := range []any{written, fields["description"], fields["help"], fields["command"], fields["cmd"]} {
		if desc, isText := value.(string); isText {
			return desc
		}
	}
	return ""
}

// Question is a shell command that passes if a tool has a task which its files may not show, or
// cannot say. It is empty if they show all.
func Question(e Ecosystem, dir, root, name string) string {
	t, isRow := e.(*tool)
	if !isRow || t.question.when == "" {
		return ""
	}
	if _, source, _ := t.marker(dir); !hasMatch(t.question.when, source) {
		return ""
	}
	const form = `{ ! names=$(%s %s </dev/null 2>/dev/null) || ` +
		`case " $(printf %%s "$names" | tr '\n' ' ') " in *%s*) ;; *) false ;; esac; }`
	return fmt.Sprintf(form,
		text.Quote(t.program(dir, root)...), t.question.args, text.SingleQuote(" "+t.question.label+name+" "))
}
