package deps

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// Manager is the package manager of a Node project.
type Manager struct {
	// Dir is the folder of the lockfile, or else of package.json.
	Dir string
	// Lockfile is a file's name, or empty.
	Lockfile string
	Tool     string
	// Install installs without changing or writing a lockfile.
	Install string
}

func managers() []Manager {
	const npmCI = "npm ci --prefer-offline --no-audit --no-fund"
	return []Manager{
		{Lockfile: "pnpm-lock.yaml", Tool: "pnpm", Install: "pnpm install --frozen-lockfile --prefer-offline"},
		{Lockfile: "yarn.lock", Tool: "yarn", Install: "yarn install --frozen-lockfile"},
		{Lockfile: "bun.lock", Tool: "bun", Install: "bun install --frozen-lockfile"},
		{Lockfile: "bun.lockb", Tool: "bun", Install: "bun install --frozen-lockfile"},
		{Lockfile: "npm-shrinkwrap.json", Tool: "npm", Install: npmCI},
		{Lockfile: "package-lock.json", Tool: "npm", Install: npmCI},
	}
}

// Manager finds the manager that a package.json names, or else that of the lockfile. In a monorepo
// both lie above dir.
func (n Node) Manager(dir, root string) (Manager, bool) {
	if !disk.Exists(filepath.Join(dir, n.Manifest())) {
		return Manager{}, false
	}
	var named, version string
	for _, at := range upward(dir, root) {
		if named == "" {
			named, version = n.namedManager(at)
		}
		for _, manager := range managers() {
			if named != "" && manager.Tool != named || !disk.Exists(filepath.Join(at, manager.Lockfile)) {
				continue
			}
			manager.Dir = at
			if manager.Tool == "yarn" && (isModernYarn(version) || disk.Exists(filepath.Join(at, ".yarnrc.yml"))) {
				manager.Install = "yarn install --immutable"
			}
			return manager, true
		}
	}
	tool := cmp.Or(named, "npm")
	install := map[string]string{
		"npm":  "npm install --no-package-lock --prefer-offline --no-audit --no-fund",
		"pnpm": "pnpm install --no-lockfile --prefer-offline",
		"yarn": "yarn install --no-lockfile",
		"bun":  "bun install --no-save",
	}[tool]
	if tool == "yarn" && isModernYarn(version) { // which runs no script without a lockfile
		install = "yarn install --no-immutable"
	}
	return Manager{Dir: dir, Tool: tool, Install: install}, true
}

// namedManager is the one that the package.json in dir asks for, if devtask knows it.
func (n Node) namedManager(dir string) (tool, version string) {
	var manifest struct {
		PackageManager string
		DevEngines     struct {
			PackageManager struct{ Name, Version string }
		}
	}
	_ = json.Unmarshal([]byte(textOf(dir, n.Manifest())), &manifest) // any other names none
	engine := manifest.DevEngines.PackageManager
	tool, version, _ = strings.Cut(cmp.Or(manifest.PackageManager, engine.Name+"@"+engine.Version), "@")
	if !slices.ContainsFunc(managers(), func(m Manager) bool { return m.Tool == tool }) {
		return "", ""
	}
	return tool, version
}

func isModernYarn(version string) bool { return hasMatch(`^\D*(?:[2-9]|1\d)`, version) }

// topManager is Manager, with the top of the workspace as Dir also where no lockfile marks that.
func (n Node) topManager(dir, root string) (Manager, bool) {
	manager, found := n.Manager(dir, root)
	if found && manager.Lockfile == "" {
		manager.Dir = n.workspaceOf(dir, root)
	}
	return manager, found
}

// Layout is where any Node project in dir has its dependencies.
func (n Node) Layout(dir, lockfile string) Dependencies {
	return Dependencies{
		Dir: dir, Manifest: n.Manifest(), Lockfile: lockfile, InstallDir: nodeModules, Others: n.Others(),
		Patches: "patches",
	}
}

// Dependencies implements Ecosystem.
func (n Node) Dependencies(dir, root string) (Dependencies, bool) {
	manager, found := n.topManager(dir, root)
	return n.Layout(manager.Dir, manager.Lockfile), found
}

// Folders implements Ecosystem.
func (Node) Folders() []string { return []string{nodeModules} }

// Others implements Ecosystem.
func (Node) Others() []string { return []string{".husky/_"} }

// Marks implements Ecosystem.
func (n Node) Marks() []string { return []string{n.Manifest()} }

// Installs implements Ecosystem.
func (Node) Installs(command string) bool {
	const (
		withVerb = `(?:npm|pnpm|yarn|bun)\s(?:[^;&|\n]*\s)?(?:ci|install|i)(?:[ \t\r)][^;&|\n]*)?(?:$|[;&|])`
		bareYarn = `yarn\s*(?:$|[;&)]|--)`
	)
	fillsProject := func(call string) bool {
		call, _, _ = strings.Cut(call, " #")
		isGlobal := strings.Contains(call, " -g") || strings.Contains(call, " --global")
		isScript := strings.Contains(call, " run ")
		return !isGlobal && !isScript
	}
	return slices.ContainsFunc(captures(`(?m)\b(`+withVerb+`|`+bareYarn+`)`, command), fillsProject)
}

// NeedsInstall reports whether the package.json in dir names anything to install.
func (n Node) NeedsInstall(dir string) bool {
	source, err := readText(filepath.Join(dir, n.Manifest()))
	var manifest struct {
		Dependencies, DevDependencies, OptionalDependencies map[string]json.RawMessage
		Workspaces                                          json.RawMessage
	}
	if err != nil || json.Unmarshal([]byte(source), &manifest) != nil {
		return false
	}
	named := len(manifest.Dependencies) + len(manifest.DevDependencies) + len(manifest.OptionalDependencies)
	return named > 0 || len(manifest.Workspaces) > 0 || disk.Exists(filepath.Join(dir, "pnpm-workspace.yaml"))
}

// Install implements Ecosystem.
func (n Node) Install(dir, root, _ string) (Install, bool) {
	manager, found := n.topManager(dir, root)
	// Without the other members, the install would take their names for those of published packages.
	if !found || !n.NeedsInstall(manager.Dir) || n.isInOuterWorkspace(root) {
		return Install{}, false
	}
	key := []string{
		cmp.Or(manager.Lockfile, n.Manifest()), n.Manifest(), ".npmrc", ".yarnrc", ".yarnrc.yml", ".yarn/patches",
		"pnpm-workspace.yaml", ".pnpmfile.cjs", "bunfig.toml", "patches", ".nvmrc", ".node-version",
	}
	return Install{Dir: manager.Dir, Tool: manager.Tool, Command: manager.Install, Key: key, Runtime: "node"}, true
}

// Caches implements Ecosystem.
func (Node) Caches(home, _ string) []Cache {
	return []Cache{{Variable: "npm_config_cache", Dir: filepath.Join(home, ".npm")}}
}
