// Package discover finds the tasks that a project already has. It only reads
// files: asking make or just for their lists would run the project's code.
package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"devtask/internal/text"
	"devtask/worktree/deps"
)

// maxDesc bounds a description, which any number of tasks may share.
const maxDesc = 1000

// Task is a task of another tool.
type Task struct {
	Name, Desc string
	// Source is the file's name. Prefix tells the task from another source's of the same name; it is empty if
	// the task can only be called by its plain name.
	Source, Prefix string
	// Command is a shell command that hands "$@" to Tool.
	Command, Tool string
	Kind          string
	// Script is what the tool runs for the task, if that is known. It is only read, for Lifetime.
	Script string

	// Guessed is set for a task that devtask infers, such as go test, as opposed to one written in a file.
	Guessed bool
	// Refusal is an error message. It is set on a placeholder for a task that an unreadable file may have.
	Refusal string

	// If the shell command probe passes, the task runs probedCommand. Otherwise it runs the fallback task.
	probe, probedCommand string
	fallback             *Task

	// Aliases are the other names that the task has in its tool's file.
	Aliases []string
	// Outputs are globs for the files that the task makes for the user. Products are globs for
	// all that it makes, whether git ignores them or not.
	Outputs, Products []string

	// file is the absolute path of the tool's first file.
	file string
	// callDir is the directory of the call, relative to the task's.
	callDir string
}

// HasSources reports whether dir holds a file that defines tasks, and marks the top of a
// project. A pyproject.toml, a CMakeLists.txt, a deno.json or a mise.toml does not by itself.
func HasSources(dir string) bool {
	return indexDir(dir).hasAny(func(s source) bool { return s.marksProject })
}

// HasExtras reports whether dir holds a file of Deno or mise. Those do not decide which directory is the project.
func HasExtras(dir string) bool {
	return indexDir(dir).hasAny(func(s source) bool { return s.isExtra })
}

// HasTasks reports whether dir has tasks, or a file that cannot be read, apart from its extras.
func HasTasks(dir, root string) bool {
	for s := range sourcesIn(dir, root) {
		if s.isExtra {
			break
		}
		if found := s.load(); len(found.tasks) > 0 || found.readError != "" {
			return true
		}
	}
	return false
}

// descriptions caches the one-line form of each description.
type descriptions map[string]string

func (known descriptions) oneLine(desc string) string {
	start := desc[:min(len(desc), maxDesc)]
	line, found := known[start]
	if !found {
		line = strings.Join(strings.Fields(strings.ToValidUTF8(start, "")), " ")
		known[start] = line
	}
	return line
}

// viaTool is a task that runs as `tool name [after] "$@"`.
func viaTool(tool, name, after, desc string) Task {
	return taskOf(deps.ViaTool(tool, "", name, after, desc))
}

func taskOf(t deps.Task) Task {
	return Task{
		Name: t.Name, Desc: t.Desc, Prefix: cmp.Or(t.Prefix, t.Tool), Command: t.Command, Tool: t.Tool, Kind: t.Kind,
		Guessed: t.Guessed, Source: t.Source, Aliases: t.Aliases, Outputs: t.Outputs, Products: t.Products,
		Script: t.Script,
	}
}

// Tasks lists the tasks in dir, which lies in the repository at root, in the order in which they claim names:
// written tasks first, then guessed ones. If a file may have a name that it does not list, a placeholder for
// that file comes before the other tasks of that name.
func Tasks(dir, root string) (tasks []Task, warnings []string) {
	all := loadAll(dir, root)
	claimed := map[string]bool{}
	var broken []loaded
	var guesses []Task
	for _, s := range all {
		for _, t := range s.tasks {
			if t.Guessed {
				guesses = append(guesses, t)
				continue
			}
			for _, name := range append([]string{t.Name}, t.Aliases...) {
				if len(broken) > 0 && !claimed[name] {
					tasks = append(tasks, broken[0].refusal(name, t.Prefix))
				}
				claimed[name] = true
			}
			tasks = append(tasks, t)
		}
		if s.readError != "" && !slices.Contains(warnings, s.readError) {
			broken, warnings = append(broken, s), append(warnings, s.readError)
		}
	}
	for _, guess := range guesses {
		if first, has := findUnlisted(all, guess); has && !claimed[guess.Name] {
			tasks = append(tasks, first)
		}
		tasks, claimed[guess.Name] = append(tasks, guess), true
	}
	return tasks, warnings
}

