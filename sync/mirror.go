package sync

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/disk"
	"devtask/internal/git"
	"devtask/internal/scan"
	"devtask/worktree/checkout"
	"devtask/worktree/mirror"
)

// ignoredEntries finds what a mirror copies in addition to the snapshot: the topmost ignored paths, nested
// repositories, and build directories that are not ignored. It also returns the status without those.
func ignoredEntries(root string, status Status) (entries []string, rest []git.Dirty) {
	mixed := scan.SetOf(status.TrackedDirs)
	isBuild := map[string]bool{}
	buildAbove := func(file string) (top string) {
		for dir := path.Dir(file); dir != "." && !mixed[dir]; dir = path.Dir(dir) {
			if _, known := isBuild[dir]; !known {
				isBuild[dir] = mirror.IsBuildDir(filepath.Join(root, dir))
			}
			if isBuild[dir] {
				top = dir
			}
		}
		return top
	}
	var untracked []string
	for _, d := range status.Dirty {
		name, isDir := strings.CutSuffix(d.Path, "/")
		build := ""
		if d.Untracked || d.Ignored {
			build = buildAbove(name)
		}
		switch {
		case build != "":
			entries = append(entries, build)
		case d.Ignored || isDir || d.Untracked && mirror.IsCopiedThrough(root, name):
			entries = append(entries, name)
		default:
			rest = append(rest, d)
			untracked = append(untracked, name)
		}
	}
	for dir := range scan.Parents(untracked) {
		mixed[dir] = true
	}
	return mirror.Entries(root, entries, mixed), rest
}

// describeIndex keeps the user's index whole if it has more than plain entries.
func describeIndex(work *checkout.Work, file string, index []git.IndexEntry, dirty []git.Dirty) (err error) {
	isHidden := func(e git.IndexEntry) bool { return e.Hidden }
	isUnsettled := func(d git.Dirty) bool { return d.Unsettled }
	if slices.ContainsFunc(index, isHidden) || slices.ContainsFunc(dirty, isUnsettled) {
		work.Index, err = os.ReadFile(file)
	}
	return err
}

// listUntracked records the untracked files, and those that a sparse checkout leaves out.
func listUntracked(work *checkout.Work, index []git.IndexEntry, status []git.Dirty) {
	for _, d := range status {
		if d.Untracked {
			work.Untracked = append(work.Untracked, d.Path)
		}
	}
	for _, entry := range index {
		if entry.Sparse && !disk.Exists(filepath.Join(work.Root, entry.Path)) {
			work.Absent = append(work.Absent, entry.Path)
		}
	}
}

// mirrorSubmodules takes a snapshot of each submodule that is checked out, and adds to work what
// a mirror needs of it. What is in any other is mirrored as if it were ignored.
func (s Source) mirrorSubmodules(
	ctx context.Context, work *checkout.Work, index []git.IndexEntry,
) (map[string]Base, error) {
	snapshots := map[string]Base{}
	for _, entry := range index {
		dir := filepath.Join(work.Root, entry.Path)
		if _, isTaken := snapshots[entry.Path]; entry.Mode != git.ModeGitlink || isTaken || !disk.IsDir(dir) {
			continue
		}
		inside := func(paths []string) []string {
			for i := range paths {
				paths[i] = entry.Path + "/" + paths[i]
			}
			return paths
		}
		if !disk.Exists(filepath.Join(dir, ".git")) {
			for _, file := range disk.List(dir) {
				work.Ignored = append(work.Ignored, entry.Path+"/"+file.Name())
			}
			continue
		}
		inner, err := s.snapshotSubmodule(ctx, dir)
		if err != nil {
			return nil, err
		}
		snapshots[entry.Path] = inner
		work.Ignored = append(work.Ignored, inside(inner.Work.Ignored)...)
		work.Untracked = append(work.Untracked, inside(inner.Work.Untracked)...)
		work.Submodules = append(append(work.Submodules, entry.Path), inside(inner.Work.Submodules)...)
	}
	slices.Sort(work.Ignored)
	slices.Sort(work.Untracked)
	return snapshots, nil
}
