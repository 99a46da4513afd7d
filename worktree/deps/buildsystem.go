package deps

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"devtask/internal/disk"
	"devtask/internal/text"
)

// buildSystem is a tool that configures a directory, and then builds and tests in it.
type buildSystem struct {
	tool, dir string
	// These are shell commands, to which the task's arguments are added.
	configure, build, test string
}

func (b buildSystem) tasks() []Task {
	tasks := []Task{
		{Name: "configure", Desc: "Configure the build in " + b.dir, Command: b.configure},
		{Name: "build", Desc: "Build in " + b.dir, Command: b.build, Kind: "compile"},
		{Name: "test", Desc: "Build, and run the tests", Command: b.test, Kind: "test"},
	}
	for i := range tasks {
		tasks[i].Tool, tasks[i].Guessed = b.tool, true
		tasks[i].Command += ` "$@"`
		if b.dir != "." {
			tasks[i].Products = []string{literal(b.dir)}
		}
	}
	return tasks
}

// BuildScripts are the names of the files in which a configured directory names its sources.
func BuildScripts() []string {
	return []string{cmakeCache, "config.status", "build.ninja", "Makefile", "makefile", "GNUmakefile"}
}

// IsBuildDirName reports whether a path is the usual place of a build. Such a directory may name no sources, as
// Cargo's target does not, nor one that is still empty.
func IsBuildDirName(path string) bool {
	_, isKnown := BuildDirAt(path, nil)
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(path)), func(r rune) bool { return !unicode.IsLetter(r) })
	return isKnown || slices.Contains(words, "build") || slices.Contains(words, "builddir")
}

// targetTask is the task build for one target, which goes behind an option.
func targetTask(tasks []Task, name, option string) (Task, bool) {
	i := slices.IndexFunc(tasks, func(t Task) bool { return t.Name == "build" })
	if i < 0 {
		return Task{}, false
	}
	task := tasks[i]
	task.Name, task.Desc = name, ""
	task.Command = strings.TrimSuffix(task.Command, `"$@"`) + option + text.SingleQuote(name) + ` "$@"`
	return task, true
}

// dirArgument quotes a directory, which must not be taken for an option.
func dirArgument(dir string) string {
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return text.SingleQuote(dir)
}

// freeBuildDir is "build", unless that holds files and lacks the tool's marker.
func freeBuildDir(dir, marker, other string) string {
	usual := filepath.Join(dir, "build")
	entries, err := os.ReadDir(usual)
	if !disk.Exists(usual) || err == nil && len(entries) == 0 || disk.Exists(filepath.Join(usual, marker)) {
		return "build"
	}
	return other
}
