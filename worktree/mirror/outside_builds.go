package mirror

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/worktree/deps"
)

// A build directory outside the checkout names the checkout as its source. A task that used it would build and test
// the user's files, whatever its worktree has.

// BuildsCheckout reports whether a directory outside a checkout was configured to build it.
func BuildsCheckout(dir, checkout string) bool { return holdsBuildOf(dir, checkout, 1) }

// HoldsBuildOf is BuildsCheckout for a directory and the first of those below it, such as debug and release.
func HoldsBuildOf(dir, checkout string) bool { return holdsBuildOf(dir, checkout, 100) }

// linksToBuild is HoldsBuildOf for the target of a symlink in the checkout. It searches less far for a link below the
// top, where a data set may have thousands.
func linksToBuild(link, target, checkout string) bool {
	if strings.Contains(link, "/") {
		return holdsBuildOf(target, checkout, 4)
	}
	return HoldsBuildOf(target, checkout)
}

// holdsBuildOf looks at no more than most directories, the highest first.
func holdsBuildOf(dir, checkout string, most int) bool {
	dirs := []string{disk.Resolve(dir)}
	for i := 0; i < min(len(dirs), most); i++ {
		if !mayBeOutsideBuild(dirs[i], checkout) {
			continue
		}
		for _, script := range deps.BuildScripts() {
			if namesCheckout(dirs[i], script, checkout) {
				return true
			}
		}
		if len(dirs) < most {
			dirs = append(dirs, firstSubdirs(dirs[i])...)
		}
	}
	return false
}

// namesCheckout reports whether a build script in dir has a path to the checkout.
func namesCheckout(dir, script, checkout string) bool {
	start := readScript(filepath.Join(dir, script))
	if start == "" {
		return false
	}
	relocation := FromCheckout(checkout, "/").withRelativePaths(dir, ".", ".")
	return swapOf(relocation.replacementsIn([]byte(start), nil)...).String(start) != start
}

// mayBeOutsideBuild is false of another repository, whose Makefile may well name the checkout.
func mayBeOutsideBuild(dir, checkout string) bool {
	return !disk.Within(checkout, dir) && !disk.Within(dir, checkout) && disk.IsDir(dir) &&
		!disk.Exists(filepath.Join(dir, ".git"))
}

// firstSubdirs reads only so many entries, since the directory may hold a data set.
func firstSubdirs(dir string) (subdirs []string) {
	const most = 100
	opened, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer opened.Close()
	entries, _ := opened.ReadDir(most) // a task could not read the rest either
	for _, entry := range entries {
		if entry.IsDir() {
			subdirs = append(subdirs, filepath.Join(dir, entry.Name()))
		}
	}
	return subdirs
}

// readScript returns the start of a build script, which is where it names its sources.
func readScript(file string) string {
	const longest = 1 << 20
	if !scan.Lstat(file).IsRegular() {
		return ""
	}
	opened, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer opened.Close()
	start, _ := io.ReadAll(io.LimitReader(opened, longest))
	return string(start)
}

// withRelativePaths is for a file in the subdirectory dir of a build directory that is copied from target to link.
// The file may name the checkout by a relative path from dir, or from any directory up to target.
func (r Relocation) withRelativePaths(target, link, dir string) Relocation {
	r.replacements = slices.Clone(r.replacements)
	for ; ; dir = path.Dir(dir) {
		from, _ := filepath.Rel(filepath.Join(target, dir), r.aliases.checkout)
		to, _ := filepath.Rel(filepath.Join(link, dir), ".")
		r.replacements = append(r.replacements, replacement{from, to})
		if dir == "." {
			return r
		}
	}
}

// relocationFor returns how each of the listing's files is relocated to a tree.
func (l *Listing) relocationFor(tree string) func(rel string) Relocation {
	relocation := FromCheckout(l.Root, tree)
	builds := map[string]string{}
	for link, target := range l.followed {
		if disk.IsDir(target) && !disk.Within(l.Root, target) {
			relocation.replacements = append(relocation.replacements, replacement{target, tree + "/" + link})
		}
		if HoldsBuildOf(target, l.Root) {
			builds[link] = target
		}
	}
	return func(rel string) Relocation {
		for link, target := range builds {
			if below, isBelow := strings.CutPrefix(rel, link+"/"); isBelow {
				return relocation.withRelativePaths(target, link, path.Dir(below))
			}
		}
		return relocation
	}
}
