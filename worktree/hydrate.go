package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"devtask/internal/disk"
	"devtask/internal/ecosystem"
	"devtask/internal/scan"
)

// Matching lists, sorted, the topmost paths below root that the globs match.
func Matching(root string, globs []string) ([]string, error) {
	found := scan.Set{}
	for _, glob := range globs {
		err := doublestar.GlobWalk(os.DirFS(root), glob, func(match string, _ fs.DirEntry) error {
			if match != "." && !slices.Contains(strings.Split(match, "/"), ".git") {
				found[match] = true
			}
			return nil
		}, doublestar.WithNoFollow())
		if err != nil {
			return nil, err
		}
	}
	matches := slices.Sorted(maps.Keys(found))
	return slices.DeleteFunc(matches, func(match string) bool { return found.Covers(path.Dir(match)) }), nil
}

// Copy copies paths from the user's checkout. They are copies and never links,
// so that no write reaches the originals; and a tracked file is never replaced.
func (t *Tree) Copy(ctx context.Context, checkout string, paths []string) error {
	for _, rel := range paths {
		from, to := disk.Resolve(filepath.Join(checkout, rel)), filepath.Join(t.Dir, rel)
		if link, found := disk.SymlinkOnWay(t.Dir, path.Dir(rel)); found {
			return fmt.Errorf("cannot copy %s: %s is a symlink in the worktree; copy its target instead", rel, link)
		}
		if t.manifest.Find(rel) != nil {
			if err := t.copyUntracked(ctx, checkout, rel); err != nil {
				return err
			}
			continue
		}
		if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		t.Copied = append(t.Copied, rel)
		err := t.delete(rel) // a cache of the same name
		if err == nil && disk.IsDir(from) && ecosystem.IsInstalled(filepath.Join(checkout, rel)) {
			_, _, err = t.copyInstalled(ctx, checkout, rel, nil, nil)
		} else if err == nil {
			err = disk.CopyTree(ctx, from, to, func(link, target string) string {
				return t.relink(checkout, filepath.Join(checkout, rel)+link[len(from):], target)
			})
		}
		if err != nil {
			return fmt.Errorf("cannot copy %s into the worktree: %w", rel, err)
		}
		t.itemize(rel)
	}
	return nil
}

// itemize replaces a copied folder, unless it is large, by its files. What the
// task adds to it is then judged like any other new file.
func (t *Tree) itemize(rel string) {
	const mostFiles = 2000
	top := scan.Entry{Path: rel, Now: scan.Lstat(filepath.Join(t.Dir, rel))}
	if !top.Now.IsDir() || t.IsCache(rel) {
		return
	}
	files, err := scan.List(t.Dir, []scan.Entry{top}, func(e scan.Entry) bool { return path.Base(e.Path) != ".git" })
	if err == nil && len(files) <= mostFiles {
		t.Copied = append(t.Copied[:len(t.Copied)-1], scan.Paths(files)...)
	}
}

// copyUntracked copies what the worktree lacks of a folder that it has.
func (t *Tree) copyUntracked(ctx context.Context, checkout, dir string) error {
	if !t.manifest.Find(dir).IsDir() || t.SubmodulePaths()[dir] {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(checkout, dir))
	var paths []string
	for _, entry := range entries {
		if entry.Name() != ".git" {
			paths = append(paths, path.Join(dir, entry.Name()))
		}
	}
	return t.Copy(ctx, checkout, paths)
}

// relink keeps a copied symlink from leading back into the user's checkout, and
// keeps one that leads elsewhere working.
func (t *Tree) relink(checkout, link, target string) string {
	full := target
	if !filepath.IsAbs(target) {
		full = filepath.Join(filepath.Dir(link), target)
		if disk.Within(checkout, full) && !strings.Contains(target, "../"+filepath.Base(checkout)) {
			return target
		}
	}
	for _, spelling := range []string{full, disk.Resolve(full)} {
		if rel, err := filepath.Rel(checkout, spelling); err == nil && filepath.IsLocal(rel) {
			return filepath.Join(t.Dir, rel)
		}
	}
	return full
}
