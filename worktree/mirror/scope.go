package mirror

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// Kind says which rules hold for an ignored file.
type Kind uint8

// The kinds of ignored file. They are stored.
const (
	// Plain is a file that no known tool can recreate.
	Plain Kind = iota
	// Installed is a file of installed packages.
	Installed
	// Built is a file in a build directory, or a tool's cache.
	Built
	// Metadata is a file of a version-control system.
	Metadata
)

// scope classifies a file by the directories above it.
type scope struct {
	kind Kind
	// root is the directory that decided the kind.
	root  string
	build deps.BuildDir
	// inPackages is set among installed packages, even in a cache there.
	inPackages bool
}

// classifier finds the scopes of one tree.
type classifier struct {
	root string
	// isCache is true of the directories that the config declares as caches. It may be nil.
	isCache func(rel string) bool
	// exact treats build directories like any other.
	exact bool
}

// enter returns the scope inside a directory. It checks each of the listings, which may be nil, for marker files.
func (c classifier) enter(outer scope, rel string, listings ...*scan.Node) scope {
	if outer.kind == Built || outer.kind == Metadata {
		return outer
	}
	full := c.root + "/" + rel
	isDeclared := c.isCache != nil && c.isCache(rel)
	inner := outer
	for _, listing := range listings {
		if listing == nil || !listing.IsDir() {
			continue
		}
		names := namesIn(listing)
		if !inner.inPackages && deps.HoldsPackages(full, names) {
			inner = scope{kind: Installed, root: rel, inPackages: true}
		}
		if build, found := deps.BuildDirAt(full, names); found && !c.exact {
			return scope{kind: Built, root: rel, build: build, inPackages: inner.inPackages}
		}
	}
	if isDeclared {
		build := deps.BuildDir{IsCache: inner.inPackages}
		return scope{kind: Built, root: rel, build: build, inPackages: inner.inPackages}
	}
	return inner
}

// ofFile is the scope of a file in a directory that has this one.
func (c classifier) ofFile(outer scope, rel string) scope {
	isCache := deps.IsCacheFile(path.Base(rel)) || c.isCache != nil && outer.kind == Plain && c.isCache(rel)
	if isCache && outer.kind != Built && !c.exact {
		return scope{kind: Built, root: rel, build: deps.BuildDir{IsCache: true}}
	}
	return outer
}

func namesIn(dir *scan.Node) []string {
	names := make([]string, len(dir.Children))
	for i := range dir.Children {
		names[i] = dir.Children[i].Name
	}
	return names
}

// isPrivate reports whether a path in a build directory only fits the tree that made it.
func (s scope) isPrivate(rel string) bool {
	for ; len(s.build.Private) > 0 && len(rel) > len(s.root); rel = path.Dir(rel) {
		if slices.Contains(s.build.Private, path.Base(rel)) {
			return true
		}
	}
	return s.build.IsBound
}

// depth is 1 for a path directly in the scope's root.
func (s scope) depth(rel string) int { return strings.Count(strings.TrimPrefix(rel, s.root), "/") }

// isArchive reports whether a path in a build directory is one of its [deps.BuildDir.Archives].
func (s scope) isArchive(rel string) bool {
	return s.depth(rel) == 1 && matchesAny(s.build.Archives, path.Base(rel))
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { matches, _ := path.Match(glob, name); return matches })
}

// IsBuildDir reports whether a tool fills the directory at a path, and keeps it up to date.
func IsBuildDir(dir string) bool {
	entries, _ := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	_, found := deps.BuildDirAt(filepath.Clean(dir), names)
	return found
}

// IsCopiedThrough reports whether a path is a symlink to a directory outside root that has installed packages, or a
// build of root. A task would write through a copy of that link.
func IsCopiedThrough(root, rel string) bool {
	link := filepath.Join(root, rel)
	if _, err := os.Readlink(link); err != nil {
		return false
	}
	target := disk.Resolve(link)
	if !disk.IsDir(target) || disk.Within(root, target) {
		return false
	}
	return deps.IsBuildDirName(link) || deps.IsInstalled(link) || linksToBuild(rel, target, root)
}

// scopeOf is the scope inside a directory of a manifest.
func (c classifier) scopeOf(dir string, top *scan.Node) scope {
	if dir == "." {
		return scope{}
	}
	return c.enter(c.scopeOf(path.Dir(dir), top), dir, top.Find(dir))
}
