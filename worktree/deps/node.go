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

const (
	packageFile = "package.json"
	nodeModules = "node_modules"
	// huskyHooks is the directory that husky fills during an install.
	huskyHooks = ".husky/_"
)

// npmPlaceholder matches the script that `npm init` writes, also where it was changed to pass.
const npmPlaceholder = `(?i)^echo ["']?(?:\w+: )?no tests? specified["']?(?: *(?:&&|;) *exit \d)?$`

type packageJSON struct {
	Scripts json.RawMessage
	Info    json.RawMessage `json:"scripts-info"`
}

func nodeTasks(dir, root string) ([]Task, error) {
	source, err := readText(filepath.Join(dir, packageFile))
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
	manager, _ := findManager(dir, root)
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
			task.Script = scripts[name]
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

func nodeCall(_, prefix, name string) (Task, bool) {
	return script(prefix, name), slices.ContainsFunc(managers(), func(m nodeManager) bool { return m.Tool == prefix })
}

func script(tool, name string) Task {
	if tool == "npm" {
		return ViaTool(tool, "run", name, "--", "")
	}
	return ViaTool(tool, "run", name, "", "")
}

func nodeAdapt(w Worktree) (Adaptation, error) {
	packages := w.DirsWith(packageFile)
	adapted := Adaptation{Live: w.pathsOutside(packages, nodePaths)}
	if slices.Contains(packages, ".") && isInOuterWorkspace(w.Checkout) {
		adapted.Notice = "Your checkout is part of a workspace above it, whose packages lead to your own files. " +
			"So this run has none of those. If it needs them, use -i."
	}
	return adapted, nil
}

// nodePaths lists the directories that a package installs from.
func nodePaths(dir string) []string {
	source := textOf(dir, packageFile)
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

func nodeStarter(dir, root string) Starter {
	manager, _ := findManager(dir, root)
	manifests, _ := doublestar.Glob(os.DirFS(dir), "{packages,apps,libs,services}/*/"+packageFile)
	var starter Starter
	for _, manifest := range manifests {
		pkg := filepath.Dir(manifest)
		tasks, _ := nodeTasks(filepath.Join(dir, pkg), root)
		if slices.ContainsFunc(tasks, func(t Task) bool { return t.Name == "test" }) {
			test := cmp.Or(manager.Tool, "npm") + " run test"
			starter.Packages = append(starter.Packages, Package{Dir: pkg, Test: test})
		}
	}
	return starter
}
