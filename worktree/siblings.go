package worktree

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/scan"
	"devtask/internal/text"
	"devtask/worktree/mirror"
)

// Siblings reports the paths outside the checkout that a project uses. They are relative to the checkout.
// Builds are not linked, since they would build the checkout.
type Siblings struct{ Linked, Unreachable, Builds []string }

// LinkSiblings links to the siblings that hold these paths, and those to which a tracked symlink leads.
// The links go when the slot is cleared, which follows none.
func (t *Tree) LinkSiblings(paths []string) (beside Siblings, err error) {
	a := t.spec.Above
	if a.checkout == "" {
		return beside, nil
	}
	for _, link := range t.manifest.Select(func(n *scan.Node) bool { return n.Storable() && !n.IsRegular() }) {
		target, _ := os.Readlink(filepath.Join(t.Dir, link))
		switch rel := filepath.Join(filepath.Dir(link), target); {
		case filepath.IsAbs(target) && !disk.Within(t.Dir, target) && mirror.HoldsBuildOf(target, a.checkout):
			return beside, &OutsideBuildError{Dir: target}
		case !filepath.IsAbs(target) && !filepath.IsLocal(rel):
			paths = append(paths, filepath.Join(a.checkout, rel))
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		shown, _ := filepath.Rel(a.checkout, path)
		switch {
		case disk.Within(path, filepath.Dir(a.checkout)) || !disk.Exists(path):
		case disk.Within(a.checkout, path): // by the checkout's own name, which the tree may not have
			if link := t.inSlot(a.checkout); !disk.Exists(link) {
				err = errors.Join(err, os.Symlink(t.Dir, link))
			}
		case mirror.HoldsBuildOf(path, a.checkout):
			beside.Builds = append(beside.Builds, shown)
		case !disk.Within(a.top, path) || disk.Within(t.Dir, t.inSlot(path)):
			beside.Unreachable = append(beside.Unreachable, shown)
		default:
			isLinked, linkErr := t.linkSibling(path)
			if err = errors.Join(err, linkErr); isLinked {
				beside.Linked = append(beside.Linked, shown)
			}
		}
	}
	return beside, err
}

// OutsideBuildError means that a task reaches a build directory of the checkout by its absolute path.
type OutsideBuildError struct{ Dir string }

func (e *OutsideBuildError) Error() string {
	return fmt.Sprintf("the project names %s, which builds your checkout and not this run's files. Build in a "+
		"directory of the checkout, which may be an ignored symlink to that one, or run with -i", text.Safe(e.Dir))
}

// CheckNoOutsideBuild fails if one of these absolute paths is, or is in, a build directory of the checkout.
func (t *Tree) CheckNoOutsideBuild(paths []string) error {
	seen := scan.Set{}
	for _, path := range paths {
		for dir := path; dir != "/" && !seen[dir] && !disk.Within(t.Dir, dir); dir = filepath.Dir(dir) {
			seen[dir] = true
			if checkout := t.spec.Above.checkout; checkout != "" && mirror.BuildsCheckout(dir, checkout) {
				return &OutsideBuildError{Dir: dir}
			}
		}
	}
	return nil
}

// linkSibling links to the first directory on the way to a path that the slot does not have. A file is copied.
func (t *Tree) linkSibling(path string) (isLinked bool, err error) {
	target := t.spec.Above.top
	for name := range strings.SplitSeq(strings.TrimPrefix(path, strings.TrimSuffix(target, "/")+"/"), "/") {
		target = filepath.Join(target, name)
		link := t.inSlot(target)
		switch stat := scan.Lstat(link); {
		case isReservedName(name) || leadsToCode(target) && stat.Mode == 0,
			t.spec.Above.isWithoutFiles && isFileUpTo(target, math.MaxInt64):
			return false, nil
		case stat.Mode == 0 && isFileUpTo(target, largestNamed):
			return false, t.copyAbove([]string{target})
		case stat.Mode == 0:
			return true, os.Symlink(target, link)
		case !stat.IsDir():
			return !stat.IsRegular(), nil
		}
	}
	return false, nil
}