// findUnlisted finds the task that has, or may have, a name that no file lists. If only a tool can tell, the
// task probes that tool at run time, and falls back on last.
func findUnlisted(sources []loaded, last Task) (Task, bool) {
	name := last.Name
	for i, s := range sources {
		task, has := s.find(name)
		switch {
		case !s.accepts(name):
		case s.readError != "":
			return s.refusal(name, cmp.Or(last.Prefix, s.prefix)), true
		case s.probe != nil && s.probe(name) != "":
			if next, hasNext := findUnlisted(sources[i+1:], last); hasNext {
				last = next
			}
			return s.probing(last), true
		case has && !task.Guessed:
			return task, true
		}
	}
	return Task{}, false
}

// Ask is the task for a name that no file in dir shows, if a tool may still have it. It fails
// with the message unknown if none does.
func Ask(dir, root, name, unknown string) (Task, bool) {
	return findUnlisted(loadAll(dir, root), Task{Name: name, Command: failure(unknown)})
}

func (s loaded) probing(other Task) Task {
	t, _ := s.call(s.dir, s.root, s.prefix, other.Name)
	t = s.complete(t, descriptions{})
	if other.Desc != "" {
		t.Desc = fmt.Sprintf("That of %s if it has one, or else that of %s", s.prefix, other.Source)
	}
	t.Prefix, t.Guessed, t.Outputs, t.Products = "", true, other.Outputs, other.Products
	t.probe, t.probedCommand, t.fallback = s.probe(t.Name), t.Command, &other
	t.Command = ifElse(t.probe, t.probedCommand, other.Command)
	return t
}

func ifElse(question, yes, no string) string {
	return fmt.Sprintf("if %s; then %s; else %s; fi", question, yes, no)
}

// refusal is the placeholder for a name that an unreadable file may have. Prefix is that of a tool which may run it.
func (s loaded) refusal(name, prefix string) Task {
	message := fmt.Sprintf("%s. It may have the task %q, so fix it, or name a tool, as in %s",
		s.readError, name, text.Quote(prefix+":"+name))
	t := Task{Name: name, Desc: "Refused, since the file cannot be read", Command: failure(message), Refusal: message}
	return s.complete(t, descriptions{})
}

// failure is a shell command that takes any arguments, and fails with a message.
func failure(message string) string {
	return `printf '%s\n' ` + text.SingleQuote(text.Safe(message)) + ` >&2; : "$@"; exit 2`
}

// Resolve finds a task of dir that Tasks does not list: a file, a pattern or a wildcard that its tool knows,
// or any name after the tool's prefix, as in make:out/app.
func Resolve(dir, root, name string) (Task, bool) {
	present := slices.Collect(sourcesIn(dir, root))
	// Two colons name a module of just, or start a Gradle path.
	if prefix, own, found := strings.Cut(name, ":"); found && (!strings.HasPrefix(own, ":") || prefix == "gradle") {
		for _, s := range present {
			if task, isOurs := s.call(dir, root, prefix, own); isOurs {
				return s.prefixed(task)
			}
		}
	}
	for _, s := range present {
		l := s.load()
		if task, found := l.find(name); found {
			return task, true
		}
		// A name with a colon may have the prefix of another directory.
		if l.readError != "" && s.accepts(name) && !strings.Contains(name, ":") {
			return l.refusal(name, s.prefix), true
		}
	}
	return Task{}, false
}

// prefixed completes a task that was named by its tool's prefix, with what the file says of it.
func (s located) prefixed(task Task) (Task, bool) {
	if !s.accepts(task.Name) {
		return Task{}, false
	}
	if known, found := s.load().find(task.Name); found && known.Prefix == task.Prefix {
		return known, true
	}
	return s.complete(task, descriptions{}), true
}

func (s loaded) find(name string) (Task, bool) {
	if !s.accepts(name) {
		return Task{}, false
	}
	if i := slices.IndexFunc(s.tasks, func(t Task) bool { return t.Name == name }); i >= 0 {
		return s.tasks[i], true
	}
	if s.unlisted == nil {
		return Task{}, false
	}
	task, found := s.unlisted(name)
	if !found || !s.accepts(task.Name) {
		return Task{}, false
	}
	return s.complete(task, descriptions{}), true
}
