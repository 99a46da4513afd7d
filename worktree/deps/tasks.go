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

// Task is a task of another tool.
type Task struct {
	Name, Desc string
	// Command is a shell command that hands "$@" to Tool.
	Command, Tool string
	Kind          string
	// Script is what the tool runs for it, if that is known.
	Script string
	// Prefix tells it from another tool's task of the same name. It is Tool if empty.
	Prefix string
	// Outputs are globs for what it makes for the user. Products are globs for what it
	// makes that is no source, whether git ignores it or not.
	Outputs, Products []string
	// Source is the file in the project's directory that defines it, if that is not the manifest.
	Source  string
	Aliases []string
	// Guessed is set if nobody wrote it: projects of its kind usually have it.
	Guessed bool
	// Hidden keeps it out of lists. It can still be called.
	Hidden bool
	// Globbed is set if its tool runs it for a name with a * that fits.
	Globbed bool
}

// ViaTool is a task that runs as `tool [before] name [after] "$@"`.
func ViaTool(tool, before, name, after, desc string) Task {
	words := []string{tool, before, text.SingleQuote(name), after, `"$@"`}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	kinds := map[string]string{"test": "test", "build": "compile"}
	return Task{Name: name, Desc: desc, Tool: tool, Command: strings.Join(words, " "), Kind: kinds[name]}
}

// marker is the file that gives a directory the tool's tasks, with its text.
func (e *Ecosystem) marker(dir string) (file, source string, err error) {
	for _, glob := range e.Markers {
		if file = firstOf(dir, glob); file == "" {
			continue
		}
		source, err = readText(filepath.Join(dir, file))
		if err != nil || e.when == "" || hasMatch(e.when, source) {
			return file, source, err
		}
	}
	return "", "", nil
}

// Call hands any name to the tool with this prefix, if that is one of the ecosystem's tools.
func (e *Ecosystem) Call(dir, root, prefix, name string) (Task, bool) {
	if e.code.call != nil {
		return e.code.call(dir, prefix, name)
	}
	if prefix != e.Name {
		return Task{}, false
	}
	return e.task(e.program(dir, root), name), true
}

// Tasks lists what a directory with one of the markers can run.
func (e *Ecosystem) Tasks(dir, root string) ([]Task, error) {
	if e.code.tasks != nil {
		return e.code.tasks(dir, root)
	}
	file, source, err := e.marker(dir)
	if file == "" || err != nil {
		return nil, err
	}
	names, descs, err := e.keysIn(file, source)
	if err != nil {
		return nil, err
	}
	names = append(names, e.namesIn(source)...)
	if len(names)+len(e.guesses) == 0 {
		return nil, nil
	}
	program, hidden := e.program(dir, root), regexp.MustCompile(e.hidden)
	var tasks []Task
	seen := map[string]bool{}
	for _, name := range names {
		if task := e.task(program, name); !seen[name] {
			task.Desc, task.Hidden = descs[name], e.hidden != "" && hidden.MatchString(name)
			tasks, seen[name] = append(tasks, task), true
		}
	}
	for _, g := range e.guesses {
		if !seen[g.name] && (g.when == "" || hasMatch(g.when, source)) {
			tasks = append(tasks, e.guessed(program, g))
		}
	}
	for i := range tasks {
		tasks[i].Source = file
	}
	return tasks, nil
}

func (e *Ecosystem) task(program []string, name string) Task {
	task := ViaTool(text.Quote(program...), e.before, name, e.after, "")
	task.Tool, task.Prefix, task.Globbed = program[0], e.Name, e.globs
	return task
}

func (e *Ecosystem) guessed(program []string, g guess) Task {
	task := e.task(program, g.name)
	task.Desc, task.Guessed, task.Outputs = g.desc, true, strings.Fields(g.outputs)
	task.Command = text.Quote(program...) + " " + cmp.Or(g.args, g.name)
	if !strings.Contains(g.args, `"$@"`) {
		task.Command += ` "$@"`
	}
	return task
}

// guessedTasks returns the usual tasks of a language that has code of its own.
func guessedTasks(program string, guesses []guess) (tasks []Task) {
	e := Ecosystem{Name: program}
	for _, g := range guesses {
		tasks = append(tasks, e.guessed([]string{program}, g))
	}
	return tasks
}

// namesIn finds the tasks in a file that is a program.
func (e *Ecosystem) namesIn(source string) (names []string) {
	for _, g := range e.implied {
		if hasMatch(g.when, source) {
			names = append(names, g.name)
		}
	}
	if e.section != "" {
		source = strings.Join(captures(e.section, source), "\n")
	}
	for _, pattern := range e.patterns {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(source, -1) {
			names = append(names, cmp.Or(match[1:]...))
		}
	}
	return names
}

// keysIn finds the tasks in a file that is data, with their descriptions.
func (e *Ecosystem) keysIn(file, source string) (names []string, descs map[string]string, err error) {
	var top map[string]any
	switch {
	case e.tables == nil || filepath.Ext(file) == ".yaml":
	case filepath.Ext(file) == ".toml":
		err = decodeTOML(source, &top)
	case e.allowsComments:
		source = string(jsonc.ToJSON([]byte(cmp.Or(source, "{}"))))
		fallthrough
	default:
		err = decodeJSON(source, &top)
	}
	descs = map[string]string{}
	for _, path := range e.tables {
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
		names = keysInOrder(fields[e.tables[0]])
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

// Question returns a shell command that asks the tool whether it has a task. The command passes if it does, or if
// the tool fails. It is empty if the marker file shows all tasks.
func (e *Ecosystem) Question(dir, root, name string) string {
	if e.question.when == "" {
		return ""
	}
	if _, source, _ := e.marker(dir); !hasMatch(e.question.when, source) {
		return ""
	}
	const form = `{ ! names=$(%s %s </dev/null 2>/dev/null) || ` +
		`case " $(printf %%s "$names" | tr '\n' ' ') " in *%s*) ;; *) false ;; esac; }`
	return fmt.Sprintf(form,
		text.Quote(e.program(dir, root)...), e.question.args, text.SingleQuote(" "+e.question.label+name+" "))
}

// guess is a task that most projects of a tool have.
type guess struct {
	name, desc string
	// args are the name if empty. The call's own come last, unless they have "$@".
	args string
	// when must match the marker. outputs is a glob for what it builds for the user.
	when, outputs string
}

// question asks a tool for its tasks, when the marker matches and so may not show them all.
// It prints each name after label.
type question struct{ when, args, label string }
