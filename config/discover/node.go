package discover

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// Node is how a Node project gets its dependencies.
type Node struct {
	// Dir is the folder of the lockfile, or else of package.json.
	Dir string
	// Lockfile is a file's name, or empty.
	Lockfile string
	Tool     string
	// Install installs without changing or writing a lockfile.
	Install string
}

// FindNode describes the Node project that dir belongs to. In a monorepo the
// lockfile lies above dir, at most at root.
func FindNode(dir, root string) (node Node, found bool) {
	if !disk.Exists(filepath.Join(dir, "package.json")) {
		return Node{}, false
	}
	managers := []Node{
		{Lockfile: "pnpm-lock.yaml", Tool: "pnpm", Install: "pnpm install --frozen-lockfile --prefer-offline"},
		{Lockfile: "yarn.lock", Tool: "yarn", Install: "yarn install --frozen-lockfile"},
		{Lockfile: "bun.lock", Tool: "bun", Install: "bun install --frozen-lockfile"},
		{Lockfile: "bun.lockb", Tool: "bun", Install: "bun install --frozen-lockfile"},
		{Lockfile: "npm-shrinkwrap.json", Tool: "npm", Install: "npm ci --prefer-offline --no-audit --no-fund"},
		{Lockfile: "package-lock.json", Tool: "npm", Install: "npm ci --prefer-offline --no-audit --no-fund"},
	}
	for at := dir; ; at = filepath.Dir(at) {
		if i := slices.IndexFunc(managers, func(m Node) bool { return disk.Exists(filepath.Join(at, m.Lockfile)) }); i >= 0 {
			node = managers[i]
			if node.Dir = at; node.Tool == "yarn" && disk.Exists(filepath.Join(at, ".yarnrc.yml")) {
				node.Install = "yarn install --immutable"
			}
			return node, true
		}
		if at == root || root == "" || at == filepath.Dir(at) {
			return Node{Dir: dir, Tool: "npm", Install: "npm install --no-package-lock --prefer-offline --no-audit --no-fund"}, true
		}
	}
}

// NeedsInstall reports whether the package.json in dir names anything to install.
func NeedsInstall(dir string) bool {
	source, err := readText(filepath.Join(dir, "package.json"))
	var manifest struct {
		Dependencies, DevDependencies, OptionalDependencies map[string]json.RawMessage
		Workspaces                                          json.RawMessage
	}
	return err == nil && json.Unmarshal([]byte(source), &manifest) == nil &&
		(len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.OptionalDependencies)+len(manifest.Workspaces) > 0 ||
			disk.Exists(filepath.Join(dir, "pnpm-workspace.yaml")))
}

func readPackage(path, root string, b *budget) ([]Task, error) {
	source, err := readText(path)
	if err != nil {
		return nil, err
	}
	var manifest struct {
		Scripts json.RawMessage
		Info    json.RawMessage `json:"scripts-info"`
	}
	if err := json.Unmarshal([]byte(source), &manifest); err != nil {
		return nil, err
	}
	var scripts, info map[string]string
	_ = json.Unmarshal(manifest.Scripts, &scripts) // entries that are not text are comments
	_ = json.Unmarshal(manifest.Info, &info)
	node, _ := FindNode(filepath.Dir(path), root)
	separator := ""
	if node.Tool == "npm" {
		separator = "--"
	}
	var tasks []Task
	for _, name := range keysInOrder(manifest.Scripts) {
		if !b.admit(name) {
			break
		}
		isHook := func(prefix string) bool {
			main, ok := strings.CutPrefix(name, prefix)
			return ok && scripts[main] != ""
		}
		if scripts[name] != "" && !isHook("pre") && !isHook("post") && !strings.HasPrefix(name, "//") {
			tasks = append(tasks, viaTool(node.Tool, "run", name, separator, cmp.Or(info[name], scripts[name])))
		}
	}
	return tasks, nil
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
