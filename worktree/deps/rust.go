package deps

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
)

const cargoToml = "Cargo.toml"

type cargoManifest struct {
	Package struct{ Name string }
	Bin     []struct{ Name string }
	Lib     struct {
		Name  string
		Types []string `toml:"crate-type"`
	}
	// Workspace is nil in a manifest without that table.
	Workspace *struct{ Members []string }
}

type cargoConfig struct {
	Build struct {
		TargetDir string `toml:"target-dir"`
		BuildDir  string `toml:"build-dir"`
	}
}

func cargoTasks(dir, root string) ([]Task, error) {
	tasks := guessedTasks("cargo", []guess{
		{name: "build", desc: "Compile the package"}, {name: "test", desc: runTests},
		{name: "check", desc: "Check for errors without building"},
		{name: "clippy", desc: reportMistakes}, {name: "fmt", desc: formatCode},
	})
	target := cargoTarget(dir, root)
	if !disk.Within(cmp.Or(root, dir), target) {
		return tasks, nil
	}
	target, _ = filepath.Rel(dir, target)
	for i := range tasks {
		tasks[i].Products = []string{literal(target)}
	}
	for _, program := range cargoPrograms(dir) {
		for _, profile := range []string{"debug", "release", "*/debug", "*/release"} {
			tasks[0].Outputs = append(tasks[0].Outputs, filepath.Join(literal(target), profile, literal(program)))
		}
	}
	return tasks, nil
}

// cargoCall takes any of Cargo's commands, and the project's aliases. A + would choose a toolchain.
func cargoCall(_, prefix, name string) (Task, bool) {
	return ViaTool("cargo", "", name, "", ""), prefix == "cargo" && !strings.HasPrefix(name, "+")
}

// cargoTarget is the target directory that the project's own files choose.
func cargoTarget(dir, root string) string {
	dirs := upward(dir, root)
	if target, _ := cargoDirs(cargoHomes(dirs)); target != "" {
		return target
	}
	for _, at := range dirs {
		if readTOML[cargoManifest](at, cargoToml).Workspace != nil {
			return filepath.Join(at, "target")
		}
	}
	return filepath.Join(dir, "target")
}

