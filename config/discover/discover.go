// Package discover finds the tasks that a project already has. It only reads
// files: asking make or just for their lists would run the project's code.
package discover

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/text"
)

// maxDesc bounds a description, which any number of tasks may share.
const maxDesc = 1000

// Task is a task of another tool.
type Task struct {
	Name, Desc string
	// Source is the file's name, and Prefix what tells the task from another
	// source's of the same name.
	Source, Prefix string
	// Command is a shell command that hands "$@" to Tool.
	Command, Tool string
	Kind          string

	made made
}

// made holds lists of globs, each joined by NUL so that tasks can be compared.
type made struct{ outputs, products string }

// Makes returns globs for the files that the task makes for the user, and for those
// that it makes which are no sources, whether git ignores them or not.
func (t Task) Makes() (outputs, products []string) {
	split := func(joined string) []string {
		if joined == "" {
			return nil
		}
		return strings.Split(joined, "\x00")
	}
	return split(t.made.outputs), split(t.made.products)
}

type source struct {
	files []string
	read  func(path, root string, b *budget) ([]Task, error)
}

// sources are in the order in which they claim names.
func sources(ecosystems []ecosystem.Ecosystem) []source {
	all := []source{
		{[]string{"GNUmakefile", "makefile", "Makefile"}, readMakefile},
		{[]string{"justfile", "Justfile", "JUSTFILE", ".justfile"}, readJustfile},
		{taskfileNames(), readTaskfile},
	}
	for _, e := range ecosystems {
		read := func(path, root string, b *budget) ([]Task, error) { return readEcosystem(e, path, root, b) }
		all = append(all, source{[]string{e.Manifest()}, read})
	}
	return all
}

func readEcosystem(e ecosystem.Ecosystem, manifest, root string, b *budget) ([]Task, error) {
	found, err := e.Tasks(filepath.Dir(manifest), root)
	var tasks []Task
	for _, t := range found {
		if !b.admit(t.Name) {
			break
		}
		tasks = append(tasks, taskOf(t))
	}
	return tasks, err
}

func firstIn(dir string, names []string) string {
	for _, name := range names {
		if path := filepath.Join(dir, name); disk.Exists(path) {
			return path
		}
	}
	return ""
}

// HasSources reports whether dir holds a file that defines tasks, and marks the top of a
// project. A pyproject.toml or a CMakeLists.txt does not by itself.
func HasSources(dir string) bool {
	isThere := func(s source) bool { return firstIn(dir, s.files) != "" }
	return slices.ContainsFunc(sources(ecosystem.Leading()), isThere)
}

// Tasks lists the tasks in dir, which lies in the repository at root. A file
// that cannot be read costs only its own tasks, and a warning.
func Tasks(dir, root string) (tasks []Task, warnings []string) {
	descs := descriptions{}
	for _, s := range sources(ecosystem.All()) {
		path := firstIn(dir, s.files)
		if path == "" {
			continue
		}
		var spent budget
		found, err := s.read(path, root, &spent)
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("the tasks of %s are left out: %v", filepath.Base(path), err))
		} else if err = spent.err(); err != nil {
			warnings = append(warnings, fmt.Sprintf("some tasks of %s are left out: %v", filepath.Base(path), err))
		}
		for _, t := range found {
			if t.Name != "" && t.Name[0] != '-' && !strings.ContainsFunc(t.Name, unicode.IsControl) {
				t.Source, t.Desc = filepath.Base(path), descs.oneLine(t.Desc)
				tasks = append(tasks, t)
			}
		}
	}
	return tasks, warnings
}

// descriptions holds each description's one line, so that it is made only once.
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

func readText(path string) (string, error) {
	data, err := disk.ReadRegular(path, maxFileSize)
	return text.Decode(data), err
}

// viaTool is a task that runs as `tool name [after] "$@"`.
func viaTool(tool, name, after, desc string) Task {
	return taskOf(ecosystem.ViaTool(tool, "", name, after, desc))
}

func taskOf(t ecosystem.Task) Task {
	return Task{
		Name: t.Name, Desc: t.Desc, Prefix: cmp.Or(t.Prefix, t.Tool), Command: t.Command, Tool: t.Tool, Kind: t.Kind,
		made: made{outputs: strings.Join(t.Outputs, "\x00"), products: strings.Join(t.Products, "\x00")},
	}
}
