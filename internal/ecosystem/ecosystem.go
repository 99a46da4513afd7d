// Package ecosystem holds all that devtask knows of languages and their tools, one
// file for each. The engine names none of them. To add one, write its file and list
// it in All.
//
// An ecosystem only reads files. It never runs the project's code.
package ecosystem

import (
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/text"
)

// Ecosystem is a language with its tools. In each method dir is a folder of a
// project, and root is the top of its repository.
type Ecosystem interface {
	// Manifest is the name of the file that marks a project.
	Manifest() string
	// Tasks lists what a folder with the manifest can run.
	Tasks(dir, root string) ([]Task, error)
	// BuildFolder says whether one of its tools fills a folder. It reads no file.
	BuildFolder(folder Listing) (BuildFolder, bool)
	// Dependencies says where the project that dir belongs to keeps what it installs.
	Dependencies(dir, root string) (Dependencies, bool)
	// Install says how to get those, unless there are none to get.
	Install(dir, root string) (Install, bool)
	// Caches lists what the tools write outside a project, given the user's home and
	// cache folders.
	Caches(home, cache string) []Cache
	// Starter says what `devtask init` should write. Only its Packages count for a
	// folder that lacks the manifest.
	Starter(dir, root string) Starter
}

// All lists the ecosystems, in the order in which their tasks claim names.
func All() []Ecosystem { return []Ecosystem{Node{}, golang{}, rust{}} }

// Of returns the ecosystem that has this manifest.
func Of(manifest string) (Ecosystem, bool) {
	all := All()
	i := slices.IndexFunc(all, func(e Ecosystem) bool { return e.Manifest() == manifest })
	if i < 0 {
		return nil, false
	}
	return all[i], true
}

// Task is a task of another tool.
type Task struct {
	Name, Desc string
	// Command is a shell command that hands "$@" to Tool.
	Command, Tool string
	Kind          string
}

// Dependencies is where a project keeps what it has installed.
type Dependencies struct {
	// Dir is the top of the project. Each folder in it that has Manifest is a package.
	Dir      string `json:"dir"`
	Manifest string `json:"manifest"`
	// Lockfile is in Dir, or empty.
	Lockfile string `json:"lockfile,omitempty"`
	// Folder is the name under which a package has its dependencies.
	Folder string `json:"folder"`
	// Others are the other paths in Dir that an install writes.
	Others []string `json:"others,omitempty"`
}

// Install is a command that installs dependencies, and changes no lockfile.
type Install struct {
	Dir           string
	Tool, Command string
	// Key are the paths in Dir that decide what it installs, beside the packages' manifests.
	Key []string
	// Runtime is a program whose version decides that too.
	Runtime string
}

// Cache is a folder outside the project, and the variable that moves it.
type Cache struct{ Variable, Dir string }

// Starter is an ecosystem's part of a first config.
type Starter struct {
	// Cache is a folder that should survive from run to run.
	Cache string
	// Policy is the whole verify section, without its heading.
	Policy string
	// Packages have tests of their own.
	Packages []Package
}

// Package is a folder, with the command that tests it.
type Package struct{ Dir, Test string }

// plain is embedded by an ecosystem for the questions to which it has no answer.
type plain struct{}

func (plain) BuildFolder(Listing) (BuildFolder, bool)       { return BuildFolder{}, false }
func (plain) Dependencies(_, _ string) (Dependencies, bool) { return Dependencies{}, false }
func (plain) Install(_, _ string) (Install, bool)           { return Install{}, false }
func (plain) Caches(_, _ string) []Cache                    { return nil }
func (plain) Starter(_, _ string) Starter                   { return Starter{} }

// ViaTool is a task that runs as `tool [before] name [after] "$@"`.
func ViaTool(tool, before, name, after, desc string) Task {
	words := []string{tool, before, text.SingleQuote(name), after, `"$@"`}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	kinds := map[string]string{"test": "test", "build": "compile"}
	return Task{Name: name, Desc: desc, Tool: tool, Command: strings.Join(words, " "), Kind: kinds[name]}
}

func readText(path string) (string, error) {
	const longest = 4 << 20
	data, err := disk.ReadRegular(path, longest)
	return text.Decode(data), err
}