// cargoPrograms lists the programs, examples and native libraries of a package, and of the members of its workspace.
func cargoPrograms(dir string) []string {
	packages := []string{dir}
	if workspace := readTOML[cargoManifest](dir, cargoToml).Workspace; workspace != nil {
		for _, member := range workspace.Members {
			packages = append(packages, matching(dir, filepath.Clean(member))...)
		}
	}
	var names []string
	for _, pkg := range packages {
		manifest := readTOML[cargoManifest](pkg, cargoToml)
		for _, bin := range manifest.Bin {
			names = append(names, bin.Name)
		}
		if disk.Exists(filepath.Join(pkg, "src/main.rs")) {
			names = append(names, manifest.Package.Name)
		}
		for sources, built := range map[string]string{"src/bin": "", "examples": "examples/"} {
			for _, file := range matching(pkg, sources+"/*.rs") {
				names = append(names, built+strings.TrimSuffix(filepath.Base(file), ".rs"))
			}
			for _, file := range matching(pkg, sources+"/*/main.rs") {
				names = append(names, built+filepath.Base(filepath.Dir(file)))
			}
		}
		library := "lib" + cmp.Or(manifest.Lib.Name, strings.ReplaceAll(manifest.Package.Name, "-", "_"))
		for _, kind := range manifest.Lib.Types {
			switch kind {
			case "cdylib", "dylib":
				names = append(names, library+".so", library+".dylib")
			case "staticlib":
				names = append(names, library+".a")
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !filepath.IsLocal(name) })
}

func cargoHomes(dirs []string) []string {
	homes := make([]string, len(dirs))
	for i, dir := range dirs {
		homes[i] = filepath.Join(dir, ".cargo")
	}
	return homes
}

// cargoDirs reads the configs in these directories, of which the first counts most.
func cargoDirs(homes []string) (target, build string) {
	for _, home := range homes {
		for _, name := range []string{"config", "config.toml"} {
			config := readTOML[cargoConfig](home, name).Build
			if target == "" && config.TargetDir != "" {
				target = disk.From(filepath.Dir(home), config.TargetDir)
			}
			// One with a template is each workspace's own.
			if build == "" && config.BuildDir != "" && !strings.Contains(config.BuildDir, "{workspace-") {
				build = disk.From(filepath.Dir(home), config.BuildDir)
			}
		}
	}
	return target, build
}

// cargoBuildDir does not rely on CACHEDIR.TAG, which Cargo only writes into a directory that it made.
func cargoBuildDir(dir dirListing) (BuildDir, bool) {
	isProfile := dir.has(".fingerprint") && dir.has("deps")
	isTarget := dir.name() == "target" && disk.Exists(filepath.Join(filepath.Dir(dir.Path), cargoToml))
	build := BuildDir{IsPrecise: true, Private: []string{"incremental"}}
	return build, dir.has(".rustc_info.json") || isProfile || isTarget
}

// cargoAdapt gives the worktree a target directory of its own. Cargo tells two copies of a
// package apart by their files' times alone, so in a shared one each would run the other's build.
func cargoAdapt(w Worktree) (Adaptation, error) {
	packages := w.DirsWith(cargoToml)
	if len(packages) == 0 {
		return Adaptation{}, nil
	}
	adapted := Adaptation{Live: w.pathsOutside(packages, cargoPaths)}
	outerTarget := ""
	for _, dir := range upward(filepath.Dir(w.Checkout), "/") { // a workspace above it needs all its members
		var members []string
		if workspace := readTOML[cargoManifest](dir, cargoToml).Workspace; workspace != nil {
			for _, glob := range workspace.Members {
				members = append(members, matching(dir, glob)...)
			}
		}
		if slices.ContainsFunc(members, func(member string) bool { return disk.Within(w.Checkout, member) }) {
			adapted.Live, outerTarget = append(adapted.Live, members...), filepath.Join(dir, "target")
		}
	}
	env := w.Env
	var homes []string
	for _, dir := range w.Dirs {
		homes = append(homes, cargoHomes(upward(filepath.Join(w.Tree, dir), "/"))...)
	}
	for _, home := range w.DirsWith("config*") {
		if filepath.Base(home) == ".cargo" {
			homes = append(homes, filepath.Join(w.Tree, home))
		}
	}
	homes = append(homes, cmp.Or(env.Get("CARGO_HOME"), filepath.Join(env.Get("HOME"), ".cargo")))
	target, build := cargoDirs(homes)
	separate := func(variable, configured string) {
		if configured == "" || w.inTree(disk.From(filepath.Join(w.Tree, w.Dirs[0]), configured)) {
			return
		}
		own, mirrored := w.counterpart(configured)
		if !mirrored {
			own = filepath.Join(w.ToolDir, strings.ToLower(variable))
		}
		adapted.Variables = append(adapted.Variables, variable+"="+own)
	}
	separate("CARGO_TARGET_DIR",
		cmp.Or(env.Get("CARGO_TARGET_DIR"), env.Get("CARGO_BUILD_TARGET_DIR"), target, outerTarget))
	separate("CARGO_BUILD_BUILD_DIR", cmp.Or(env.Get("CARGO_BUILD_BUILD_DIR"), build))
	return adapted, nil
}

func cargoPaths(dir string) []string {
	source := textOf(dir, cargoToml)
	if !strings.Contains(source, "../") {
		return nil
	}
	var paths []string
	if workspace := readTOML[cargoManifest](dir, cargoToml).Workspace; workspace != nil {
		paths = workspace.Members
	}
	return append(paths, captures(tomlPath, source)...)
}

func cargoStarter(_, _ string) Starter { return Starter{Cache: "target"} }
