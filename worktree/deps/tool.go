package deps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// tool is a row of the table of tools.
type tool struct {
	plain
	// name is its program, and the prefix of its tasks.
	name string
	// markers are the files, or globs, of which any one gives a folder its tasks. If when is
	// set, only a file that matches it counts.
	markers []string
	when    string
	role    role
	// code answers in place of the row, for a language that needs more than data.
	code Ecosystem

	// A task runs as `name before TASK after "$@"`. via may choose other words in place of name.
	before, after string
	via           func(dir, root, program string) (words []string)
	// searchesUp is set if it finds its project from a folder below. globs is set if it
	// runs every task that fits a name with a *.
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

	folders []dirRule
	// install is the arguments that fill the first of the folders from the lockfile.
	lockfile, install string
	// caches are below the user's home.
	caches []Cache
}

// role is what a marker says about which folder is the project.
type role int

const (
	// leading ends the search upward.
	leading role = iota
	// part may belong to a larger project, and only counts if it gives tasks.
	part
	// outermost is a part of which only the topmost counts.
	outermost
	// extra lies beside other projects' files, and never counts.
	extra
)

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

// dirRule is one that a tool fills.
type dirRule struct {
	name string
	kind dirKind
	// It only counts beside a marker, if that is set, and with all the names in holds.
	beside bool
	holds  []string
	// private is that of BuildDir.
	private []string
}

// dirKind is zero for an ordinary build folder.
type dirKind int

const (
	// notRelocatable is a build folder that holds its own path where no copy can replace that.
	notRelocatable dirKind = iota + 1
	cache
	packages
)

func toolNamed(name string) *tool {
	if i := slices.IndexFunc(tools(), func(t *tool) bool { return t.name == name }); i >= 0 {
		return tools()[i]
	}
	return &tool{}
}

func (t *tool) ecosystem() Ecosystem { return cmp.Or(t.code, Ecosystem(t)) }

// ruleFor looks a folder up in the table.
func ruleFor(l Listing) (dirRule, bool) {
	name := l.name()
	for _, t := range tools() {
		for _, f := range t.folders {
			if f.name == name && !slices.ContainsFunc(f.holds, l.lacks) &&
				(!f.beside || hasAny(filepath.Dir(l.Path), t.markers...)) {
				return f, true
			}
		}
	}
	return dirRule{}, false
}

func (t *tool) Manifest() string { return t.markers[0] }

func (t *tool) Call(dir, root, prefix, name string) (Task, bool) {
	if prefix != t.name {
		return Task{}, false
	}
	return t.task(t.program(dir, root), name), true
}

func (t *tool) Folders() []string {
	if t.install == "" {
		return nil
	}
	return []string{t.folders[0].name}
}

func (t *tool) Marks() []string { return t.markers }

func (t *tool) Dependencies(dir, root string) (Dependencies, bool) {
	if t.install == "" {
		return Dependencies{}, false
	}
	for _, at := range upward(dir, root) {
		if lockfile := firstOf(at, t.lockfile); hasAny(at, t.markers...) && hasAny(at, t.lockfile, t.Folders()[0]) {
			return Dependencies{
				Dir: at, Manifest: t.Manifest(), Lockfile: lockfile, InstallDir: t.Folders()[0], Single: true,
			}, true
		}
	}
	return Dependencies{}, false
}

func (t *tool) Installs(command string) bool {
	verb, _, _ := strings.Cut(t.install, " ")
	return verb != "" && strings.Contains(command, t.name+" "+verb)
}

func (t *tool) Install(dir, root, _ string) (Install, bool) {
	d, _ := t.Dependencies(dir, root)
	return Install{
		Dir: d.Dir, Tool: t.name, Command: t.name + " " + t.install, Key: []string{t.lockfile}, OnDemand: true,
	}, d.Lockfile != ""
}

func (t *tool) Caches(home, _ string) []Cache {
	caches := slices.Clone(t.caches)
	for i := range caches {
		caches[i].Dir = filepath.Join(home, caches[i].Dir)
	}
	return caches
}

// program is the words that start the tool in a folder.
func (t *tool) program(dir, root string) []string {
	if t.via == nil {
		return []string{t.name}
	}
	return t.via(dir, root, t.name)
}

// wrapper prefers the project's script of this name, which a subproject has above it.
func wrapper(script string) func(dir, root, program string) []string {
	return func(dir, root, program string) []string {
		for i, at := range upward(dir, root) {
			if path := cmp.Or(strings.Repeat("../", i), "./") + script; isProgram(filepath.Join(at, script)) {
				return []string{path}
			} else if disk.Exists(filepath.Join(at, script)) {
				return []string{"sh", path}
			}
		}
		return []string{program}
	}
}

// viaBundler runs a program from the project's bundle, if that has it.
func viaBundler(dir, _, program string) []string {
	files := append(matching(dir, "*.gemspec"), filepath.Join(dir, "Gemfile"), filepath.Join(dir, "Gemfile.lock"))
	names := func(file string) bool { return hasMatch(`["']`+program+`["']|\s`+program+` \(`, textOf(file)) }
	if hasAny(dir, "Gemfile") && slices.ContainsFunc(files, names) {
		return []string{"bundle", "exec", program}
	}
	return []string{program}
}

// viaPython runs a program from the project's environment, if that has it.
func viaPython(dir, root, program string) []string {
	d, _ := python{}.Dependencies(dir, root)
	manager := map[string]string{uvLock: "uv", poetryLock: "poetry"}[d.Lockfile]
	installed := filepath.Join(d.Dir, d.InstallDir, "bin", program)
	distribution := strings.Replace(program, "poe", "poethepoet", 1)
	switch {
	case manager != "" && strings.Contains(textOf(d.Dir, d.Lockfile), "\nname = \""+distribution+`"`):
		return []string{manager, "run", program}
	case d.Dir != "" && disk.Exists(installed):
		installed, _ = filepath.Rel(dir, installed)
		return []string{installed}
	default:
		return []string{program}
	}
}
