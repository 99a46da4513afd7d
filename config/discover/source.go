package discover

import (
	"cmp"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"devtask/worktree/deps"
)

// source is a tool, or an ecosystem, that defines tasks.
type source struct {
	files []string
	read  reader
	// call hands any name to the tool, if the prefix is the tool's.
	call func(dir, root, prefix, name string) (Task, bool)
	// prefix qualifies the source's tasks, as in make:test. tool is the same, or empty for an ecosystem,
	// which may have several.
	prefix, tool          string
	marksProject, isExtra bool
}

// reader reads the file that a source has in dir.
type reader func(dir, file, root string, b *budget) (taskList, error)

// taskList is the tasks that a source has in one directory.
type taskList struct {
	tasks []Task
	// unlisted knows the other names that the tool would run.
	unlisted func(name string) (Task, bool)
	// probe returns a shell command that passes if the tool has a name, or cannot read its own files. It
	// returns nothing if the files alone give the answer.
	probe func(name string) string
	// readError says why some or all of the tasks could not be read.
	readError string
}

// sources are in the order in which they claim names.
func sources() []source {
	all := []source{
		toolSource("make", []string{"GNUmakefile", "makefile", "Makefile"}, readMakefile, makeTask),
		toolSource("just", justfileNames(), readJustfile, func(_, name string) Task { return justTask(name, "") }),
		toolSource("task", taskfileNames(), readTaskfile, func(_, name string) Task { return taskfileTask(name, "") }),
	}
	for _, e := range deps.All() {
		all = append(all, ecosystemSource(e))
	}
	return all
}

func toolSource(tool string, files []string, read reader, task func(dir, name string) Task) source {
	call := func(dir, _, prefix, name string) (Task, bool) { return task(dir, name), prefix == tool }
	return source{files: files, read: read, call: call, prefix: tool, tool: tool, marksProject: true}
}

func ecosystemSource(e *deps.Ecosystem) source {
	call := func(dir, root, prefix, name string) (Task, bool) {
		task, isOurs := e.Call(dir, root, prefix, name)
		return taskOf(task), isOurs
	}
	read := func(dir, _, root string, b *budget) (taskList, error) {
		all, err := e.Tasks(dir, root)
		var found taskList
		for _, t := range all {
			if !t.Hidden && b.admit(t.Name) {
				found.tasks = append(found.tasks, taskOf(t))
			}
		}
		found.unlisted = func(name string) (Task, bool) {
			for _, t := range all {
				if t.Name == name || slices.Contains(t.Aliases, name) {
					return taskOf(t), true
				}
			}
			for _, t := range all {
				if t.Globbed && matchesWildcards(name, t.Name) {
					return call(dir, root, t.Tool, name)
				}
			}
			return Task{}, false
		}
		found.probe = func(name string) string {
			if _, isShown := found.unlisted(name); isShown {
				return ""
			}
			return e.Question(dir, root, name)
		}
		return found, err
	}
	return source{
		files: e.Markers, read: read, call: call, prefix: e.Name, marksProject: e.IsLeading(), isExtra: e.IsExtra(),
	}
}

// matchesWildcards reports whether a name fits a pattern in which * is any text.
func matchesWildcards(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	name, fits := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 || !fits {
		return fits && name == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, name, fits = strings.Cut(name, part)
		if !fits {
			return false
		}
	}
	return strings.HasSuffix(name, parts[len(parts)-1])
}

// located is a source that has its file in a directory.
type located struct {
	source
	dir, file, root string
}

func sourcesIn(dir, root string) iter.Seq[located] {
	return func(yield func(located) bool) {
		here := indexDir(dir)
		for _, s := range sources() {
			if file := here.first(s.files); file != "" && !yield(located{s, dir, file, root}) {
				return
			}
		}
	}
}

// loaded is a source that has been read.
type loaded struct {
	located
	taskList
}

func loadAll(dir, root string) (all []loaded) {
	for s := range sourcesIn(dir, root) {
		all = append(all, s.load())
	}
	return all
}

// load reads the source, and leaves out the names that cannot be handed to its tool.
func (s located) load() loaded {
	var spent budget
	found, err := s.read(s.dir, s.file, s.root, &spent)
	if err = cmp.Or(err, spent.err()); err != nil {
		found.readError = fmt.Sprintf("cannot read the tasks of %s: %v", s.file, err)
	}
	found.tasks = slices.DeleteFunc(found.tasks, func(t Task) bool { return !s.accepts(t.Name) })
	descs := descriptions{}
	for i, t := range found.tasks {
		found.tasks[i] = s.complete(t, descs)
	}
	return loaded{s, found}
}

// accepts rejects a name that the tool would read as an option or a variable, and so run its default task.
func (s source) accepts(name string) bool {
	isVariable := s.tool != "" && strings.Contains(name, "=")
	return name != "" && name[0] != '-' && !isVariable && !strings.ContainsFunc(name, unicode.IsControl)
}

func (s located) complete(t Task, descs descriptions) Task {
	t.Source = cmp.Or(t.Source, s.file)
	t.Desc = descs.oneLine(t.Desc)
	t.file = filepath.Join(s.dir, s.file)
	t.Aliases = slices.DeleteFunc(slices.Clone(t.Aliases), func(alias string) bool { return !s.accepts(alias) })
	return t
}
