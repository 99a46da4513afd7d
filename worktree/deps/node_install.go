package deps

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/internal/disk"
)

// nodeManager is the package manager of a Node project.
type nodeManager struct {
	// Dir is the directory of the lockfile, or else of package.json.
	Dir string
	// Lockfile is a file's name, or empty.
	Lockfile string
	Tool     string
	// Install installs without changing or writing a lockfile.
	Install string
}

func managers() []nodeManager {
	const npmCI = "npm ci --prefer-offline --no-audit --no-fund"
	return []nodeManager{
		{Lockfile: "pnpm-lock.yaml", Tool: "pnpm", Install: "pnpm install --frozen-lockfile --prefer-offline"},
		{Lockfile: "yarn.lock", Tool: "yarn", Install: "yarn install --frozen-lockfile"},
		{Lockfile: "bun.lock", Tool: "bun", Install: "bun install --frozen-lockfile"},
		{Lockfile: "bun.lockb", Tool: "bun", Install: "bun install --frozen-lockfile"},
		{Lockfile: "npm-shrinkwrap.json", Tool: "npm", Install: npmCI},
		{Lockfile: "package-lock.json", Tool: "npm", Install: npmCI},
	}
}

// findManager finds the manager that a package.json names, or else that of the lockfile. In a monorepo
// both are above dir.
func findManager(dir, root string) (nodeManager, bool) {
	if !disk.Exists(filepath.Join(dir, packageFile)) {
		return nodeManager{}, false
	}
	var named, version string
	for _, at := range upward(dir, root) {
		if named == "" {
			named, version = namedManager(at)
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
	return nodeManager{Dir: dir, Tool: tool, Install: install}, true
}

// namedManager is the one that the package.json in dir asks for, if devtask knows it.
func namedManager(dir string) (tool, version string) {
	manifest := readJSON[struct {
		PackageManager string
		DevEngines     struct {
			PackageManager struct{ Name, Version string }
		}
	}](dir, packageFile)
	engine := manifest.DevEngines.PackageManager
	tool, version, _ = strings.Cut(cmp.Or(manifest.PackageManager, engine.Name+"@"+engine.Version), "@")
	if !slices.ContainsFunc(managers(), func(m nodeManager) bool { return m.Tool == tool }) {
		return "", ""
	}
	return tool, version
}

func isModernYarn(version string) bool { return hasMatch(`^\D*(?:[2-9]|1\d)`, version) }

// topManager is findManager, with the top of the workspace as Dir also where no lockfile marks that.
func topManager(dir, root string) (nodeManager, bool) {
	manager, found := findManager(dir, root)
	if found && manager.Lockfile == "" {
		manager.Dir = workspaceOf(dir, root)
	}
	return manager, found
}

func nodeDependencies(dir, root string) (Dependencies, bool) {
	manager, found := topManager(dir, root)
	return Dependencies{
		Dir: manager.Dir, Manifest: packageFile, Lockfile: manager.Lockfile, InstallDir: nodeModules,
		Others: []string{huskyHooks}, Patches: "patches",
	}, found
}

func nodeInstalls(command string) bool {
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

// needsNodeInstall reports whether the package.json in dir names anything to install.
func needsNodeInstall(dir string) bool {
	source, err := readText(filepath.Join(dir, packageFile))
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

func nodeInstall(dir, root, _ string) (Install, bool) {
	manager, found := topManager(dir, root)
	// Without the other members, the install would take their names for those of published packages.
	if !found || !needsNodeInstall(manager.Dir) || isInOuterWorkspace(root) {
		return Install{}, false
	}
	key := []string{
		cmp.Or(manager.Lockfile, packageFile), packageFile, ".npmrc", ".yarnrc", ".yarnrc.yml", ".yarn/patches",
		"pnpm-workspace.yaml", ".pnpmfile.cjs", "bunfig.toml", "patches", ".nvmrc", ".node-version",
	}
	return Install{Dir: manager.Dir, Tool: manager.Tool, Command: manager.Install, Key: key, Runtime: "node"}, true
}

// workspaceOf is the nearest directory whose workspaces have dir, or else dir.
func workspaceOf(dir, root string) string {
	for _, above := range upward(dir, root)[1:] {
		manifest := readJSON[struct{ Workspaces workspaceGlobs }](above, packageFile)
		rel, _ := filepath.Rel(above, dir)
		if manifest.Workspaces.have(rel) {
			return above
		}
	}
	return dir
}

// isInOuterWorkspace reports whether the package at the top of a repository is part of a workspace above that.
func isInOuterWorkspace(root string) bool { return workspaceOf(root, "/") != root }

// workspaceGlobs are the workspaces of a package.json: a list, or a list under "packages".
type workspaceGlobs []string

// UnmarshalJSON implements json.Unmarshaler.
func (w *workspaceGlobs) UnmarshalJSON(data []byte) error {
	var nested struct{ Packages []string }
	if json.Unmarshal(data, &nested) == nil {
		*w = nested.Packages
		return nil
	}
	return json.Unmarshal(data, (*[]string)(w))
}

// have reports whether the globs include a directory, by npm's rules: a glob with "!" excludes wherever it stands,
// unless it matches a later glob. It is false if an exclusion uses syntax that only npm can read; npm then finds
// the top by itself.
func (w workspaceGlobs) have(dir string) bool {
	extended := regexp.MustCompile(`[@?*+!]\(`)
	var included, excluded []string
	for _, written := range w {
		glob, isNegated := readWorkspaceGlob(written)
		switch {
		case isNegated && extended.MatchString(glob):
			return false
		case isNegated:
			excluded = append(excluded, glob)
		default:
			included = append(included, glob)
			excluded = slices.DeleteFunc(excluded, matcherOf(glob))
		}
	}
	includes := func(glob string) bool { return matcherOf(dir)(glob) && namesHiddenParts(glob, dir) }
	return slices.ContainsFunc(included, includes) && !slices.ContainsFunc(excluded, matcherOf(dir))
}

func readWorkspaceGlob(written string) (glob string, isNegated bool) {
	glob = strings.TrimLeft(written, "!")
	isNegated = (len(written)-len(glob))%2 == 1
	oneOf := regexp.MustCompile(`@\([^()]*\)`) // @(a|b) means {a,b}
	glob = oneOf.ReplaceAllStringFunc(glob, strings.NewReplacer("@(", "{", "|", ",", ")", "}").Replace)
	return filepath.Join(".", strings.ReplaceAll(glob, `\`, "/")), isNegated
}

// namesHiddenParts is false if a wildcard would have to match a name that starts with a dot.
func namesHiddenParts(glob, dir string) bool {
	named := strings.Split(glob, "/")
	isUnnamed := func(part string) bool { return strings.HasPrefix(part, ".") && !slices.Contains(named, part) }
	return !slices.ContainsFunc(strings.Split(dir, "/"), isUnnamed)
}

func matcherOf(path string) func(glob string) bool {
	return func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) }
}
