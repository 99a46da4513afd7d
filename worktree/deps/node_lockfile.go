package deps

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devtask/internal/disk"
)

// Each package manager leaves a receipt in node_modules.
const (
	npmReceipt   = ".package-lock.json"
	pnpmReceipt  = ".pnpm/lock.yaml"
	yarnReceipt  = ".yarn-integrity"
	berryReceipt = ".yarn-state.yml"
)

// nodeMatches reads what the package manager has recorded. A pull changes the lockfile, and leaves node_modules as
// it was.
func nodeMatches(d Dependencies, installed, locked string) bool {
	if d.Lockfile == "" {
		return true
	}
	modules, lock := filepath.Join(installed, nodeModules), textOf(locked, d.Lockfile)
	has := func(receipt string) bool { return disk.Exists(filepath.Join(modules, receipt)) }
	switch {
	case d.Lockfile == "bun.lock":
		return bunMatches(modules, lock)
	case d.Lockfile == "bun.lockb":
		return !modified(filepath.Join(installed, d.Lockfile)).After(modified(modules))
	case d.Lockfile == "pnpm-lock.yaml" && has(pnpmReceipt):
		receipt := strings.Fields(textOf(modules, pnpmReceipt))
		documents := strings.Split(lock, "\n---\n") // the first of two is about pnpm itself
		return slices.Equal(receipt, strings.Fields(documents[len(documents)-1]))
	case d.Lockfile == "yarn.lock" && has(berryReceipt):
		return berryMatches(textOf(modules, berryReceipt), lock) && hasAllNamed(modules, locked)
	case d.Lockfile == "yarn.lock" && has(yarnReceipt):
		return yarnMatches(textOf(modules, yarnReceipt), lock)
	case strings.HasSuffix(d.Lockfile, ".json"):
		return npmMatches(installed, lock)
	}
	// Another manager's receipt says that it did not read this lockfile.
	return !slices.ContainsFunc([]string{npmReceipt, pnpmReceipt, yarnReceipt, berryReceipt}, has)
}

type npmPackage struct {
	Version, Integrity string
	Optional, Link     bool
}

type npmLock struct {
	Packages map[string]npmPackage
	// Dependencies is all that the first version of the format has.
	Dependencies map[string]npmPackage
}

func npmPackages(source string) map[string]npmPackage {
	var lock npmLock
	_ = json.Unmarshal([]byte(source), &lock) // what cannot be read lists nothing
	if lock.Packages == nil {
		lock.Packages = map[string]npmPackage{}
		for name, pkg := range lock.Dependencies {
			lock.Packages[nodeModules+"/"+name] = pkg
		}
	}
	maps.DeleteFunc(lock.Packages, func(path string, _ npmPackage) bool {
		return !strings.Contains(path, nodeModules+"/")
	})
	return lock.Packages
}

func npmMatches(project, lock string) bool {
	locked, receipt := npmPackages(lock), textOf(project, nodeModules, npmReceipt)
	installed := npmPackages(receipt)
	for path := range installed {
		if _, isLocked := locked[path]; !isLocked {
			return false
		}
	}
	for path, want := range locked {
		got, present := installed[path]
		// The receipt is not enough: --package-lock-only rewrites it, and installs nothing.
		dir := filepath.Join(project, path)
		got.Version = cmp.Or(strings.TrimPrefix(versionIn(dir), "v"), got.Version)
		present = (present || receipt == "") && disk.Exists(dir)
		otherBytes := got.Integrity != "" && want.Integrity != "" && got.Integrity != want.Integrity
		differs := otherBytes || !want.Link && got.Version != want.Version
		if present && differs || !present && !want.Optional {
			return false
		}
	}
	return true
}

func versionIn(pkg string) string {
	return readJSON[struct{ Version string }](pkg, packageFile).Version
}

func yarnMatches(receipt, lock string) bool {
	var integrity struct{ LockfileEntries map[string]string }
	if json.Unmarshal([]byte(receipt), &integrity) != nil {
		return false
	}
	installed := setOf(slices.Collect(maps.Values(integrity.LockfileEntries)))
	delete(installed, "") // a local directory
	return maps.Equal(installed, setOf(captures(`(?m)^  resolved "?([^"\r\n]+)`, lock)))
}

func berryMatches(receipt, lock string) bool {
	locked := setOf(captures(`(?m)^  resolution: "([^"]+)"`, lock))
	virtual := regexp.MustCompile(`@virtual:[0-9a-f]+#`)
	isForeign := func(locator string) bool { return !locked[virtual.ReplaceAllString(locator, "@")] }
	return !slices.ContainsFunc(captures(`(?m)^"([^"]+)":`, receipt), isForeign)
}

// hasAllNamed reports whether each dependency of a project's own manifest is there.
func hasAllNamed(modules, project string) bool {
	manifest := readJSON[struct{ Dependencies, DevDependencies map[string]string }](project, packageFile)
	names := slices.AppendSeq(slices.Collect(maps.Keys(manifest.Dependencies)), maps.Keys(manifest.DevDependencies))
	return !slices.ContainsFunc(names, func(name string) bool { return !disk.Exists(filepath.Join(modules, name)) })
}

// bunMatches asks the packages themselves, since bun leaves no receipt.
func bunMatches(modules, lock string) bool {
	entry := regexp.MustCompile(`(?m)^\s*"((?:@[^"/]+/)?[^"/]+)": \["[^"]+@(\d[^"]*)"(.*)`)
	for _, match := range entry.FindAllStringSubmatch(lock, -1) {
		name, version, rest := match[1], match[2], match[3]
		got := versionIn(filepath.Join(modules, name))
		forSomePlatforms := strings.Contains(rest, `"os":`) || strings.Contains(rest, `"cpu":`)
		if got != version && (got != "" || !forSomePlatforms) {
			return false
		}
	}
	return true
}
