package ecosystem

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/internal/disk"
)

const nodeModules = "node_modules"

// Node is JavaScript with npm, pnpm, yarn or bun.
type Node struct{}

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

// Manager finds the manager by its lockfile. In a monorepo that lies above dir.
func (n Node) Manager(dir, root string) (Manager, bool) {
	if !disk.Exists(filepath.Join(dir, n.Manifest())) {
		return Manager{}, false
	}
	for at := dir; ; at = filepath.Dir(at) {
		for _, manager := range managers() {
			if !disk.Exists(filepath.Join(at, manager.Lockfile)) {
				continue
			}
			manager.Dir = at
			if manager.Tool == "yarn" && disk.Exists(filepath.Join(at, ".yarnrc.yml")) {
				manager.Install = "yarn install --immutable"
			}
			return manager, true
		}
		if at == root || root == "" || at == filepath.Dir(at) {
			const install = "npm install --no-package-lock --prefer-offline --no-audit --no-fund"
			return Manager{Dir: dir, Tool: "npm", Install: install}, true
		}
	}
}

// Manifest implements Ecosystem.
func (Node) Manifest() string { return "package.json" }

type packageJSON struct {
	Scripts json.RawMessage
	Info    json.RawMessage `json:"scripts-info"`
}

// Tasks implements Ecosystem.
func (n Node) Tasks(dir, root string) ([]Task, error) {
	source, err := readText(filepath.Join(dir, n.Manifest()))
	if err != nil {
		return nil, err
	}
	var manifest packageJSON
	if err := json.Unmarshal([]byte(source), &manifest); err != nil {
		return nil, err
	}
	var scripts, info map[string]string
	_ = json.Unmarshal(manifest.Scripts, &scripts) // entries that are not text are comments
	_ = json.Unmarshal(manifest.Info, &info)
	manager, _ := n.Manager(dir, root)
	var tasks []Task
	for _, name := range keysInOrder(manifest.Scripts) {
		isHook := func(prefix string) bool {
			main, ok := strings.CutPrefix(name, prefix)
			return ok && scripts[main] != ""
		}
		if scripts[name] != "" && !strings.HasPrefix(name, "//") {
			task := script(manager.Tool, name)
			task.Desc, task.Hidden = cmp.Or(info[name], scripts[name]), isHook("pre") || isHook("post")
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// Call implements Ecosystem.
func (Node) Call(_, prefix, name string) (Task, bool) {
	return script(prefix, name), slices.ContainsFunc(managers(), func(m Manager) bool { return m.Tool == prefix })
}

func script(tool, name string) Task {
	if tool == "npm" {
		return ViaTool(tool, "run", name, "--", "")
	}
	return ViaTool(tool, "run", name, "", "")
}

func keysInOrder(object json.RawMessage) []string {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') {
		return nil
	}
	var keys []string
	for decoder.More() {
		token, _ := decoder.Token()
		if key, ok := token.(string); ok && decoder.Decode(new(json.RawMessage)) == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// Layout is where any Node project in dir has its dependencies.
func (n Node) Layout(dir, lockfile string) Dependencies {
	return Dependencies{
		Dir: dir, Manifest: n.Manifest(), Lockfile: lockfile, Folder: nodeModules, Others: n.Others(),
		Patches: "patches",
	}
}

// Dependencies implements Ecosystem.
func (n Node) Dependencies(dir, root string) (Dependencies, bool) {
	manager, found := n.Manager(dir, root)
	if found && manager.Lockfile == "" {
		manager.Dir = n.workspaceOf(dir, root)
	}
	return n.Layout(manager.Dir, manager.Lockfile), found
}

// workspaceOf is the nearest folder whose workspaces have dir, or else dir.
func (n Node) workspaceOf(dir, root string) string {
	for _, above := range upward(dir, root)[1:] {
		var manifest struct{ Workspaces []string }
		_ = json.Unmarshal([]byte(textOf(above, n.Manifest())), &manifest) // any other has none
		rel, _ := filepath.Rel(above, dir)
		has := func(glob string) bool { return doublestar.MatchUnvalidated(filepath.Clean(glob), rel) }
		if slices.ContainsFunc(manifest.Workspaces, has) {
			return above
		}
	}
	return dir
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
		isGlobal := strings.Contains(call, " -g") || strings.Contains(call, " --global")
		isScript := strings.Contains(call, " run ")
		return !isGlobal && !isScript
	}
	return slices.ContainsFunc(captures(`(?m)\b(`+withVerb+`|`+bareYarn+`)`, command), fillsProject)
}

// Adapt implements Ecosystem.
func (n Node) Adapt(scene Scene) (Adapted, error) {
	named := func(dir string) []string {
		source := textOf(dir, n.Manifest())
		if !strings.Contains(source, "../") {
			return nil
		}
		var manifest struct{ Dependencies, DevDependencies, OptionalDependencies, Resolutions map[string]string }
		_ = json.Unmarshal([]byte(source), &manifest) // the tool itself will say what is wrong
		var paths []string
		for _, group := range []map[string]string{
			manifest.Dependencies, manifest.DevDependencies, manifest.OptionalDependencies, manifest.Resolutions,
		} {
			for _, version := range group {
				for _, protocol := range []string{"file:", "link:", "portal:"} {
					version = strings.TrimPrefix(version, protocol)
				}
				if strings.HasPrefix(version, ".") {
					paths = append(paths, version)
				}
			}
		}
		return paths
	}
	return Adapted{Live: scene.outside(scene.FoldersWith(n.Manifest()), named), Variables: turboCache(scene)}, nil
}

// turboCache keeps Turborepo from its habit in a worktree, which is to use the checkout's cache.
func turboCache(scene Scene) []string {
	const variable = "TURBO_CACHE_DIR"
	folders := slices.Concat(scene.FoldersWith("turbo.json"), scene.FoldersWith("turbo.jsonc"))
	hasOwn := func(dir string) bool {
		settings := textOf(scene.Tree, dir, "turbo.json") + textOf(scene.Tree, dir, "turbo.jsonc")
		return strings.Contains(settings, `"cacheDir"`)
	}
	if len(folders) == 0 || scene.Env.Get(variable) != "" || slices.ContainsFunc(folders, hasOwn) {
		return nil
	}
	return []string{variable + "=.turbo/cache"}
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
	manager, found := n.Manager(dir, root)
	if found && manager.Lockfile == "" {
		manager.Dir = n.workspaceOf(dir, root)
	}
	if !found || !n.NeedsInstall(manager.Dir) {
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

// Starter implements Ecosystem.
func (n Node) Starter(dir, root string) Starter {
	manager, _ := n.Manager(dir, root)
	manifests, _ := doublestar.Glob(os.DirFS(dir), "{packages,apps,libs,services}/*/"+n.Manifest())
	var starter Starter
	for _, manifest := range manifests {
		folder := filepath.Dir(manifest)
		tasks, _ := n.Tasks(filepath.Join(dir, folder), root)
		if slices.ContainsFunc(tasks, func(t Task) bool { return t.Name == "test" }) {
			test := cmp.Or(manager.Tool, "npm") + " run test"
			starter.Packages = append(starter.Packages, Package{Dir: folder, Test: test})
		}
	}
	return starter
}

// BuildFolder implements Ecosystem.
func (Node) BuildFolder(folder Listing) (BuildFolder, bool) {
	switch folder.name() {
	case ".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".astro":
		return BuildFolder{}, folder.parent() == nodeModules
	case "cache":
		return BuildFolder{}, slices.Contains([]string{".next", ".angular", ".nx", ".turbo"}, folder.parent())
	case ".parcel-cache", ".swc":
		return BuildFolder{}, true
	}
	return BuildFolder{}, false
}

// isNodeLedger is true of the record that `tsc --build` keeps.
func isNodeLedger(name string) bool { return strings.HasSuffix(name, ".tsbuildinfo") }
