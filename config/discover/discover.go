// Package discover finds the tasks that a project already has. It only reads
// files: asking make or just for their lists would run the project's code.
package discover

import (
	"cmp"
	"os"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/text"
	"devtask/worktree/deps"
)

// maxDesc bounds a description, which any number of tasks may share.
const maxDesc = 1000

// Task is a task of another tool.
type Task struct {
	Name, Desc string
	// Source is the file's name, and Prefix what tells the task from another
	// source's of the same name. One that only stands for its plain name has none.
	Source, Prefix string
	// Command is a shell command that hands "$@" to Tool.
	Command, Tool string
	Kind          string

	// Guessed is set if nobody is known to have written it.
	Guessed bool
	// Refusal is set in place of a task that a file which cannot be read may have.
	Refusal string

	// If the shell command question passes, the task runs ifItHas. If not, it runs the task otherwise.
	question, ifItHas string
	otherwise         *Task

	made made
	// aliases are joined by NUL, and file is the whole path of the tool's first file.
	aliases, file string
	// below is the folder in which the call was typed, from the task's own.
	below string
}

// made holds lists of globs, each joined by NUL so that tasks can be compared.
type made struct{ outputs, products string }

// Makes returns globs for the files that the task makes for the user, and for those
// that it makes which are no sources, whether git ignores them or not.
func (t Task) Makes() (outputs, products []string) {
	return split(t.made.outputs), split(t.made.products)
}

func join(list []string) string { return strings.Join(list, "\x00") }

func split(joined string) []string {
	if joined == "" {
		return nil
	}
	return strings.Split(joined, "\x00")
}

// HasSources reports whether dir holds a file that defines tasks, and marks the top of a
// project. A pyproject.toml, a CMakeLists.txt, a deno.json or a mise.toml does not by itself.
func HasSources(dir string) bool {
	return listFolder(dir).hasAny(func(s source) bool { return s.isLeading })
}

// HasExtras reports whether dir holds a file of Deno or mise. Their tasks have no say in
// which folder is the project.
func HasExtras(dir string) bool {
	return listFolder(dir).hasAny(func(s source) bool { return s.isExtra })
}

// HasTasks reports whether dir has tasks, or a file that cannot be read, apart from its extras.
func HasTasks(dir, root string) bool {
	for s := range sourcesIn(dir, root) {
		if s.isExtra {
			break
		}
		if found := s.load(); len(found.tasks) > 0 || found.broken != "" {
			return true
		}
	}
	return false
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

// withHome expands the ~/ at the start of a path.
func withHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return os.Getenv("HOME") + "/" + rest
	}
	return path
}

// viaTool is a task that runs as `tool name [after] "$@"`.
func viaTool(tool, name, after, desc string) Task {
	return taskOf(deps.ViaTool(tool, "", name, after, desc))
}

func taskOf(t deps.Task) Task {
	return Task{
		Name: t.Name, Desc: t.Desc, Prefix: cmp.Or(t.Prefix, t.Tool), Command: t.Command, Tool: t.Tool, Kind: t.Kind,
		Guessed: t.Guessed,
		Source:  t.Source, aliases: join(t.Aliases), made: made{outputs: join(t.Outputs), products: join(t.Products)},
	}
}
