package deps

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type pythonRequirement struct{ Name, Marker string }

// pythonLock is a lockfile of uv or of Poetry.
type pythonLock struct {
	Package []struct {
		Name, Version string
		// Dependencies is a list for uv, and a table for Poetry.
		Dependencies any
		Dev          map[string][]pythonRequirement `toml:"dev-dependencies"`
		Source       struct{ Editable, Virtual string }
		// The rest is Poetry's. Markers is a text or a table.
		Optional bool
		Groups   []string
		Markers  any
	}
}

// pythonMatches compares the lockfile with the packages themselves: no tool leaves a receipt.
func pythonMatches(d Dependencies, installed, locked string) bool {
	have := installedVersions(filepath.Join(installed, d.InstallDir))
	switch d.Lockfile {
	case "":
		return true
	case requirementsFile:
		return hasPins(have, textOf(locked, requirementsFile))
	}
	lock := readTOML[pythonLock](locked, d.Lockfile)
	allowed := map[string]bool{}
	for _, pkg := range lock.Package {
		name := distribution(pkg.Name)
		allowed[name+" "+pkg.Version] = true
		if pkg.Source.Editable != "" {
			allowed[name+" "+have[name]] = true
		}
	}
	own := captures(`(?m)^name\s*=\s*["']([^"']+)`, textOf(locked, pyprojectToml))
	for _, name := range append(own, "pip", "setuptools", "wheel") {
		allowed[distribution(name)+" "+have[distribution(name)]] = true
	}
	for name, version := range have {
		if !allowed[name+" "+version] {
			return false
		}
	}
	return !slices.ContainsFunc(lock.required(), func(name string) bool { return have[distribution(name)] == "" })
}

// required lists the packages that a plain install has on every platform.
func (l pythonLock) required() []string {
	var names []string
	for _, pkg := range l.Package {
		isUsual := slices.Contains(pkg.Groups, "main") || slices.Contains(pkg.Groups, "dev")
		if isUsual && !pkg.Optional && pkg.Markers == nil {
			names = append(names, pkg.Name)
		}
		if pkg.Source.Editable != "." && pkg.Source.Virtual != "." {
			continue
		}
		for _, need := range pkg.Dev["dev"] {
			if need.Marker == "" {
				names = append(names, need.Name)
			}
		}
		needs, _ := pkg.Dependencies.([]any)
		for _, need := range needs {
			fields, _ := need.(map[string]any)
			if name, isText := fields["name"].(string); isText && fields["marker"] == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

func hasPins(have map[string]string, requirements string) bool {
	line := regexp.MustCompile(`(?m)^([A-Za-z0-9][\w.-]*)(?:\[.*\])?[ \t]*` +
		`(?:==[ \t]*([\w.!+]*\w)(?:[ \t\r;\\]|$)|[<>~!;#\r]|$)(.*)`)
	for _, match := range line.FindAllStringSubmatch(requirements, -1) {
		got, want := have[distribution(match[1])], match[2]
		requirement, _, _ := strings.Cut(match[0], "#")
		isConditional := strings.Contains(requirement, ";")
		if !isConditional && (got == "" || want != "" && release(got) != release(want)) {
			return false
		}
	}
	return true
}

// release drops the parts of a version that == ignores: 1.2.0+cpu is 1.2.
func release(version string) string {
	version, _, _ = strings.Cut(version, "+")
	for strings.HasSuffix(version, ".0") {
		version = strings.TrimSuffix(version, ".0")
	}
	return version
}

func distribution(name string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(name))
}

func installedVersions(prefix string) map[string]string {
	versions := map[string]string{}
	for _, site := range sitesOf(prefix) {
		for _, info := range matching(site, "*.dist-info") {
			name, version, _ := strings.Cut(strings.TrimSuffix(filepath.Base(info), ".dist-info"), "-")
			versions[distribution(name)] = version
		}
	}
	return versions
}
