package deps

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const nodeModules = "node_modules"

// npmPlaceholder matches the script that `npm init` writes, also where it was changed to pass.
const npmPlaceholder = `(?i)^echo ["']?(?:\w+: )?no tests? specified["']?(?: *(?:&&|;) *exit \d)?$`

// Node is JavaScript with npm, pnpm, yarn or bun.
type Node struct{}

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
	if err := decodeJSON(source, &manifest); err != nil {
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
		isPlaceholder := name == "test" && hasMatch(npmPlaceholder, scripts[name])
		if scripts[name] != "" && !strings.HasPrefix(name, "//") && !isPlaceholder {
			task := script(manager.Tool, name)
			task.Desc, task.Hidden = cmp.Or(info[name], scripts[name]), isHook("pre") || isHook("post")
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// Call implements Ecosystem.
func (Node) Call(_, _, prefix, name string) (Task, bool) {
	return script(prefix, name), slices.ContainsFunc(managers(), func(m Manager) bool { return m.Tool == prefix })
}

func script(tool, name string) Task {
	if tool == "npm" {
		return ViaTool(tool, "run", name, "--", "")
	}
	return ViaTool(tool, "run", name, "", "")
}

// Adapt implements Ecosystem.
func (n Node) Adapt(scene Worktree) (Adaptation, error) {
	packages := scene.DirsWith(n.Manifest())
	adapted := Adaptation{Live: scene.pathsOutside(packages, n.paths)}
	if slices.Contains(packages, ".") && n.isInOuterWorkspace(scene.Checkout) {
		adapted.Notice = "Your checkout is part of a workspace above it, whose packages lead to your own files. " +
			"So this run has none of those. If it needs them, use -i."
	}
	return adapted, nil
}

// paths lists the folders that a package installs from.
func (n Node) paths(dir string) []string {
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

// BuildDir implements Ecosystem.
func (Node) BuildDir(folder Listing) (BuildDir, bool) {
	switch folder.name() {
	case ".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".astro":
		return BuildDir{IsCache: true}, folder.parent() == nodeModules
	case "cache":
		tools := []string{".next", ".angular", ".nx", ".turbo"}
		return BuildDir{IsCache: true}, slices.Contains(tools, folder.parent())
	case ".parcel-cache", ".swc":
		return BuildDir{IsCache: true}, true
	}
	return BuildDir{}, false
}
