package deps

import (
	"slices"
	"strings"
)

// Dependencies is where a project keeps what it has installed.
type Dependencies struct {
	// Dir is the top of the project. Each directory in it that has Manifest is a package.
	Dir      string `json:"dir"`
	Manifest string `json:"manifest"`
	// Lockfile is in Dir, or empty.
	Lockfile string `json:"lockfile,omitempty"`
	// InstallDir is the name under which a package has its dependencies.
	InstallDir string `json:"folder"`
	// Others are the other paths in Dir that an install writes.
	Others []string `json:"others,omitempty"`
	// Patches is a directory in Dir whose files an install applies, if any.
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
	// runs for a user who has the directory, or a command that names Tool.
	OnDemand bool
	// Bundled is set when Tool comes with Runtime, and need not be on the PATH.
	Bundled bool
}

// ProjectFiles lists the files next to which one of the InstallDirs may be.
func (e *Ecosystem) ProjectFiles() []string { return slices.Concat(e.Markers, e.projectFiles) }

// Dependencies says where the project that dir belongs to keeps what it installs.
func (e *Ecosystem) Dependencies(dir, root string) (Dependencies, bool) {
	if e.code.dependencies != nil {
		return e.code.dependencies(dir, root)
	}
	if e.installArgs == "" {
		return Dependencies{}, false
	}
	for _, at := range upward(dir, root) {
		if hasAny(at, e.Markers...) && hasAny(at, e.lockfile, e.InstallDirs[0]) {
			return Dependencies{
				Dir: at, Manifest: e.Manifest(), Lockfile: firstOf(at, e.lockfile), InstallDir: e.InstallDirs[0],
				Single: true,
			}, true
		}
	}
	return Dependencies{}, false
}

// Matches reports whether what is installed in one copy of the project is what another copy locks.
// It is false where that cannot be told.
func (d Dependencies) Matches(installed, locked string) bool {
	return slices.ContainsFunc(All(), func(e *Ecosystem) bool {
		return e.Manifest() == d.Manifest && e.code.matches != nil && e.code.matches(d, installed, locked)
	})
}

// Installs reports whether a shell command clearly installs the dependencies.
func (e *Ecosystem) Installs(command string) bool {
	if e.code.installs != nil {
		return e.code.installs(command)
	}
	verb, _, _ := strings.Cut(e.installArgs, " ")
	return verb != "" && strings.Contains(command, e.Name+" "+verb)
}

// Install says how to install the dependencies into installDir, unless that is impossible or needless.
func (e *Ecosystem) Install(dir, root, installDir string) (Install, bool) {
	if e.code.install != nil {
		return e.code.install(dir, root, installDir)
	}
	d, _ := e.Dependencies(dir, root)
	return Install{
		Dir: d.Dir, Tool: e.Name, Command: e.Name + " " + e.installArgs, Key: []string{e.lockfile}, OnDemand: true,
	}, d.Lockfile != ""
}
