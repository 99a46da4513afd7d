// Package deps holds all that devtask knows of languages and their tools. The engine names
// none of them. Each is a row in table.go, and one that needs more than data has files named after it.
//
// An ecosystem only reads files. It never runs the project's code.
package deps

import (
	"path/filepath"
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
	// Call hands any name to the tool that has this prefix, if that is one of its own.
	Call(dir, root, prefix, name string) (Task, bool)
	// BuildDir says whether one of its tools fills a folder. It reads no file.
	BuildDir(folder Listing) (BuildDir, bool)
	// Folders lists the names under which a project may keep what it installs.
	Folders() []string
	// Others are globs for the other paths that an install writes.
	Others() []string
	// Marks are the names of the files beside which such a folder may be.
	Marks() []string
	// Dependencies says where the project that dir belongs to keeps what it installs.
	Dependencies(dir, root string) (Dependencies, bool)
	// Matches reports whether what is installed in one copy of a project is what another
	// copy locks.
	Matches(d Dependencies, installed, locked string) bool
	// Installs reports whether a shell command plainly fills the folder of dependencies.
	Installs(command string) bool
	// Install says how to get the dependencies into a folder of this name, unless it cannot or need not.
	Install(dir, root, folder string) (Install, bool)
	// Adapt says what its tools need to work on a worktree, and on nothing of the checkout.
	Adapt(scene Worktree) (Adaptation, error)
	// Caches lists what the tools write outside a project, given the user's home and
	// cache folders.
	Caches(home, cache string) []Cache
	// Starter says what `devtask init` should write. Only its Packages count for a
	// folder that lacks the manifest.
	Starter(dir, root string) Starter
}

// All lists the ecosystems, in the order in which their tasks claim names.
func All() (all []Ecosystem) {
	for _, t := range tools() {
		all = append(all, t.ecosystem())
	}
	return all
}

// Source is an ecosystem with the files, or globs, of which any one gives a folder its tasks.
type Source struct {
	Ecosystem
	Name    string
	Markers []string
	// IsLeading is set if a marker ends the search for a project's folder, and IsExtra if it has no say in that.
	IsLeading, IsExtra bool
}

// Sources lists them in the order of All.
func Sources() (all []Source) {
	for _, t := range tools() {
		all = append(all, Source{t.ecosystem(), t.name, t.markers, t.role == leading, t.role == extra})
	}
	return all
}

// Markers lists the globs for the files in which the tools have their tasks.
func Markers() (all []string) {
	for _, t := range tools() {
		all = append(all, t.markers...)
	}
	return all
}

// Fallback picks, among folders that go upward to root, the project of an ecosystem whose
// markers are often only parts of a larger project.
func Fallback(folders []string, root string) (dir string, found bool) {
	for i, folder := range folders {
		for _, t := range tools() {
			isProject := func(dir string) bool {
				if !hasAny(dir, t.markers...) {
					return false
				}
				tasks, err := t.ecosystem().Tasks(dir, root)
				return len(tasks) > 0 || err != nil
			}
			if t.role == part && isProject(folder) ||
				t.role == outermost && isProject(folder) && !slices.ContainsFunc(folders[i+1:], isProject) {
				return folder, true
			}
		}
	}
	return "", false
}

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
	// Prefix tells it from another tool's task of the same name. It is Tool if empty.
	Prefix string
	// Outputs are globs for what it makes for the user. Products are globs for what it
	// makes that is no source, whether git ignores it or not.
	Outputs, Products []string
	// Source is the file in the project's folder that defines it, if that is not the manifest.
	Source  string
	Aliases []string
	// Guessed is set if nobody wrote it: projects of its kind usually have it.
	Guessed bool
	// Hidden keeps it out of lists. It can still be called.
	Hidden bool
	// Globbed is set if its tool runs it for a name with a * that fits.
	Globbed bool
}

// Dependencies is where a project keeps what it has installed.
type Dependencies struct {
	// Dir is the top of the project. Each folder in it that has Manifest is a package.
	Dir      string `json:"dir"`
	Manifest string `json:"manifest"`
	// Lockfile is in Dir, or empty.
	Lockfile string `json:"lockfile,omitempty"`
	// InstallDir is the name under which a package has its dependencies.
	InstallDir string `json:"folder"`
	// Others are the other paths in Dir that an install writes.
	Others []string `json:"others,omitempty"`
	// Patches is a folder in Dir whose files an install applies, if any.
	Patches string `json:"patches,omitempty"`
	// Single is set when Dir is the only package.
	Single bool `json:"single,omitempty"`
	// Apart are the projects below Dir that have dependencies of their own.
	Apart []string `json:"apart,omitempty"`
}

// Install is a command that installs dependencies, and changes no lockfile.
type Install struct {
	Dir           string
	Tool, Command string
	// Key are the paths in Dir that decide what it installs, beside the packages' manifests.
	Key []string
	// Runtime is a program whose version decides that too.
	Runtime string
	// OnDemand is set when the tasks may as well use packages from elsewhere. It then only
	// runs for a user who has the folder, or a command that names Tool.
	OnDemand bool
	// Bundled is set when Tool comes with Runtime, and need not be on the PATH.
	Bundled bool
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

func (plain) BuildDir(Listing) (BuildDir, bool)             { return BuildDir{}, false }
func (plain) Folders() []string                             { return nil }
func (plain) Others() []string                              { return nil }
func (plain) Marks() []string                               { return nil }
func (plain) Dependencies(_, _ string) (Dependencies, bool) { return Dependencies{}, false }
func (plain) Matches(_ Dependencies, _, _ string) bool      { return false }
func (plain) Installs(string) bool                          { return false }
func (plain) Install(_, _, _ string) (Install, bool)        { return Install{}, false }
func (plain) Adapt(Worktree) (Adaptation, error)            { return Adaptation{}, nil }
func (plain) Caches(_, _ string) []Cache                    { return nil }
func (plain) Starter(_, _ string) Starter                   { return Starter{} }

// ViaTool is a task that runs as `tool [before] name [after] "$@"`.
func ViaTool(tool, before, name, after, desc string) Task {
	words := []string{tool, before, text.SingleQuote(name), after, `"$@"`}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	kinds := map[string]string{"test": "test", "build": "compile"}
	return Task{Name: name, Desc: desc, Tool: tool, Command: strings.Join(words, " "), Kind: kinds[name]}
}

// IsInstalled reports whether a path is, or lies in, a folder of installed packages.
func IsInstalled(path string) bool {
	return IsFilledByTasks(path) || slices.Contains(strings.Split(path, "/"), nodeModules) ||
		disk.Exists(filepath.Join(path, venvConfig))
}
