// Package deps holds all that devtask knows about languages and their tools, so that no other package names one.
//
// Each tool is an [Ecosystem], a row in table.go. Most rows are only data. A language that needs code has files
// named after it, whose functions its row lists. A row answers four questions:
//
//   - Which tasks does a project have? (tasks.go)
//   - Where are its dependencies, and which command installs them? (install.go)
//   - Which directories hold builds, caches or packages? (dirs.go)
//   - What must change for the tool to use a worktree, and nothing of the checkout? (adapt.go)
//
// The package only reads files. It writes none, and never runs the project's code.
package deps

import (
	"path/filepath"
	"slices"
)

// Ecosystem is a tool, or a language with its tools. In each method, dir is a directory of a project, and
// root is the top of its repository.
type Ecosystem struct {
	// Name is its program, and the prefix of its tasks.
	Name string
	// Markers are the files, or globs, of which any one gives a directory its tasks. If when is
	// set, only a file that matches it counts.
	Markers []string
	when    string
	role    role
	code    code

	// A task runs as `Name before TASK after "$@"`. via may choose other words in place of Name.
	before, after string
	via           func(dir, root, program string) (words []string)
	// searchesUp is set if it finds its project from a subdirectory. globs is set if it
	// runs every task that matches a name with a *.
	searchesUp, globs bool

	// The tasks that the project wrote are the keys of one of the tables in a JSON or TOML
	// marker, what the patterns capture in the marker or in its section, and those that it implies.
	tables, patterns []string
	section          string
	implied          []guess
	allowsComments   bool
	// hidden matches the names that can be called, and are not listed.
	hidden   string
	question question
	guesses  []guess

	// InstallDirs are the names under which a project may keep its installed packages, and InstallOutputs
	// are globs for the other paths that an install writes.
	InstallDirs, InstallOutputs []string
	// projectFiles are the files, other than Markers, that may be next to one of the InstallDirs.
	projectFiles []string
	// installArgs fill the first of the InstallDirs from the lockfile.
	lockfile, installArgs string

	dirs []dirRule
	// homeCache is relative to the user's home directory, and xdgCache to their cache directory.
	homeCache, xdgCache Cache
}

// code holds the functions of a language that needs more than data. Each may be nil. One that is set
// implements the Ecosystem method or package function of the same name, in place of the row's data.
type code struct {
	tasks        func(dir, root string) ([]Task, error)
	call         func(dir, prefix, name string) (Task, bool)
	dependencies func(dir, root string) (Dependencies, bool)
	matches      func(d Dependencies, installed, locked string) bool
	installs     func(command string) bool
	install      func(dir, root, installDir string) (Install, bool)
	buildDir     func(dirListing) (BuildDir, bool)
	adapt        func(Worktree) (Adaptation, error)
	starter      func(dir, root string) Starter
}

// role is what a marker says about which directory is the project.
type role int

const (
	// leading ends the search upward.
	leading role = iota
	// part may belong to a larger project, and only counts if it gives tasks.
	part
	// outermost is a part of which only the topmost counts.
	outermost
	// extra is beside other projects' files, and never counts.
	extra
)

// IsLeading reports whether a marker ends the search for a project's directory.
func (e *Ecosystem) IsLeading() bool { return e.role == leading }

// IsExtra reports whether a marker has no effect on that search.
func (e *Ecosystem) IsExtra() bool { return e.role == extra }

// Manifest is the name of the file that marks a project.
func (e *Ecosystem) Manifest() string { return e.Markers[0] }

// named returns an empty row if no tool has that name.
func named(name string) *Ecosystem {
	if i := slices.IndexFunc(All(), func(e *Ecosystem) bool { return e.Name == name }); i >= 0 {
		return All()[i]
	}
	return &Ecosystem{}
}

// Markers lists the globs for the files in which the tools have their tasks.
func Markers() (all []string) {
	for _, e := range All() {
		all = append(all, e.Markers...)
	}
	return all
}

// Fallback picks, among directories that go upward to root, the project of an ecosystem whose
// markers are often only parts of a larger project.
func Fallback(dirs []string, root string) (dir string, found bool) {
	for i, candidate := range dirs {
		for _, e := range All() {
			isProject := func(dir string) bool {
				if !hasAny(dir, e.Markers...) {
					return false
				}
				tasks, err := e.Tasks(dir, root)
				return len(tasks) > 0 || err != nil
			}
			if e.role == part && isProject(candidate) ||
				e.role == outermost && isProject(candidate) && !slices.ContainsFunc(dirs[i+1:], isProject) {
				return candidate, true
			}
		}
	}
	return "", false
}

// Cache is a directory outside the project, and the variable that moves it.
type Cache struct{ Variable, Dir string }

// Caches lists what the tools write outside a project, given the user's home and cache directories.
func (e *Ecosystem) Caches(home, cache string) (caches []Cache) {
	if c := e.homeCache; c.Dir != "" {
		caches = append(caches, Cache{c.Variable, filepath.Join(home, c.Dir)})
	}
	if c := e.xdgCache; c.Dir != "" {
		caches = append(caches, Cache{c.Variable, filepath.Join(cache, c.Dir)})
	}
	return caches
}

// Starter is an ecosystem's part of a first config.
type Starter struct {
	// Cache is a directory that should survive from run to run.
	Cache string
	// Policy is the whole verify section, without its heading.
	Policy string
	// Packages have tests of their own.
	Packages []Package
}

// Package is a directory, with the command that tests it.
type Package struct{ Dir, Test string }

// Starter says what `devtask init` should write. Only its Packages count for a directory that lacks the manifest.
func (e *Ecosystem) Starter(dir, root string) Starter {
	if e.code.starter == nil {
		return Starter{}
	}
	return e.code.starter(dir, root)
}
